//! The clean-up by hand that `docs/install.md` gives.

use anyhow::{Context, Result, ensure};
use kube::ResourceExt;
use serde_json::json;
use tokio::process::Command;
use upswell_sandbox::deployment;

use super::scaled_object;
use crate::support::own_sandbox;

const PAGE: &str = include_str!("../../../docs/install.md");

#[tokio::test]
async fn the_manuals_script_removes_finalizers_and_marks() -> Result<()> {
    // It acts on every namespace, so the cluster cannot be shared.
    let sandbox = own_sandbox().await?;
    let shop = sandbox.namespace("shop").await?;
    let authentication = json!({
        "apiVersion": "keda.sh/v1alpha1",
        "kind": "ClusterTriggerAuthentication",
        "metadata": {"name": "web"},
        "spec": {},
    });
    for mut object in [scaled_object("web"), authentication] {
        object["metadata"]["finalizers"] = json!(["finalizer.keda.sh"]);
        shop.apply_json(&object).await?;
        shop.delete(object["kind"].as_str().context("no kind")?, "web").await?;
    }
    shop.apply(&deployment("web", 1)).await?;
    let pod = shop.wait_for_ready_pods("app=web", 1).await?[0].name_any();
    shop.patch("pod", &pod, super::marks(json!("1"))).await?;

    let script = PAGE.split("```").find(|block| block.contains("while read"));
    let script = script.and_then(|block| block.strip_prefix("sh")).context("no script")?;
    let kubectl = sandbox.admin().kubectl_command();
    let env = kubectl.as_std().get_envs().filter_map(|(name, value)| Some((name, value?)));
    let output = Command::new("sh").args(["-ec", script]).envs(env).output().await?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    shop.wait_until_gone("ScaledObject", "web").await?;
    shop.wait_until_gone("ClusterTriggerAuthentication", "web").await?;
    let pod = &shop.pods("app=web,!upswell.sh/busy-for").await?[0];
    assert!(pod.annotations().is_empty(), "{:?}", pod.annotations());
    Ok(())
}
