//! Simulated nodes, as the real controllers and kubectl see them.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::{Result, ensure};
use kube::ResourceExt;
use serde_json::json;
use upswell_sandbox::{PodState, Usage, Write, deployment};
use upswell_testkit::{eventually, eventually_eq, holds};

use crate::shared;

#[tokio::test]
async fn pods_become_ready_with_their_own_address_and_go_away() -> Result<()> {
    let ns = shared().await.fresh_namespace("pods").await?;
    ns.apply(&deployment("web", 20)).await?;
    ns.wait_for_ready_pods("app=web", 20).await?;

    let pods = ns.pod_ips("app=web").await?;
    let ips = pods.iter().map(|(_, ip)| ip.parse()).collect::<Result<BTreeSet<Ipv4Addr>, _>>()?;
    assert_eq!(ips.len(), 20);
    assert!(ips.iter().all(Ipv4Addr::is_loopback));

    ns.scale("deployment", "web", 0).await?;
    eventually_eq("the pods", 0, async || Ok(ns.list("pods").await?.len())).await;
    Ok(())
}

#[tokio::test]
async fn pods_can_be_kept_pending_and_made_unready() -> Result<()> {
    let ns = shared().await.fresh_namespace("states").await?;
    ns.keep_pods_pending(true);
    ns.apply(&deployment("web", 2)).await?;
    eventually("two scheduled pods", async || {
        let pods = ns.list("pods").await?;
        ensure!(pods.iter().filter(|pod| pod["spec"]["nodeName"].is_string()).count() == 2);
        Ok(())
    })
    .await;
    holds("Pending", Duration::from_secs(1), async || {
        ensure!(ns.list("pods").await?.iter().all(|pod| pod["status"]["phase"] == "Pending"));
        Ok(())
    })
    .await;

    ns.keep_pods_pending(false);
    let pod = ns.wait_for_ready_pods("", 2).await?[0].name_any();
    let ready = async || Ok(ns.get("deploy", "web").await?["status"]["readyReplicas"].take());
    eventually_eq("readyReplicas", 2, ready).await;
    ns.set_pod_state(&pod, PodState::Unready).await?;
    eventually_eq("readyReplicas", 1, ready).await;
    ns.set_pod_state(&pod, PodState::Ready).await?;
    eventually_eq("readyReplicas", 2, ready).await;
    Ok(())
}

#[tokio::test]
async fn jobs_end_as_their_pods_do() -> Result<()> {
    let ns = shared().await.fresh_namespace("jobs").await?;
    for (name, state, outcome) in
        [("good", PodState::Succeeded, "Complete"), ("bad", PodState::Failed, "Failed")]
    {
        let pod = json!({
            "restartPolicy": "Never",
            "initContainers": [
                { "name": "setup", "image": "app" },
                { "name": "proxy", "image": "app", "restartPolicy": "Always" },
            ],
            "containers": [{ "name": "app", "image": "app" }],
        });
        let job = json!({
            "apiVersion": "batch/v1",
            "kind": "Job",
            "metadata": { "name": name },
            "spec": { "backoffLimit": 0, "template": { "spec": pod } },
        });
        ns.apply_json(&job).await?;
        let pod = ns.wait_for_ready_pods(&format!("job-name={name}"), 1).await?[0].name_any();
        ns.set_pod_state(&pod, state).await?;
        ns.wait_for_condition("job", name, outcome, "True").await?;
        ns.delete("job", name).await?;
        ns.wait_until_gone("pod", &pod).await?;
    }
    Ok(())
}

#[tokio::test]
async fn kubectl_top_shows_scripted_use() -> Result<()> {
    let ns = shared().await.fresh_namespace("top").await?;
    ns.apply(&(deployment("web", 2) + &deployment("other", 1))).await?;
    ns.wait_for_ready_pods("", 3).await?;
    let pods = ns.pods("app=web").await?;
    let (first, second) = (pods[0].name_any(), pods[1].name_any());
    ns.set_total_usage("deployment", "web", Usage::cpu_millis(500).and_memory_mib(128)).await?;
    ns.set_total_usage("deployment", "other", Usage::cpu_millis(90_000)).await?;

    let top = async |args: &[&str]| {
        let table = ns.kubectl(&[&["top"], args, &["--no-headers"]].concat()).await?;
        anyhow::Ok(table.split_whitespace().map(str::to_owned).collect::<Vec<_>>())
    };
    let want = [&first, "250m", "64Mi", &second, "250m", "64Mi"];
    eventually_eq("kubectl top pods", want, async || top(&["pods", "-l", "app=web"]).await).await;
    assert_eq!(top(&["pod", &first]).await?, want[..3]);

    // Other tests' pods share the nodes, but use far less.
    let busy = ns.pods("app=other").await?[0].spec.clone().unwrap().node_name.unwrap();
    let nodes = top(&["nodes"]).await?;
    assert_eq!(nodes.len(), 3 * 5, "{nodes:?}");
    for row in nodes.chunks(5) {
        assert_eq!(row[2] == "9%", row[0] == busy, "{nodes:?}");
    }
    Ok(())
}

#[tokio::test]
async fn a_real_hpa_scales_on_scripted_cpu() -> Result<()> {
    let sandbox = shared().await;
    let ns = sandbox.fresh_namespace("hpa").await?;
    let audit = sandbox.audit()?;
    ns.apply(&deployment("web", 1)).await?;
    ns.apply(
        "
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  maxReplicas: 10
  behavior:
    scaleDown: {stabilizationWindowSeconds: 0}
  metrics:
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}
",
    )
    .await?;

    for (millis, replicas) in [(200, 4), (100, 2)] {
        ns.set_total_usage("deployment", "web", Usage::cpu_millis(millis)).await?;
        ns.wait_for_replicas("deployment", "web", replicas).await?;
    }
    eventually("the HPA's writes and events", async || {
        let writes = audit.writes_by(Write::HPA_CONTROLLER, ns.name())?;
        let scalings = writes.iter().filter(|write| write.resource == "deployments/scale");
        ensure!(scalings.count() >= 2, "{writes:?}");
        let events = ns.events("web").await?;
        ensure!(events.iter().any(|event| event.reason.as_deref() == Some("SuccessfulRescale")));
        Ok(())
    })
    .await;
    Ok(())
}
