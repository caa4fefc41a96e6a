//! `upswell explain`, as a user with a kubeconfig runs it.

use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use upswell_sandbox::{Account, Answer, Chart, Usage, deployment};
use upswell_testkit::{DEADLINE, TempDir, eventually};

use crate::shared_sandbox;
use crate::support::{BINARY, Scene, command, own_sandbox, run, start_upswell};

async fn explain(account: &Account, scene: &Scene, args: &[&str]) -> Result<String> {
    let ran =
        run(account.kubeconfig(), &[&["explain", "-n", scene.name()], args].concat(), "").await?;
    ensure!(ran.code == 0, "{ran:?}");
    Ok(ran.stdout)
}

/// Waits until an object's summary starts with `start`, and gives the whole explanation.
async fn says(scene: &Scene, name: &str, start: &str) -> Value {
    let admin = shared_sandbox().await.admin();
    eventually(&format!("{name} to be explained as {start:?}"), async || {
        let found: Value =
            serde_json::from_str(&explain(admin, scene, &[name, "-o", "json"]).await?)?;
        ensure!(found["summary"].as_str().is_some_and(|text| text.starts_with(start)), "{found}");
        Ok(found)
    })
    .await
}

fn behavior(behavior: Value) -> Value {
    json!({"spec": {"advanced": {"horizontalPodAutoscalerConfig": {"behavior": behavior}}}})
}

#[tokio::test]
async fn it_follows_a_workload_up_and_down_and_names_who_scaled_it() -> Result<()> {
    let scene = Scene::new("explain").await?;
    scene.deploy("web", 0, json!({"spec": {"maxReplicaCount": 4, "cooldownPeriod": 3600}})).await?;
    let asleep = says(&scene, "web", "0 replicas: no trigger is active").await;
    assert_eq!(asleep["triggers"][0]["state"], "no-data");

    scene.prometheus.set("web", 137.0);
    let full =
        says(&scene, "web", "4 replicas: trigger web asks for 137, held at maxReplicaCount").await;
    let trigger = &full["triggers"][0];
    assert_eq!(
        json!([trigger["value"], trigger["target"], trigger["asks"]]),
        json!([137.0, 1.0, 137])
    );
    assert!(trigger["ageSeconds"].is_number());

    scene.prometheus.set("web", 0.0);
    let cooling =
        says(&scene, "so/web", "1 replica: no trigger is active, but the cooldown has 5").await;
    let changes = cooling["changes"].as_array().context("no changes")?;
    let changes: Vec<_> = changes.iter().map(|c| json!([c["from"], c["to"], c["by"]])).collect();
    assert_eq!(changes, [json!([4, 1, "the HPA"]), json!([0, 4, "upswell"])]);

    let sandbox = shared_sandbox().await;
    let page = explain(sandbox.admin(), &scene, &["web"]).await?;
    assert!(page.contains("0 → 4  upswell: a trigger is active") && page.contains('█'), "{page}");
    assert!(!page.contains('\x1b'), "a pipe gets no colour: {page:?}");
    scene.is_quiet(sandbox).await;
    Ok(())
}

#[tokio::test]
async fn it_names_the_hpa_where_nobody_manages_the_replicas() -> Result<()> {
    let scene = Scene::new("explain-unmanaged").await?;
    scene.apply(&deployment("web", 1).replace("  replicas: 1\n", "")).await?;
    let slow = json!({"metadata": {"annotations": {"upswell.sh/fast-scale-up": "false"}}});
    scene.prometheus.set("web", 1.0);
    scene.apply_json(&scene.scaled_object("web", slow)).await?;
    says(&scene, "web", "1 replica: trigger web asks for 1").await;

    scene.prometheus.set("web", 3.0);
    eventually("the HPA to be named", async || {
        let change = says(&scene, "web", "3 replicas").await["changes"][0].take();
        ensure!(json!([change["to"], change["by"]]) == json!([3, "the HPA"]), "{change}");
        Ok(())
    })
    .await;
    Ok(())
}

