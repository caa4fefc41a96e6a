//! `upswell doctor` and `upswell migrate`, on a Helm release that has the shape of KEDA's.

mod keda;
mod user;

use std::os::unix::fs::PermissionsExt;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use upswell_sandbox::{API_SERVICE, Chart, Namespace, Options, Sandbox};
use upswell_testkit::{TempDir, eventually};

use crate::support::Scene;
use user::{User, install_upswell};

const CRD: &str = "scaledobjects.keda.sh";

/// The reason for editing Helm's records. If this fails, Helm has changed.
#[tokio::test]
async fn helm_uninstall_deletes_a_crd_that_only_the_live_object_says_to_keep() -> Result<()> {
    let (sandbox, folder) = (Sandbox::start(Options::default()).await?, TempDir::new()?);
    let user = User::new(sandbox.admin().clone())?;
    user.run(&["doctor"], 0, &["not installed", "No problems"]).await?;

    let (keda, home) = (keda::chart(&folder)?, sandbox.namespace("keda").await?);
    keda.install(sandbox.admin(), &[]).await?;
    let keep = json!({"metadata": {"annotations": {"helm.sh/resource-policy": "keep"}}});
    home.patch("crd", CRD, keep).await?;
    keda.uninstall(sandbox.admin()).await?;
    home.wait_until_gone("crd", CRD).await
}

#[tokio::test]
async fn an_interrupted_switch_loses_nothing_and_changes_no_count() -> Result<()> {
    let (sandbox, folder) = (Sandbox::start(Options::default()).await?, TempDir::new()?);
    let (keda, home) = (keda::chart(&folder)?, sandbox.namespace("keda").await?);
    for _revision in 1..=2 {
        keda.install(sandbox.admin(), &[]).await?;
    }
    tokio::select! {
        outcome = keda::operate(&home) => outcome,
        outcome = Box::pin(switch(&sandbox, &keda, &home)) => outcome,
    }
}

async fn switch(sandbox: &Sandbox, keda: &Chart, home: &Namespace) -> Result<()> {
    let (admin, scene) = (sandbox.admin(), Scene::on(sandbox, "shop").await?);
    keda::scaled(&scene, "web", 3).await?;
    keda::scaled(&scene, "batch", 0).await?;
    let before = identities(&scene).await?;
    let user = User::new(sandbox.user_with_role("user", "cluster-admin").await?)?;
    user.run(
        &["doctor"],
        1,
        &["KEDA serves external metrics, and does not answer", "can serve all 2"],
    )
    .await?;
    user.run(&["migrate", "--apply"], 1, &["kedaNamespace=keda"]).await?;

    let (upswell, _process) = install_upswell(sandbox).await?;
    it_refuses_what_would_break(sandbox, &user, &scene, home).await?;
    user.run(&["migrate"], 0, &["Scale the Deployment keda/keda-operator to 0", "add --apply"])
        .await?;
    assert_eq!(home.replicas("Deployment", "keda-operator").await?, 1);
    assert_eq!(home.find("ValidatingAdmissionPolicy", "upswell-keep-crds").await?, None);
    let backup = private_backup(&user)?;

    for step in ["Take the CRDs", "Scale the", "Point the", "Wait until upswell answers"] {
        user.interrupt_at(step).await?;
    }
    user.run(&["migrate", "--apply"], 0, &["The switch is complete", "helm uninstall keda"])
        .await?;
    let again = user.run(&["migrate", "--apply"], 0, &["The switch is complete"]).await?;
    assert!(!again.contains("The plan"), "{again}");
    assert_eq!(home.find("ValidatingWebhookConfiguration", "keda-admission").await?, None);
    let api_service = home.get("APIService", API_SERVICE).await?;
    assert_eq!(
        api_service["metadata"]["annotations"]["cert-manager.io/inject-ca-from"],
        Value::Null
    );
    user.run(&["doctor"], 0, &["leaves the APIService behind", "installed, and stopped"]).await?;

    // No way of removing KEDA reaches the objects.
    let refusal = admin.kubectl(&["delete", "crd", CRD]).await.unwrap_err();
    assert!(refusal.to_string().contains("deletes all its objects"), "{refusal}");
    home.delete("ValidatingAdmissionPolicy", "upswell-keep-crds").await?;
    let refusal = keda.install(admin, &[]).await.unwrap_err();
    assert!(refusal.to_string().contains("invalid ownership metadata"), "{refusal}");
    keda.roll_back(admin, 1).await?;
    keda.uninstall(admin).await?;
    assert_eq!(
        home.get("APIService", API_SERVICE).await?["metadata"]["uid"],
        api_service["metadata"]["uid"]
    );
    upswell.install(admin, &["--force-conflicts"]).await?;
    eventually("a clean bill of health", async || {
        let report: Value =
            serde_json::from_str(&user.run(&["doctor", "-o", "json"], 0, &[]).await?)?;
        let mut findings = report["findings"].as_array().context("no findings")?.iter();
        findings.all(|finding| finding["level"] == "ok").then_some(()).context(report.to_string())
    })
    .await;
    assert_eq!(identities(&scene).await?, before);

    // upswell carries on with KEDA's HPA, status and finalizer.
    scene.prometheus.set("web", 1.0);
    scene.reaches("web", 1).await?;
    scene.delete("ScaledObject", "batch").await?;
    scene.wait_until_gone("ScaledObject", "batch").await?;
    scene.reaches("batch", 2).await?;
    admin.kubectl(&["apply", "--server-side", "--force-conflicts", "-f", &backup]).await?;
    scene.reaches("batch", 0).await?;

    // The way back.
    upswell.uninstall(admin).await?;
    admin.kubectl(&["delete", "apiservice", API_SERVICE, "--ignore-not-found"]).await?;
    keda.install(admin, &["--take-ownership", "--force-conflicts"]).await?;
    assert_eq!(home.get("APIService", API_SERVICE).await?["spec"]["service"]["namespace"], "keda");
    assert_eq!(scene.list("ScaledObject").await?.len(), 2);
    Ok(())
}

