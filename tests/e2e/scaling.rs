//! From zero and back, on every kind of trigger and target.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;
use upswell_sandbox::{Answer, GridNode, ScriptedGrid, Usage, deployment};
use upswell_testkit::{eventually, eventually_eq, holds};

use crate::shared_sandbox;
use crate::support::{A_WHILE, Scene};

#[tokio::test]
async fn a_selenium_pool_goes_0_3_0() -> Result<()> {
    let (scene, grid) = (Scene::new("selenium").await?, ScriptedGrid::start()?);
    let trigger =
        json!({"type": "selenium-grid", "metadata": {"url": grid.url(), "browserName": "chrome"}});
    scene.deploy("chrome", 0, json!({"spec": {"triggers": [trigger]}})).await?;
    scene.has_reason("chrome", "Active", "ScalerNotActive").await;

    grid.set_queue(vec![json!({"browserName": "chrome"}); 3]);
    scene.wait_for_ready_pods("app=chrome", 3).await?;
    let pods = scene.pod_ips("app=chrome").await?;
    grid.set(
        pods.iter().map(|(_, ip)| GridNode::new(ip, "chrome").with_sessions(1)).collect(),
        vec![],
    );
    scene.has_reason("chrome", "HPAActive", "HPAActive").await;
    scene.stays("chrome", 3).await;
    assert_eq!(scene.metric("chrome", "s0-selenium-grid-chrome").await?, 3.0);

    grid.set(vec![], vec![]);
    scene.reaches("chrome", 0).await?;
    for reason in [
        "ScaledObjectReady",
        "KEDAScalersStarted",
        "KEDAScaleTargetActivated",
        "KEDAScaleTargetDeactivated",
    ] {
        scene.has_event("chrome", reason).await;
    }
    Ok(())
}

#[tokio::test]
async fn the_status_is_kedas_and_a_steady_object_writes_nothing() -> Result<()> {
    let scene = Scene::new("status").await?;
    scene.prometheus.set("web", 2.0);
    // The API server drops `tolerance`, and fills in the rest of the behavior.
    let behavior = json!({"scaleDown": {"tolerance": "0.05"}});
    let advanced = json!({"horizontalPodAutoscalerConfig": {"behavior": behavior}});
    scene.deploy("web", 1, json!({"spec": {"advanced": advanced}})).await?;
    scene.reaches("web", 2).await?;
    scene.has_reason("web", "HPAActive", "HPAActive").await;
    scene.is_quiet(shared_sandbox().await).await;

    let object = scene.get("ScaledObject", "web").await?;
    let status = &object["status"];
    assert_eq!(object["metadata"]["labels"]["scaledobject.keda.sh/name"], "web");
    assert_eq!(object["metadata"]["finalizers"], json!(null));
    assert_eq!(status["scaleTargetKind"], "apps/v1.Deployment");
    assert_eq!(status["scaleTargetGVKR"]["resource"], "deployments");
    assert_eq!(status["originalReplicaCount"], 1);
    assert_eq!(status["hpaName"], "keda-hpa-web");
    assert_eq!(status["externalMetricNames"], json!(["s0-prometheus"]));
    assert_eq!(status["triggersActivity"], json!({"s0-prometheus": {"isActive": true}}));
    assert_eq!(status["triggersTypes"], "prometheus");
    assert!(status["lastActiveTime"].is_string());
    let table = scene.kubectl(&["get", "so", "--no-headers"]).await?;
    let cells: Vec<_> = table.split_whitespace().collect();
    assert_eq!(
        cells[..9],
        ["web", "apps/v1.Deployment", "web", "20", "True", "True", "False", "False", "prometheus"]
    );
    Ok(())
}

#[tokio::test]
async fn cpu_and_memory_scale_on_simulated_nodes() -> Result<()> {
    let scene = Scene::new("resources").await?;
    let check = async |name, usage: fn(u64) -> Usage| {
        let metadata = json!({"value": "50", "containerName": "app"});
        let trigger = json!({"type": name, "metricType": "Utilization", "metadata": metadata});
        scene
            .deploy(name, 0, json!({"spec": {"minReplicaCount": 1, "triggers": [trigger]}}))
            .await?;
        for (total, replicas) in [(200, 4), (10, 1)] {
            scene.set_total_usage("deployment", name, usage(total)).await?;
            scene.reaches(name, replicas).await?;
        }
        anyhow::Ok(())
    };
    tokio::try_join!(
        check("cpu", Usage::cpu_millis),
        check("memory", |mib| Usage::default().and_memory_mib(mib)),
    )?;
    Ok(())
}