#[tokio::test]
async fn it_reads_a_real_hpa_s_window_policy_tolerance_and_failure() -> Result<()> {
    let scene = Scene::new("explain-hpa").await?;
    let one_an_hour = json!({"policies": [{"type": "Pods", "value": 1, "periodSeconds": 1800}]});
    let cpu = json!([{"type": "cpu", "metricType": "Utilization", "metadata": {"value": "50"}}]);
    for (name, value, replicas, changes) in [
        ("window", 1.0, 3, behavior(json!({"scaleDown": {"stabilizationWindowSeconds": 1800}}))),
        ("policy", 9.0, 1, behavior(json!({"scaleUp": one_an_hour}))),
        ("near", 2.1, 2, json!({})),
        (
            "cpu",
            0.0,
            1,
            json!({"spec": {"minReplicaCount": 1, "maxReplicaCount": 2, "triggers": cpu}}),
        ),
    ] {
        scene.prometheus.set(name, value);
        scene.apply(&deployment(name, replicas)).await?;
        scene.wait_for_ready_pods(&format!("app={name}"), replicas as usize).await?;
        scene.apply_json(&scene.scaled_object(name, changes)).await?;
    }
    scene.set_total_usage("deployment", "cpu", Usage::cpu_millis(400)).await?;

    says(
        &scene,
        "window",
        "3 replicas: trigger window asks for 1, but the HPA's 30m scale-down stab",
    )
    .await;
    let policy = says(
        &scene,
        "policy",
        "2 replicas: trigger policy asks for 9, but the HPA's scale-up policy",
    )
    .await;
    assert_eq!(policy["reasons"][0]["detail"], "It allows 1 pod per 30m.");
    says(
        &scene,
        "near",
        "2 replicas: trigger near asks for 3, but that is within the HPA's tolerance",
    )
    .await;
    says(&scene, "cpu", "2 replicas: trigger cpu asks for 8, held at maxReplicaCount").await;

    // Two HPAs on one pod stop each other.
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "near"});
    let metadata =
        json!({"name": "rival", "annotations": {"validations.keda.sh/hpa-ownership": "false"}});
    let spec = json!({"scaleTargetRef": target, "maxReplicas": 9});
    let rival = json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": metadata, "spec": spec});
    scene.apply_json(&rival).await?;
    says(
        &scene,
        "near",
        "2 replicas: trigger near asks for 3, but the HPA is failing (AmbiguousSelector)",
    )
    .await;
    Ok(())
}

#[tokio::test]
async fn a_list_puts_problems_first_and_a_source_cannot_steer_the_terminal() -> Result<()> {
    let scene = Scene::new("explain-list").await?;
    for name in ["a-fine", "crowded", "fought", "misplaced"] {
        scene.prometheus.set(name, 2.0);
        scene.deploy(name, 2, json!({})).await?;
    }
    scene.prometheus.set("broken", Answer::Failure("over\x1b[2Jloaded".into()));
    scene.deploy("broken", 1, json!({})).await?;
    scene.apply_json(&scene.scaled_object("orphan", json!({}))).await?;
    let nowhere = json!({"spec": {"strategy": {"type": "Recreate", "rollingUpdate": null}, "template": {"spec": {"nodeSelector": {"no": "where"}}}}});
    scene.patch("deployment", "crowded", nowhere).await?;
    let misplaced = json!({"metadata": {"annotations": {"karpenter.sh/do-not-disrupt": "true"}}});
    scene.patch("deployment", "misplaced", misplaced).await?;

    says(&scene, "fought", "2 replicas: trigger fought asks for 2").await;
    for _ in 0..2 {
        let patch = r#"{"spec": {"replicas": 1}}"#;
        scene
            .kubectl(&["patch", "deployment", "fought", "--field-manager=gitops", "-p", patch])
            .await?;
        scene.reaches("fought", 2).await?;
    }
    says(&scene, "fought", "2 replicas: trigger fought asks for 2, and gitops keeps overwriting")
        .await;
    says(&scene, "crowded", "2 replicas: trigger crowded asks for 2; 2 pods cannot be scheduled")
        .await;
    says(&scene, "misplaced", "2 replicas: trigger misplaced asks for 2; 1 pod settings finding")
        .await;
    says(&scene, "orphan", "Count unknown: Deployment orphan does not exist").await;
    says(&scene, "broken", "1 replica: trigger broken is failing").await;

    let admin = shared_sandbox().await.admin();
    let page = explain(admin, &scene, &["broken"]).await?;
    assert!(
        page.contains("error: query: ") && page.contains("loaded") && !page.contains('\x1b'),
        "{page:?}"
    );
    let list = explain(admin, &scene, &[]).await?;
    let names: Vec<_> = list.lines().filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(
        names,
        ["NAME", "broken", "crowded", "fought", "misplaced", "orphan", "a-fine"],
        "{list}"
    );
    let all = run(admin.kubeconfig(), &["explain", "-A", "--context", "sandbox"], "").await?.stdout;
    assert!(
        all.lines()
            .any(|line| line.starts_with(scene.name()) && line.contains("cannot be scheduled")),
        "{all}"
    );

    let missing = run(admin.kubeconfig(), &["explain", "brokn", "-n", scene.name()], "").await?;
    assert!(missing.code == 2 && missing.stderr.contains("did you mean broken?"), "{missing:?}");
    Ok(())
}

