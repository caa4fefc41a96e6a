//! Install, upgrade and uninstall. These change the whole cluster, so each has its own.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use upswell_sandbox::{API_SERVICE, Chart, Namespace, Options, Sandbox};
use upswell_testkit::eventually;

use super::{scaled_object, unusual_values};
use crate::CRDS;

const CRD: &str = "scaledobjects.keda.sh";

async fn bare_cluster() -> Result<Sandbox> {
    Sandbox::start(Options { route_to_endpoints: true, ..Options::default() }).await
}

async fn provider(ns: &Namespace) -> Result<Value> {
    Ok(ns.get("APIService", API_SERVICE).await?["spec"]["service"]["namespace"].take())
}

#[tokio::test]
async fn it_installs_upgrades_and_leaves_users_objects_behind() -> Result<()> {
    let sandbox = bare_cluster().await?;
    let (chart, admin) = (Chart::default(), sandbox.admin());
    let home = sandbox.namespace(chart.name()).await?;
    let restricted = json!({"pod-security.kubernetes.io/enforce": "restricted"});
    home.patch("Namespace", home.name(), json!({"metadata": {"labels": restricted}})).await?;

    chart.install(admin, &[]).await?;
    home.wait_for_ready_pods("app.kubernetes.io/name=upswell", 2).await?;
    let policy = eventually("the policy's type check", async || {
        let policy = home.get("ValidatingAdmissionPolicy", "upswell").await?;
        ensure!(policy["status"]["observedGeneration"] == 1);
        Ok(policy)
    });
    assert_eq!(policy.await["status"]["typeChecking"]["expressionWarnings"], Value::Null);

    // Nothing answers the webhook, and that stops nobody.
    let shop = sandbox.namespace("shop").await?;
    shop.apply_json(&scaled_object("web")).await?;

    // An upgrade restores the CRD, and keeps the bundle that upswell has published.
    let upswell = sandbox.service_account("upswell", "upswell").await?;
    let patch_api_service = async |spec: Value| {
        let patch = json!({"spec": spec}).to_string();
        upswell.kubectl(&["patch", "apiservice", API_SERVICE, "--type=merge", "-p", &patch]).await
    };
    patch_api_service(json!({"caBundle": "Q0E="})).await?;
    let error = patch_api_service(json!({"service": {"name": "other"}})).await.unwrap_err();
    assert!(error.to_string().contains("only the CA bundle"), "{error}");
    home.patch("crd", CRD, json!({"spec": {"names": {"shortNames": null}}})).await?;

    let strict = json!({"webhooks": {"failurePolicy": "Fail"}, "watchNamespace": ["shop"]});
    Chart::default().with(unusual_values()).with(strict).install(admin, &[]).await?;
    assert_eq!(home.get("crd", CRD).await?["spec"]["names"]["shortNames"], json!(["so"]));
    assert_eq!(home.get("APIService", API_SERVICE).await?["spec"]["caBundle"], "Q0E=");
    home.wait_for_ready_pods("team=platform", 3).await?;

    // A webhook that fails closed stops an edit, but no change of finalizers.
    eventually("the webhook to fail closed", async || {
        let spec = json!({"spec": {"maxReplicaCount": fastrand::u16(1..)}});
        let outcome = shop.patch("so", "web", spec).await;
        ensure!(outcome.is_err_and(|error| error.to_string().contains("failed calling webhook")));
        Ok(())
    })
    .await;
    for finalizers in [json!(["finalizer.keda.sh"]), Value::Null] {
        shop.patch("so", "web", json!({"metadata": {"finalizers": finalizers}})).await?;
    }

    chart.uninstall(admin).await?;
    for (kind, name) in [
        ("APIService", API_SERVICE),
        ("ValidatingWebhookConfiguration", "upswell"),
        ("ValidatingAdmissionPolicy", "upswell"),
        ("ClusterRole", "upswell-scaling"),
        ("Deployment", "upswell"),
    ] {
        home.wait_until_gone(kind, name).await?;
    }
    assert_eq!(home.list("crd").await?.len(), 4);
    home.delete("Namespace", home.name()).await?;
    home.wait_until_gone("Namespace", home.name()).await?;

    let notes = chart.install(admin, &["--no-hooks"]).await?;
    assert!(!notes.contains("not this release's"), "{notes}");
    shop.get("so", "web").await.map(drop)
}

#[tokio::test]
async fn it_takes_nothing_of_another_providers_unasked() -> Result<()> {
    let sandbox = bare_cluster().await?;
    let (admin, keda) = (sandbox.admin(), sandbox.namespace("keda").await?);
    sandbox.install_crds(CRDS).await?;
    let metadata = json!({
        "labels": {"app.kubernetes.io/managed-by": "Helm"},
        "annotations": {"meta.helm.sh/release-name": "keda", "meta.helm.sh/release-namespace": "keda"},
    });
    let crd = keda.patch("crd", CRD, json!({"metadata": metadata})).await?;
    keda.apply_json(&json!({
        "apiVersion": "apiregistration.k8s.io/v1",
        "kind": "APIService",
        "metadata": {"name": API_SERVICE},
        "spec": {
            "group": "external.metrics.k8s.io",
            "version": "v1beta1",
            "groupPriorityMinimum": 100,
            "versionPriority": 100,
            "service": {"namespace": "keda", "name": "keda-operator-metrics-apiserver"},
        },
    }))
    .await?;

    // Helm's flag alone is not enough, since Flux behaves as if it were always given.
    for flags in [&[][..], &["--take-ownership"], &["--set=kedaNamespace=elsewhere"]] {
        let error = Chart::default().install(admin, flags).await.unwrap_err().to_string();
        assert!(error.contains("keda/keda-operator-metrics-apiserver already serves"), "{error}");
    }

    let beside = Chart::default().with(json!({"kedaNamespace": "keda"}));
    let notes = beside.install(admin, &["--take-ownership"]).await?;
    assert!(notes.contains(CRD), "{notes}");
    beside.uninstall(admin).await?;
    assert_eq!(provider(&keda).await?, "keda");
    assert_eq!(keda.get("crd", CRD).await?["metadata"], crd["metadata"]);

    let asked = Chart::default().with(json!({"metricsServer": {"takeOver": true}}));
    asked.install(admin, &["--take-ownership", "--force-conflicts"]).await?;
    assert_eq!(provider(&keda).await?, "upswell");
    Ok(())
}
