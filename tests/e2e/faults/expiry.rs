//! Watches that end with 410 Gone, so that only a new list can show what they missed.

use anyhow::{Result, ensure};
use serde_json::json;
use upswell_sandbox::Chart;
use upswell_testkit::{eventually, eventually_eq};

use super::proxy::{Fault, Proxy};
use crate::support::{Scene, own_sandbox};

#[tokio::test]
async fn what_was_created_edited_or_deleted_behind_an_expired_watch_is_noticed() -> Result<()> {
    let sandbox = own_sandbox().await?;
    let proxy = Proxy::start(&Chart::default().account(&sandbox).await?)?;
    let scene = Scene::on(&sandbox, "expiry").await?;
    let upswell = proxy.start_upswell(&sandbox, scene.name()).await?;
    for name in ["edited", "deleted", "bereft"] {
        scene.deploy(name, 0, json!({})).await?;
        scene.has_reason(name, "Ready", "ScaledObjectReady").await;
    }
    scene.prometheus.set("work", 1.0);
    scene.apply_json(&scene.scaled_job("work", json!({}))).await?;
    scene.wait_for_ready_pods("scaledjob.keda.sh/name=work", 1).await?;
    // The reply to a write of its own would show upswell a change, too.
    scene.is_quiet(&sandbox).await;
    let knows_deleted = async || Ok(upswell.get("/metrics").await?.contains("\"deleted\""));
    assert!(knows_deleted().await?);

    proxy.set(Fault::StallWatches);
    scene.deploy("created", 0, json!({"spec": {"minReplicaCount": 1}})).await?;
    scene.patch("ScaledObject", "edited", json!({"spec": {"minReplicaCount": 2}})).await?;
    scene.delete("ScaledObject", "deleted").await?;
    scene.delete("hpa", "keda-hpa-bereft").await?;
    scene.kubectl(&["delete", "jobs", "--all"]).await?;
    scene.wait_until_gone("hpa", "keda-hpa-deleted").await?;
    assert!(knows_deleted().await?, "the stall let a change through");
    proxy.traffic().answered.clear();

    proxy.set(Fault::None);
    scene.reaches("created", 1).await?;
    scene.reaches("edited", 2).await?;
    scene.wait_for_object("hpa", "keda-hpa-bereft").await?;
    eventually_eq("the Jobs", 1, async || Ok(scene.list("Job").await?.len())).await;
    eventually_eq("series of the deleted object", false, knows_deleted).await;

    // This server still has the history, so a watch that merely resumed would have seen it all.
    for kind in ["/scaledobjects?", "/horizontalpodautoscalers?", "/jobs?"] {
        eventually(&format!("a new list of {kind}"), async || {
            let mut reads = proxy.traffic().answered.clone();
            reads.retain(|call| !call.is_write && call.uri.contains(kind));
            ensure!(reads.iter().any(|call| !call.uri.contains("watch=true")), "{reads:?}");
            Ok(())
        })
        .await;
    }
    Ok(())
}