#[tokio::test]
async fn it_explains_a_scaled_job() -> Result<()> {
    let scene = Scene::new("explain-job").await?;
    scene.prometheus.set("work", 30.0);
    scene.apply_json(&scene.scaled_job("work", json!({"spec": {"maxReplicaCount": 2}}))).await?;
    let full =
        says(&scene, "sj/work", "2 Jobs: trigger work asks for 30, held at maxReplicaCount").await;
    assert_eq!(full["changes"][0]["by"], "upswell");
    scene.prometheus.set("work", 0.0);
    says(&scene, "work", "2 Jobs: no trigger is active, but Jobs run to their end").await;
    Ok(())
}

#[tokio::test]
async fn kubectl_runs_it_as_a_plugin_and_a_watch_prints_each_change() -> Result<()> {
    let scene = Scene::new("explain-watch").await?;
    scene.deploy("web", 0, json!({})).await?;
    says(&scene, "web", "0 replicas").await;
    let admin = shared_sandbox().await.admin();

    let folder = TempDir::new()?;
    std::os::unix::fs::symlink(BINARY, folder.path().join("kubectl-upswell"))?;
    for words in [&["upswell", "web"][..], &["upswell", "explain", "web"]] {
        let mut kubectl = admin.kubectl_command();
        let output = kubectl
            .env("PATH", folder.path())
            .args(words)
            .args(["-n", scene.name()])
            .output()
            .await?;
        assert!(output.stdout.starts_with(b"0 replicas: "), "{output:?}");
    }

    let mut watch = command(admin.kubeconfig());
    watch
        .args(["explain", "web", "--watch", "-o", "json", "-n", scene.name()])
        .stdout(Stdio::piped());
    let mut watch = watch.spawn()?;
    let mut lines = BufReader::new(watch.stdout.take().context("no pipe")?).lines();
    let mut next = async || -> Result<Value> {
        let line = tokio::time::timeout(DEADLINE, lines.next_line()).await??;
        Ok(serde_json::from_str(&line.context("the watch ended")?)?)
    };
    assert_eq!(next().await?["replicas"], 0);
    scene.prometheus.set("web", 3.0);
    while next().await?["replicas"] != 3 {}
    Ok(())
}

#[tokio::test]
async fn view_is_right_enough_and_without_upswell_the_status_is_shown() -> Result<()> {
    let sandbox = own_sandbox().await?;
    let upswell = start_upswell(&sandbox, &[]).await?;
    let scene = Scene::on(&sandbox, "explain-rights").await?;
    scene.prometheus.set("web", 2.0);
    scene.deploy("web", 0, json!({})).await?;
    scene.has_reason("web", "Active", "ScalerActive").await;
    let sees = async |account: &Account, texts: &[&str]| {
        eventually(&format!("{texts:?}"), async || {
            let page = explain(account, &scene, &["web"]).await?;
            ensure!(texts.iter().all(|text| page.contains(text)), "{page}");
            Ok(())
        })
        .await;
    };

    let viewer = sandbox.user("viewer")?;
    let refused = run(viewer.kubeconfig(), &["explain", "web", "-n", scene.name()], "").await?;
    assert!(refused.code == 2 && refused.stderr.contains("forbidden"), "{refused:?}");

    scene.kubectl(&["create", "role", "objects", "--verb=get", "--resource=scaledobjects"]).await?;
    scene.kubectl(&["create", "rolebinding", "objects", "--role=objects", "--user=viewer"]).await?;
    sees(&viewer, &["You may not read explanations", "Active is True"]).await;

    let objects = Chart::default().objects().await?;
    let view = objects.iter().find(|object| object["metadata"]["name"] == "upswell-view");
    scene.apply_json(view.context("the chart adds nothing to view")?).await?;
    scene
        .kubectl(&["create", "rolebinding", "view", "--clusterrole=view", "--user=viewer"])
        .await?;
    sees(&viewer, &["2 replicas: trigger web asks for 2\n"]).await;
    for path in ["explanations", "namespaces/default/explanations"] {
        let path = format!("/apis/external.metrics.k8s.io/v1beta1/{path}");
        let refusal = viewer.kubectl(&["get", "--raw", &path]).await.unwrap_err();
        assert!(refusal.to_string().contains("Forbidden"), "{refusal}");
    }

    upswell.kill();
    sees(
        &viewer,
        &["2 replicas: upswell gives no live values", "upswell is down", "Active is True"],
    )
    .await;
    Ok(())
}
