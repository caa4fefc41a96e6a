//! The admission webhook, as `kubectl apply` shows it.

use anyhow::{Result, ensure};
use jiff::Timestamp;
use k8s_openapi::ByteString;
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use upswell_sandbox::{Chart, Sandbox, Upswell, UpswellOptions, deployment};
use upswell_testkit::{Ca, TempDir, eventually};

use crate::support::{BINARY, Scene, keda_lease, merge, own_sandbox};

/// A cluster of its own, since other tests apply faulty objects on purpose.
async fn sandbox() -> &'static Sandbox {
    static CLUSTER: OnceCell<(Sandbox, Upswell, TempDir)> = OnceCell::const_new();
    &CLUSTER.get_or_init(async || start(None).await.expect("the webhook starts")).await.0
}

async fn start(keda_namespace: Option<&str>) -> Result<(Sandbox, Upswell, TempDir)> {
    let (sandbox, ca, dir) = (own_sandbox().await?, Ca::new("webhook")?, TempDir::new()?);
    let identity = ca.server()?;
    for (file, text) in
        [("tls.crt", identity.cert), ("tls.key", identity.key), ("ca.crt", ca.pem())]
    {
        dir.write(file, text)?;
    }
    let chart = Chart::default().with(json!({"kedaNamespace": keda_namespace.unwrap_or_default()}));
    let mut args = vec![format!("--cert-dir={}", dir.path().display())];
    if let Some(namespace) = keda_namespace {
        sandbox.namespace(namespace).await?;
        args.push(format!("--keda-namespace={namespace}"));
    }
    let account = Some(chart.account(&sandbox).await?);
    let options = UpswellOptions { account, args, ..UpswellOptions::default() };
    let upswell = Upswell::start_with(&sandbox, BINARY, options).await?;
    let kinds =
        ["scaledobject", "scaledjob", "triggerauthentication", "clustertriggerauthentication"];
    // Stricter than the chart's: every write comes to upswell, and a failure refuses it.
    let webhooks = kinds.map(|kind| {
        let url = format!("https://127.0.0.1:{}/validate-keda-sh-v1alpha1-{kind}", upswell.api_port());
        json!({
            "name": format!("{kind}.upswell.sh"),
            "admissionReviewVersions": ["v1"], "sideEffects": "None", "failurePolicy": "Fail",
            "timeoutSeconds": 30,
            "clientConfig": {"url": url, "caBundle": ByteString(ca.pem().into())},
            "objectSelector": {"matchExpressions": [{"key": "unchecked", "operator": "DoesNotExist"}]},
            "rules": [{
                "apiGroups": ["keda.sh"], "apiVersions": ["*"], "operations": ["*"],
                "resources": [format!("{kind}s"), format!("{kind}s/status")],
            }],
        })
    });
    let scene = Scene::on(&sandbox, "setup").await?;
    let configuration = json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": "upswell"}, "webhooks": webhooks,
    });
    scene.apply_json(&configuration).await?;
    wait_until_it_checks(&sandbox, &scene, true).await;
    drop(scene);
    Ok((sandbox, upswell, dir))
}

/// Whether kubectl succeeded, and what it printed to standard error.
async fn apply(
    sandbox: &Sandbox,
    scene: &Scene,
    object: &Value,
    flags: &[&str],
) -> Result<(bool, String)> {
    let dir = TempDir::new()?;
    let mut kubectl = sandbox.admin().kubectl_command();
    kubectl.args(["apply", "-n", scene.name()]).args(flags).arg("-f");
    let output = kubectl.arg(dir.write("object.json", object.to_string())?).output().await?;
    Ok((output.status.success(), String::from_utf8(output.stderr)?))
}

/// Waits until a trigger type that upswell lacks is refused, or else admitted without a word.
async fn wait_until_it_checks(sandbox: &Sandbox, scene: &Scene, checks: bool) {
    let triggers = json!([{"type": "abacus", "metadata": {}}]);
    let faulty = scene.scaled_object("web", spec(json!({"triggers": triggers})));
    eventually(if checks { "a refusal" } else { "the webhook to stand aside" }, async || {
        let (applied, printed) = apply(sandbox, scene, &faulty, &["--dry-run=server"]).await?;
        let is_refused = !applied && printed.contains("\"abacus\" is not supported");
        ensure!(if checks { is_refused } else { applied && printed.is_empty() }, "{printed:?}");
        Ok(())
    })
    .await;
}

