//! The life of a release, on a real node.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use upswell_sandbox::{API_SERVICE, Chart, Namespace, ScriptedPrometheus};
use upswell_testkit::eventually;

use crate::node::{ADDRESS, IDLE, Isolation, RealNode, UPSWELL};

const REPLICAS: &str = "app.kubernetes.io/name=upswell";
const QUERY: &str = "queue_length";

#[tokio::test]
async fn the_chart_scales_real_containers_through_an_upgrade_and_a_crash() -> Result<()> {
    // Nothing can be fetched from inside.
    upswell_sandbox::install_programs()?;
    let Some(isolation) = Isolation::enter()? else { return Ok(()) };
    let node = RealNode::start(&isolation).await?;
    let (sandbox, admin) = (&node.sandbox, node.sandbox.admin());

    let home = sandbox.namespace("upswell").await?;
    home.kubectl(&["label", "ns/upswell", "pod-security.kubernetes.io/enforce=restricted"]).await?;
    let chart = Chart::default().with(json!({"image": {"repository": UPSWELL}}));
    chart.install(admin, &["--wait"]).await?;
    home.wait_for_condition("APIService", API_SERVICE, "Available", "True").await?;
    let api_service = home.get("APIService", API_SERVICE).await?;
    assert_eq!(api_service["spec"]["insecureSkipTLSVerify"], Value::Null);

    let prometheus = ScriptedPrometheus::start()?;
    prometheus.set(QUERY, 0.0);
    let shop = sandbox.namespace("shop").await?;
    shop.apply(&workload(&expose(&prometheus).await?)).await?;
    shop.wait_for_condition("so", "web", "Ready", "True").await?;
    let demand = async |pods: u8| {
        prometheus.set(QUERY, f64::from(pods));
        shop.wait_for_replicas("deployment", "web", pods.into()).await?;
        shop.wait_for_ready_pods("app=web", pods.into()).await
    };
    demand(3).await?;

    // A change of the count, however brief, would show in the generation.
    let steady = async || -> Result<_> {
        let (web, hpas) = (shop.get("deployment", "web").await?, shop.list("hpa").await?);
        let uids: Vec<_> = hpas.iter().map(|hpa| hpa["metadata"]["uid"].clone()).collect();
        Ok((web["metadata"]["generation"].clone(), uids))
    };
    let before = steady().await?;
    let upgraded = chart.with(json!({"podLabels": {"keda": {"upgraded": "yes"}}}));
    upgraded.install(admin, &["--wait"]).await?;
    let pods = home.wait_for_ready_pods("upgraded=yes", 2).await?;
    let (holder, leader) = eventually("a new pod to lead", async || {
        let (holder, address) = lease(&home).await?;
        let is_there = |ip: &String| address.starts_with(&format!("{ip}:"));
        let leader = pods.iter().find(|pod| {
            pod.status.as_ref().and_then(|status| status.pod_ip.as_ref()).is_some_and(is_there)
        });
        Ok((holder, leader.context(address.clone())?))
    })
    .await;
    wait_for_metrics(&shop).await;
    assert_eq!(steady().await?, before);

    node.kill(leader)?;
    let killed = Instant::now();
    eventually("another leader", async || {
        ensure!(lease(&home).await?.0 != holder, "{holder} still holds the Lease");
        Ok(())
    })
    .await;
    println!("The killed leader was replaced after {:.1?}", killed.elapsed());
    home.wait_for_ready_pods(REPLICAS, 2).await?;
    wait_for_metrics(&shop).await;
    assert_eq!(steady().await?, before);

    // Only the HPA lowers a count to 2, so this goes through the APIService.
    demand(2).await?;
    demand(0).await?;

    upgraded.uninstall(admin).await?;
    home.wait_until_gone("APIService", API_SERVICE).await?;
    home.wait_for_ready_pods(REPLICAS, 0).await?;
    shop.get("so", "web").await?;
    for namespace in [&shop, &home] {
        namespace.delete("Namespace", namespace.name()).await?;
    }
    for namespace in [&shop, &home] {
        namespace.wait_until_gone("Namespace", namespace.name()).await?;
    }
    node.stop();
    Ok(())
}

/// Who holds the Lease, and that replica's address.
async fn lease(home: &Namespace) -> Result<(String, String)> {
    let lease = home.get("lease", "upswell").await?;
    let text = |value: &Value| value.as_str().map(String::from).context("nobody leads");
    let address = &lease["metadata"]["annotations"]["upswell.sh/leader-address"];
    Ok((text(&lease["spec"]["holderIdentity"])?, text(address)?))
}

async fn wait_for_metrics(shop: &Namespace) {
    let path = "/apis/external.metrics.k8s.io/v1beta1/namespaces/shop/s0-prometheus\
                ?labelSelector=scaledobject.keda.sh/name=web";
    eventually("the metric", async || shop.kubectl(&["get", "--raw", path]).await).await;
}

/// Lets pods reach a server that listens on loopback, and gives its URL for them.
async fn expose(prometheus: &ScriptedPrometheus) -> Result<String> {
    let listener = TcpListener::bind((ADDRESS, 0)).await?;
    let url = format!("http://{}", listener.local_addr()?);
    let server = prometheus.url().replace("http://", "");
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            if let Ok(mut server) = TcpStream::connect(&server).await {
                tokio::spawn(async move {
                    tokio::io::copy_bidirectional(&mut client, &mut server).await
                });
            }
        }
    });
    Ok(url)
}

fn workload(prometheus: &str) -> String {
    format!(
        "apiVersion: apps/v1
kind: Deployment
metadata: {{name: web}}
spec:
  replicas: 0
  selector:
    matchLabels: {{app: web}}
  template:
    metadata:
      labels: {{app: web}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{{name: idle, image: '{IDLE}'}}]
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {{name: web}}
spec:
  scaleTargetRef: {{name: web}}
  pollingInterval: 1
  cooldownPeriod: 3
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown: {{stabilizationWindowSeconds: 0}}
  triggers:
    - type: prometheus
      metadata: {{serverAddress: '{prometheus}', query: {QUERY}, threshold: '1'}}
"
    )
}
