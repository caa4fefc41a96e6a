//! The status, events and finalizer of both kinds.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use upswell_testkit::{eventually_eq, wait_for};

use super::{CLUSTER, LOCAL, Stage, from, store};
use crate::shared_sandbox;

#[tokio::test]
async fn the_status_follows_the_references() -> Result<()> {
    let stage = Stage::new("users").await?;
    for kind in [LOCAL, CLUSTER] {
        let name = stage.authentication("shared");
        let lists = async |field: &str, want: Value| {
            let listed = async || Ok(stage.get(kind, &name).await?["status"][field].clone());
            eventually_eq(field, want, listed).await;
        };
        stage.authenticate(kind, "shared", json!({})).await?;
        let triggers = json!([stage.trigger_with(kind, "shared")]);
        let paused = json!({"annotations": {"autoscaling.keda.sh/paused": "true"}});
        stage.deploy("b", 0, json!({"spec": {"triggers": triggers}})).await?;
        stage.deploy("a", 0, json!({"metadata": paused, "spec": {"triggers": triggers}})).await?;
        lists("scaledobjects", json!("a,b")).await;

        stage.deploy("a", 0, json!({})).await?;
        lists("scaledobjects", json!("b")).await;
        stage.delete("ScaledObject", "b").await?;
        lists("scaledobjects", Value::Null).await;

        stage.apply_json(&stage.scaled_job("job", json!({"spec": {"triggers": triggers}}))).await?;
        lists("scaledjobs", json!("job")).await;
        stage.delete("ScaledJob", "job").await?;
        lists("scaledjobs", Value::Null).await;
    }
    stage.is_quiet(shared_sandbox().await).await;
    Ok(())
}

#[tokio::test]
async fn an_edit_takes_effect_at_once_and_is_announced() -> Result<()> {
    let stage = Stage::new("edits").await?;
    let name = stage.authentication("web");
    for value in ["first", "second"] {
        store(&stage, "Secret", value, value).await?;
    }
    stage.uses(LOCAL, "web", json!({"secretTargetRef": from("first")})).await?;
    stage.sends("web", "first").await;
    stage.reaches("web", 1).await?;

    stage.authenticate(LOCAL, "web", json!({"secretTargetRef": from("second")})).await?;
    // The regular refresh comes after 30 s at the soonest.
    wait_for("the edit", Duration::from_secs(20), async || {
        ensure!(stage.sent("web")? == "second");
        Ok(())
    })
    .await?;
    stage.delete(LOCAL, &name).await?;
    stage.fails("web", "does not exist").await;
    stage.stays("web", 1).await;

    stage.has_event(&name, "TriggerAuthenticationAdded").await;
    stage.has_event(&name, "ClusterTriggerAuthenticationUpdated").await;
    stage.has_event(&name, "TriggerAuthenticationDeleted").await;
    Ok(())
}

#[tokio::test]
async fn kedas_finalizer_is_removed_and_no_other() -> Result<()> {
    let stage = Stage::new("finalizer").await?;
    let name = stage.authentication("held");
    for kind in [LOCAL, CLUSTER] {
        stage.authenticate(kind, "held", json!({})).await?;
        let finalizers = json!({"finalizers": ["finalizer.keda.sh", "example.com/other"]});
        stage.patch(kind, &name, json!({"metadata": finalizers})).await?;
        stage.delete(kind, &name).await?;
        let left = async || Ok(stage.get(kind, &name).await?["metadata"]["finalizers"].clone());
        eventually_eq("the finalizers", json!(["example.com/other"]), left).await;
        stage.patch(kind, &name, json!({"metadata": {"finalizers": null}})).await?;
        stage.wait_until_gone(kind, &name).await?;
    }
    Ok(())
}