async fn refuses(scene: &Scene, object: &Value, cause: &str) -> Result<()> {
    let (applied, printed) = apply(sandbox().await, scene, object, &[]).await?;
    let reasons = printed.split_once("denied the request: ").map_or("", |(_, reasons)| reasons);
    ensure!(!applied && reasons.contains(cause), "wanted {cause}, got {printed}");
    Ok(())
}

/// Checks that it is applied with exactly these warnings.
async fn accepts(scene: &Scene, object: &Value, warnings: &[&str]) -> Result<()> {
    let (applied, printed) = apply(sandbox().await, scene, object, &[]).await?;
    let is_printed =
        |text: &&str| printed.lines().any(|l| l.starts_with("Warning: ") && l.contains(text));
    let are_exact = warnings.iter().all(is_printed) && printed.lines().count() == warnings.len();
    ensure!(applied && are_exact, "wanted {warnings:?}, got {printed}");
    Ok(())
}

fn spec(fields: Value) -> Value {
    json!({"spec": fields})
}

fn hpa_named(name: &str) -> Value {
    spec(json!({"advanced": {"horizontalPodAutoscalerConfig": {"name": name}}}))
}

fn object(kind: &str, spec: Value) -> Value {
    json!({"apiVersion": "keda.sh/v1alpha1", "kind": kind, "metadata": {"name": "it"}, "spec": spec})
}

#[tokio::test]
async fn a_fault_in_any_kind_is_refused_by_its_field() -> Result<()> {
    let scene = Scene::on(sandbox().await, "faults").await?;
    let mut bad_threshold = scene.trigger("web");
    bad_threshold["metadata"]["threshold"] = json!("many");
    let formula = json!({"scalingModifiers": {"formula": "web +", "target": "1"}});
    for (changes, cause) in [
        (spec(json!({"minReplicaCount": 2, "idleReplicaCount": 2})), "spec.idleReplicaCount"),
        (spec(json!({"triggers": [bad_threshold]})), "spec.triggers[0].metadata.threshold"),
        (
            spec(json!({"triggers": [{"type": "abacus", "metadata": {}}]})),
            "\"abacus\" is not supported",
        ),
        (spec(json!({"advanced": formula})), "formula"),
        (json!({"metadata": {"name": "x".repeat(60)}}), "the HPA's name is longer than 63"),
    ] {
        refuses(&scene, &scene.scaled_object("web", changes), cause).await?;
    }
    let file = json!({"filePath": "login.json"});
    refuses(&scene, &object("TriggerAuthentication", file.clone()), "spec.filePath").await?;
    accepts(&scene, &object("ClusterTriggerAuthentication", file), &[]).await?;
    let store = json!({"gcpSecretManager": {"secrets": [{"parameter": "p", "id": "i"}]}});
    refuses(&scene, &object("ClusterTriggerAuthentication", store), "gcpSecretManager").await
}

#[tokio::test]
async fn doubts_are_warnings() -> Result<()> {
    let scene = Scene::on(sandbox().await, "doubts").await?;
    scene.apply(&deployment("web", 1)).await?;
    accepts(&scene, &scene.scaled_object("web", json!({})), &[]).await?;

    let misplaced = json!({"metadata": {"annotations": {"karpenter.sh/do-not-disrupt": "true"}}});
    scene.patch("deployment", "web", misplaced).await?;
    let mut trigger = scene.trigger("web");
    trigger["metadata"]["activationTreshold"] = json!("1");
    let mut doubtful =
        scene.scaled_object("web", spec(json!({"minReplicaCount": 1, "triggers": [trigger]})));
    let warnings = ["activationThreshold", "spec.cooldownPeriod", "[misplaced-key]"];
    accepts(&scene, &doubtful, &warnings).await?;
    doubtful["metadata"]["annotations"] = json!({"upswell.sh/propagate": "true"});
    accepts(&scene, &doubtful, &warnings[..2]).await
}

#[tokio::test]
async fn a_scaled_job_is_checked_and_its_edit_warned_of() -> Result<()> {
    let scene = Scene::on(sandbox().await, "jobs").await?;
    let mut job = scene.scaled_job("work", json!({}));
    accepts(&scene, &job, &[]).await?;
    job["spec"]["maxReplicaCount"] = json!(5);
    job["metadata"]["annotations"] = json!({"karpenter.sh/do-not-disrupt": "true"});
    accepts(&scene, &job, &["deletes the running Jobs", "[misplaced-key]"]).await?;
    job["spec"]["triggers"] = json!([scene.trigger("q"), scene.trigger("q")]);
    refuses(&scene, &job, "spec.triggers[1].name").await
}

