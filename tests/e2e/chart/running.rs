//! upswell with the flags and the rights that the chart renders.

use anyhow::Result;
use serde_json::json;
use upswell_sandbox::{Chart, ScriptedPrometheus, Upswell, UpswellOptions};

use super::{arguments, scaled_object};
use crate::support::{BINARY, own_sandbox};

const POOLS: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pools.example.com}
spec:
  group: example.com
  names: {kind: Pool, plural: pools}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
      subresources:
        scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}
---
apiVersion: example.com/v1
kind: Pool
metadata: {name: web}
spec: {replicas: 0}
";

#[tokio::test]
async fn in_one_namespace_it_scales_a_kind_that_it_may_not_read() -> Result<()> {
    let sandbox = own_sandbox().await?;
    let shop = sandbox.namespace("shop").await?;
    shop.apply(POOLS).await?;

    let chart = Chart::default().with(json!({
        "watchNamespace": "shop",
        "kedaNamespace": "keda",
        "logging": {"operator": {"format": "json"}},
        "podSettings": {
            "annotations": ["example.com/a"],
            "evictionAnnotations": ["example.com/b"],
            "labels": ["example.com/c"],
            "ignore": ["retired-key"],
        },
    }));
    let mut args = arguments(&chart.objects().await?)?;
    args.retain(|argument| argument != "run" && !argument.contains("-addr="));
    let account = Some(chart.account(&sandbox).await?);
    let options = UpswellOptions { account, args, ..UpswellOptions::default() };
    let upswell = Upswell::start_with(&sandbox, BINARY, options).await?;

    let prometheus = ScriptedPrometheus::start()?;
    prometheus.set("queue", 1.0);
    let mut object = scaled_object("web");
    object["spec"]["scaleTargetRef"] =
        json!({"apiVersion": "example.com/v1", "kind": "Pool", "name": "web"});
    let metadata = json!({"serverAddress": prometheus.url(), "query": "queue", "threshold": "1"});
    object["spec"]["triggers"] = json!([{"type": "prometheus", "metadata": metadata}]);
    shop.apply_json(&object).await?;

    shop.wait_for_replicas("pool", "web", 1).await?;
    shop.wait_for_condition("so", "web", "Ready", "True").await?;
    for refusal in upswell.log().lines().filter(|line| line.contains("forbidden")) {
        assert!(refusal.contains("pools.example.com is forbidden"), "{refusal}");
    }
    Ok(())
}