async fn it_refuses_what_would_break(
    sandbox: &Sandbox,
    user: &User,
    scene: &Scene,
    home: &Namespace,
) -> Result<()> {
    let exotic = json!({"spec": {"triggers": [{"type": "gcp-pubsub", "metadata": {}}]}});
    scene.apply_json(&scene.scaled_object("exotic", exotic)).await?;
    let secret =
        json!([{"parameter": "password", "name": "in-kedas-namespace", "key": "password"}]);
    scene
        .apply_json(&json!({
            "apiVersion": "keda.sh/v1alpha1",
            "kind": "ClusterTriggerAuthentication",
            "metadata": {"name": "shared"},
            "spec": {"secretTargetRef": secret},
        }))
        .await?;
    let flux = |name: Value| json!({"metadata": {"labels": {"helm.toolkit.fluxcd.io/name": name}}});
    home.patch("Deployment", "keda-operator", flux("keda".into())).await?;
    let binding = home.get("ClusterRoleBinding", "upswell-scaling").await?;
    home.patch("ClusterRoleBinding", "upswell-scaling", json!({"subjects": null})).await?;

    let audit = sandbox.audit()?;
    let reasons = [
        "/exotic: spec.triggers[0].type",
        "Secret upswell/in-kedas-namespace",
        "Flux would start",
        "update deployments.apps/scale",
    ];
    user.run(&["migrate", "--apply"], 1, &reasons).await?;
    assert!(audit.writes()?.iter().all(|write| write.user != "user"));

    scene.delete("ScaledObject", "exotic").await?;
    scene.delete("ClusterTriggerAuthentication", "shared").await?;
    home.patch("Deployment", "keda-operator", flux(Value::Null)).await?;
    let subjects = json!({"subjects": binding["subjects"]});
    home.patch("ClusterRoleBinding", "upswell-scaling", subjects).await.map(drop)
}

/// Checks the one backup that there is, and gives the path of its objects.
fn private_backup(user: &User) -> Result<String> {
    let folders: Vec<_> = user.folder.path().read_dir()?.collect::<Result<_, _>>()?;
    let [folder] = &folders[..] else { anyhow::bail!("{folders:?}") };
    assert_eq!(folder.metadata()?.permissions().mode() & 0o777, 0o700);
    for file in folder.path().read_dir()? {
        assert_eq!(file?.metadata()?.permissions().mode() & 0o777, 0o600);
    }
    Ok(folder.path().join("objects.json").display().to_string())
}

/// What changes if an object is made anew, or a count is touched even for a moment.
async fn identities(scene: &Scene) -> Result<Vec<Value>> {
    let mut all = Vec::new();
    for (kind, field) in [("ScaledObject", "uid"), ("hpa", "uid"), ("Deployment", "generation")] {
        all.extend(scene.list(kind).await?.iter().map(|object| object["metadata"][field].clone()));
    }
    Ok(all)
}