#[tokio::test]
async fn a_target_has_one_autoscaler() -> Result<()> {
    let scene = Scene::on(sandbox().await, "rivals").await?;
    let unknown_kind =
        json!({"scaleTargetRef": {"apiVersion": "example.com/v1", "kind": "Unknown"}});
    accepts(&scene, &scene.scaled_object("odd", spec(unknown_kind)), &[]).await?;
    accepts(&scene, &scene.scaled_object("web", json!({})), &[]).await?;
    let second = scene.scaled_object("second", spec(json!({"scaleTargetRef": {"name": "web"}})));
    refuses(&scene, &second, "ScaledObject web already scales Deployment web").await?;
    refuses(&scene, &scene.scaled_object("second", hpa_named("keda-hpa-web")), "also named")
        .await?;

    for name in ["api", "shared"] {
        scene.apply(&deployment(name, 1)).await?;
        scene.kubectl(&["autoscale", "deployment", name, "--max=3"]).await?;
    }
    scene
        .kubectl(&["annotate", "hpa", "shared", "validations.keda.sh/hpa-ownership=false"])
        .await?;
    accepts(&scene, &scene.scaled_object("shared", json!({})), &[]).await?;
    let mut api = scene.scaled_object("api", json!({}));
    refuses(&scene, &api, "HPA api already scales Deployment api").await?;
    api["metadata"]["annotations"] = json!({"scaledobject.keda.sh/transfer-hpa-ownership": "true"});
    refuses(&scene, &api, "must be api, to adopt").await?;
    merge(&mut api, hpa_named("api"));
    accepts(&scene, &api, &[]).await
}

#[tokio::test]
async fn a_utilization_trigger_needs_a_request() -> Result<()> {
    let scene = Scene::on(sandbox().await, "requests").await?;
    let cpu = json!({"type": "cpu", "metricType": "Utilization", "metadata": {"value": "50"}});
    let changes = spec(json!({"minReplicaCount": 1, "cooldownPeriod": null, "triggers": [cpu]}));
    accepts(&scene, &scene.scaled_object("later", changes.clone()), &["does not exist yet"])
        .await?;

    scene.kubectl(&["create", "deployment", "web", "--image=app"]).await?;
    let web = scene.scaled_object("web", changes);
    refuses(&scene, &web, "container app has no cpu request").await?;
    let (applied, printed) = apply(sandbox().await, &scene, &web, &["--dry-run=server"]).await?;
    assert!(applied && printed.contains("no cpu request"), "{printed}");

    let limits = json!({"limits": [{"type": "Container", "defaultRequest": {"cpu": "100m"}}]});
    let range = json!({"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "cpu"}, "spec": limits});
    scene.apply_json(&range).await?;
    accepts(&scene, &web, &[]).await
}

#[tokio::test]
async fn a_faulty_object_can_be_labelled_paused_and_deleted() -> Result<()> {
    let scene = Scene::on(sandbox().await, "faulty").await?;
    let metadata = json!({"labels": {"unchecked": "true"}, "finalizers": ["finalizer.keda.sh"]});
    let triggers = json!([{"type": "abacus", "metadata": {}}]);
    scene.deploy("web", 1, json!({"metadata": metadata, "spec": {"triggers": triggers}})).await?;
    let checked = json!({"labels": {"unchecked": null}, "finalizers": ["finalizer.keda.sh"]});
    scene.patch("ScaledObject", "web", json!({"metadata": checked})).await?;
    scene.annotate("web", "autoscaling.keda.sh/paused-replicas", Some("2")).await?;
    scene.reaches("web", 2).await?;
    scene.delete("ScaledObject", "web").await?;
    scene.wait_until_gone("ScaledObject", "web").await
}

#[tokio::test]
async fn it_stands_aside_while_keda_holds_its_lease() -> Result<()> {
    let (sandbox, _upswell, _certificates) = start(Some("keda")).await?;
    let (home, scene) = (sandbox.namespace("keda").await?, Scene::on(&sandbox, "aside").await?);
    home.apply_json(&keda_lease(Timestamp::now(), 300)).await?;
    wait_until_it_checks(&sandbox, &scene, false).await;
    home.apply_json(&keda_lease(Timestamp::now(), 1)).await?;
    wait_until_it_checks(&sandbox, &scene, true).await;
    Ok(())
}