#[tokio::test]
async fn pods_without_a_request_give_a_condition() -> Result<()> {
    let scene = Scene::new("requests").await?;
    scene.apply(&deployment("web", 1).replace("cpu: 100m, ", "")).await?;
    let trigger = json!({"type": "cpu", "metricType": "Utilization", "metadata": {"value": "50"}});
    scene
        .apply_json(
            &scene.scaled_object(
                "web",
                json!({"spec": {"minReplicaCount": 1, "triggers": [trigger]}}),
            ),
        )
        .await?;
    let condition = scene.has_reason("web", "ResourceRequestsSet", "MissingResourceRequest").await;
    assert!(condition.message.contains("container app has no cpu request"), "{condition:?}");

    scene.apply(&deployment("web", 1)).await?;
    eventually_eq("the condition to go", true, async || {
        Ok(scene.condition("ScaledObject", "web", "ResourceRequestsSet").await.is_err())
    })
    .await;
    Ok(())
}

#[tokio::test]
async fn an_outage_holds_the_count_and_gives_the_cause() -> Result<()> {
    let scene = Scene::new("outage").await?;
    scene.prometheus.set("web", 4.0);
    scene.deploy("web", 0, json!({})).await?;
    scene.reaches("web", 4).await?;

    scene.prometheus.set("web", Answer::Failure("query timed out in queue".into()));
    let ready = scene.has_reason("web", "Ready", "TriggerError").await;
    assert!(ready.message.contains("query timed out in queue"), "{ready:?}");
    scene.has_reason("web", "HPAActive", "FailedGetExternalMetric").await;
    scene.has_event("web", "KEDAScalerFailed").await;
    scene.stays("web", 4).await;

    scene.prometheus.set("web", Answer::NoData);
    scene.reaches("web", 0).await?;
    let active = scene.has_reason("web", "Active", "ScalerNotActive").await;
    assert!(active.message.contains("no data"), "{active:?}");
    Ok(())
}

#[tokio::test]
async fn a_broken_trigger_fails_alone_and_blocks_scale_in() -> Result<()> {
    let scene = Scene::new("partial").await?;
    let mut working = scene.trigger("web");
    working["metadata"]["metricName"] = json!("left over");
    let broken = json!({"type": "promethues", "metadata": {}});
    scene.prometheus.set("web", 3.0);
    scene.deploy("web", 0, json!({"spec": {"triggers": [working, broken]}})).await?;
    scene.reaches("web", 3).await?;
    let ready = scene.has_reason("web", "Ready", "PartialTriggerError").await;
    assert!(
        ready.message.contains("spec.triggers[1].type")
            && ready.message.contains("did you mean prometheus?")
    );
    let unknown = scene.has_reason("web", "SettingsApplied", "SettingHasNoEffect").await;
    assert!(unknown.message.contains("metadata.metricName"), "{unknown:?}");

    scene.prometheus.set("web", 0.0);
    scene.stays("web", 3).await;
    Ok(())
}

#[tokio::test]
async fn the_largest_of_several_triggers_wins_within_the_bounds() -> Result<()> {
    let scene = Scene::new("bounds").await?;
    let triggers = [scene.trigger("a"), scene.trigger("b")];
    scene
        .deploy(
            "web",
            0,
            json!({"spec": {"minReplicaCount": 2, "maxReplicaCount": 7, "triggers": triggers}}),
        )
        .await?;
    for (a, b, want) in [(0.0, 0.0, 2), (3.0, 5.0, 5), (50.0, 5.0, 7), (0.0, 0.0, 2)] {
        scene.prometheus.set("a", a);
        scene.prometheus.set("b", b);
        scene.reaches("web", want).await?;
    }
    scene.stays("web", 2).await;
    Ok(())
}

#[tokio::test]
async fn zero_waits_for_the_threshold_and_both_cooldowns() -> Result<()> {
    let scene = Scene::new("cooldown").await?;
    let mut trigger = scene.trigger("web");
    trigger["metadata"]["activationThreshold"] = json!("1");
    scene.prometheus.set("web", 1.0);
    let created = Instant::now();
    let spec = json!({"initialCooldownPeriod": 8, "cooldownPeriod": 6, "triggers": [trigger]});
    scene.deploy("web", 1, json!({"spec": spec})).await?;
    scene.reaches("web", 0).await?;
    // A creation time is stored in whole seconds.
    assert!(created.elapsed() >= Duration::from_secs(7));
    scene.stays("web", 0).await;

    scene.prometheus.set("web", 1.5);
    scene.reaches("web", 2).await?;
    scene.prometheus.set("web", 0.0);
    let quiet = Instant::now();
    scene.has_reason("web", "Active", "ScalerCooldown").await;
    scene.reaches("web", 0).await?;
    assert!(quiet.elapsed() >= Duration::from_secs(6));
    Ok(())
}

