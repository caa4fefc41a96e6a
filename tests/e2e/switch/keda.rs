//! What KEDA 2.20 leaves in a cluster, without KEDA.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::json;
use upswell_sandbox::{Chart, Namespace};
use upswell_testkit::TempDir;

use crate::CRDS;
use crate::support::{Scene, keda_lease};

/// A chart in `folder` that, like KEDA's, has the CRDs as templates with no policy to keep them.
pub fn chart(folder: &TempDir) -> Result<Chart> {
    let templates = folder.path().join("templates");
    std::fs::create_dir(&templates)?;
    folder.write("Chart.yaml", include_str!("chart/Chart.yaml"))?;
    folder.write("templates/keda.yaml", include_str!("chart/templates/keda.yaml"))?;
    for crd in Path::new(CRDS).read_dir()? {
        let crd = crd?;
        std::fs::copy(crd.path(), templates.join(crd.file_name()))?;
    }
    Ok(Chart::in_folder("keda", folder.path()))
}

/// Renews the Lease while the operator has a pod. Like KEDA, it never releases it.
pub async fn operate(home: &Namespace) -> Result<()> {
    loop {
        if !home.pods("app=keda-operator").await?.is_empty() {
            home.apply_json(&keda_lease(Timestamp::now(), 15)).await?;
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

/// A workload that KEDA has brought from 2 replicas to `replicas`, with its object and its HPA.
pub async fn scaled(scene: &Scene, name: &str, replicas: u32) -> Result<()> {
    let labels = json!({"scaledobject.keda.sh/name": name});
    let metadata = json!({"finalizers": ["finalizer.keda.sh"], "labels": labels});
    let spec = json!({"advanced": {"restoreToOriginalReplicaCount": true}});
    scene.prometheus.set(name, f64::from(replicas));
    scene.deploy(name, replicas, json!({"metadata": metadata, "spec": spec})).await?;

    let hpa = format!("keda-hpa-{name}");
    let status = json!({"status": {
        "hpaName": hpa,
        "externalMetricNames": ["s0-prometheus"],
        "originalReplicaCount": 2,
        "lastActiveTime": "2020-01-01T00:00:00Z",
        "scaleTargetKind": "apps/v1.Deployment",
        "conditions": [{"type": "Ready", "status": "True", "reason": "ScaledObjectReady"}],
    }});
    let patch =
        ["patch", "so", name, "--subresource=status", "--type=merge", "-p", &status.to_string()];
    scene.kubectl(&patch).await?;

    let owner = json!({
        "apiVersion": "keda.sh/v1alpha1",
        "kind": "ScaledObject",
        "name": name,
        "uid": scene.get("ScaledObject", name).await?["metadata"]["uid"],
        "controller": true,
        "blockOwnerDeletion": true,
    });
    let metric = json!({
        "metric": {"name": "s0-prometheus", "selector": {"matchLabels": labels}},
        "target": {"type": "AverageValue", "averageValue": "1"},
    });
    let hpa = json!({
        "apiVersion": "autoscaling/v2",
        "kind": "HorizontalPodAutoscaler",
        "metadata": {"name": hpa, "labels": labels, "ownerReferences": [owner]},
        "spec": {
            "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": name},
            "minReplicas": 1,
            "maxReplicas": 20,
            "behavior": {"scaleDown": {"stabilizationWindowSeconds": 0}},
            "metrics": [{"type": "External", "external": metric}],
        },
    });
    scene.apply_json(&hpa).await
}