#[tokio::test]
async fn an_idle_count_holds_against_the_hpa() -> Result<()> {
    let scene = Scene::new("idle").await?;
    for (name, idle) in [("zero", 0), ("one", 1)] {
        scene
            .deploy(name, 3, json!({"spec": {"idleReplicaCount": idle, "minReplicaCount": 3}}))
            .await?;
        scene.reaches(name, idle).await?;
        scene.stays(name, idle).await;
        scene.prometheus.set(name, 1.0);
        scene.reaches(name, 3).await?;
        scene.prometheus.set(name, 5.0);
        scene.reaches(name, 5).await?;
        scene.prometheus.set(name, 0.0);
        scene.reaches(name, idle).await?;
    }
    Ok(())
}

#[tokio::test]
async fn deletion_restores_the_original_count() -> Result<()> {
    let scene = Scene::new("restore").await?;
    scene.prometheus.set("web", 6.0);
    scene
        .deploy("web", 2, json!({"spec": {"advanced": {"restoreToOriginalReplicaCount": true}}}))
        .await?;
    scene.reaches("web", 6).await?;
    scene.delete("ScaledObject", "web").await?;
    scene.wait_until_gone("ScaledObject", "web").await?;
    assert_eq!(scene.replicas("deployment", "web").await?, 2);
    scene.stays("web", 2).await;
    Ok(())
}

const LATE_TARGETS: &str = "
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: set}
spec:
  replicas: 0
  selector: {matchLabels: {app: set}}
  template:
    metadata: {labels: {app: set}}
    spec: {containers: [{name: app, image: app}]}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: herds.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Herd, plural: herds}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
      subresources:
        scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size, labelSelectorPath: .status.selector}
";

#[tokio::test]
async fn any_target_with_a_scale_is_picked_up_when_it_appears() -> Result<()> {
    let scene = Scene::new("targets").await?;
    for (name, api_version, kind, cause) in [
        ("set", "apps/v1", "StatefulSet", "does not exist"),
        ("herd", "example.com/v1", "Herd", "is not known"),
    ] {
        let target = json!({"apiVersion": api_version, "kind": kind});
        scene.prometheus.set(name, 3.0);
        scene
            .apply_json(&scene.scaled_object(name, json!({"spec": {"scaleTargetRef": target}})))
            .await?;
        let ready = scene.has_reason(name, "Ready", "ScaledObjectCheckFailed").await;
        assert!(ready.message.contains(cause), "{ready:?}");
    }

    scene.apply(LATE_TARGETS).await?;
    let herd = json!({
        "apiVersion": "example.com/v1", "kind": "Herd", "metadata": {"name": "herd"},
        "spec": {"size": 0}, "status": {"size": 0, "selector": "app=herd"},
    });
    eventually("the kind to be served", async || scene.apply_json(&herd).await).await;
    for (load, want) in [(3.0, 3), (0.0, 0)] {
        scene.prometheus.set("set", load);
        scene.prometheus.set("herd", load);
        scene.wait_for_replicas("statefulset", "set", want).await?;
        eventually_eq("the herd", want, async || {
            Ok(scene.get("Herd", "herd").await?["spec"]["size"].clone())
        })
        .await;
    }
    Ok(())
}

#[tokio::test]
async fn cached_metrics_spare_the_source_and_equal_fetches_are_shared() -> Result<()> {
    let scene = Scene::new("cached").await?;
    scene.prometheus.set("shared", 2.0);
    let mut trigger = scene.trigger("shared");
    trigger["useCachedMetrics"] = json!(true);
    for name in ["a", "b"] {
        scene
            .deploy(name, 2, json!({"spec": {"pollingInterval": 3600, "triggers": [trigger]}}))
            .await?;
        scene.has_reason(name, "HPAActive", "HPAActive").await;
    }
    holds("one request", A_WHILE * 2, async || {
        ensure!(
            scene.prometheus.requests("shared") == 1,
            "{}",
            scene.prometheus.requests("shared")
        );
        Ok(())
    })
    .await;
    Ok(())
}

#[tokio::test]
async fn a_source_that_is_always_slow_scales_both_ways() -> Result<()> {
    let scene = Scene::new("slow").await?;
    let mut trigger = scene.trigger("web");
    trigger["metadata"]["timeout"] = json!("20s");
    scene.prometheus.set_delay("web", Duration::from_secs(3));
    scene
        .deploy(
            "web",
            1,
            json!({"spec": {"pollingInterval": 3600, "minReplicaCount": 1, "triggers": [trigger]}}),
        )
        .await?;
    for load in [2, 5, 3] {
        scene.prometheus.set("web", f64::from(load));
        scene.reaches("web", load).await?;
    }
    Ok(())
}
