//! What a Job looks like, when it is deleted, and what the ScaledJob says.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use upswell_sandbox::{Answer, PodState, Upswell};
use upswell_testkit::eventually;

use super::{KIND, Pool};
use crate::shared_sandbox;
use crate::support::{Scene, merge};

const PAUSED: &str = "autoscaling.keda.sh/paused";
const DO_NOT_DISRUPT: &str = "karpenter.sh/do-not-disrupt";

fn edit() -> Value {
    json!({"spec": {"jobTargetRef": {"backoffLimit": 1}}})
}

#[tokio::test]
async fn a_job_has_kedas_labels_and_goes_with_its_owner() -> Result<()> {
    let scene = Scene::new("jobs-shape").await?;
    let annotations = json!({"scaledjob.keda.sh/job-excluded-labels": "private", "note": "kept"});
    let metadata = json!({"labels": {"team": "qa", "private": "x"}, "annotations": annotations});
    let defaulted = json!({"template": {"spec": {"restartPolicy": null}}});
    let pool = Pool::apply(
        &scene,
        "work",
        json!({"metadata": metadata, "spec": {"jobTargetRef": defaulted}}),
    )
    .await?;
    pool.demand(1.0);
    pool.reaches(1).await;

    let job = &pool.jobs().await?[0];
    let (metadata, template) = (&job["metadata"], &job["spec"]["template"]);
    let labels = json!({
        "scaledjob.keda.sh/name": "work",
        "app.kubernetes.io/name": "work",
        "app.kubernetes.io/part-of": "work",
        "app.kubernetes.io/managed-by": "keda-operator",
        "app.kubernetes.io/version": env!("CARGO_PKG_VERSION"),
        "team": "qa",
    });
    assert_eq!(metadata["labels"], labels);
    assert_eq!(metadata["generateName"], "work-");
    assert_eq!(metadata["annotations"]["scaledjob.keda.sh/generation"], "1");
    assert_eq!(metadata["annotations"]["note"], "kept");
    assert_eq!(template["metadata"]["labels"]["scaledjob.keda.sh/name"], "work");
    assert_eq!(template["spec"]["restartPolicy"], "OnFailure");

    scene.delete(KIND, "work").await?;
    pool.reaches(0).await;
    scene.has_event("work", "ScaledJobDeleted").await;
    Ok(())
}

#[tokio::test]
async fn status_and_events_follow_the_triggers_and_a_steady_object_writes_nothing() -> Result<()> {
    let scene = Scene::new("jobs-status").await?;
    let left_by_keda = json!({"metadata": {"finalizers": ["finalizer.keda.sh"]}});
    let pool = Pool::apply(&scene, "work", left_by_keda).await?;
    assert_eq!(pool.condition("Ready", "True").await?.reason, "ScaledJobReady");
    assert_eq!(pool.condition("Active", "False").await?.reason, "ScalerNotActive");

    pool.demand(2.0);
    pool.condition("Active", "True").await?;
    assert_eq!(scene.has_event("work", "KEDAJobsCreated").await, "Created 2 Jobs");
    scene.is_quiet(shared_sandbox().await).await;
    let object = scene.get(KIND, "work").await?;
    assert_eq!(object["status"]["triggersTypes"], "prometheus");
    assert_eq!(object["status"]["triggersActivity"], json!({"s0-prometheus": {"isActive": true}}));
    assert!(object["status"]["lastActiveTime"].is_string());
    assert!(object["metadata"]["finalizers"].is_null());

    scene.prometheus.set("work", Answer::Failure("overloaded".into()));
    let ready = pool.condition("Ready", "False").await?;
    assert!(ready.reason == "TriggerError" && ready.message.contains("overloaded"), "{ready:?}");
    for reason in [
        "ScaledJobReady",
        "KEDAScalersStarted",
        "ScaledJobActive",
        "ScaledJobInactive",
        "KEDAScalerFailed",
    ] {
        scene.has_event("work", reason).await;
    }
    Ok(())
}

#[tokio::test]
async fn a_job_that_the_api_server_refuses_is_reported_and_tried_ever_more_rarely() -> Result<()> {
    let scene = Scene::new("jobs-refused").await?;
    let limit = |limit: i32| json!({"spec": {"jobTargetRef": {"backoffLimit": limit}}});
    let audit = shared_sandbox().await.audit()?;
    let pool = Pool::apply(&scene, "work", limit(-1)).await?;
    pool.demand(1.0);
    assert!(pool.condition("Ready", "False").await?.message.contains("backoffLimit"));
    scene.has_event("work", "KEDAJobCreateFailed").await;
    let tries = eventually("five tries", async || {
        let mut tries = audit.writes_by(Upswell::USER, scene.name())?;
        tries.retain(|write| write.resource == "jobs");
        ensure!(tries.len() >= 5, "{tries:?}");
        Ok(tries)
    })
    .await;
    // The fourth wait is 1.6 s at least. A try at every poll would come after 1 s.
    assert!(tries[4].time.duration_since(tries[3].time).as_secs_f64() > 1.5, "{tries:?}");

    pool.patch(limit(0)).await?;
    pool.reaches(1).await;
    pool.condition("Ready", "True").await?;
    Ok(())
}

#[tokio::test]
async fn an_edit_replaces_the_jobs_unless_the_rollout_is_gradual() -> Result<()> {
    let scene = Scene::new("jobs-rollout").await?;
    let check = async |name, rollout: Value, replaced| {
        let pool = Pool::apply(&scene, name, json!({"spec": {"rollout": rollout}})).await?;
        pool.demand(1.0);
        let old = pool.reaches(1).await;
        pool.patch(edit()).await?;
        if replaced {
            scene.wait_until_gone("Job", &old[0]).await?;
            scene.has_event(name, "ScaledJobRolloutCleanupStarted").await;
            scene.has_event(name, "ScaledJobRolloutCleanupCompleted").await;
        }
        pool.settles_at(1).await;
        assert_eq!(pool.reaches(1).await != old, replaced, "{name}");
        scene.wait_for_ready_pods(&format!("scaledjob.keda.sh/name={name}"), 1).await
    };
    tokio::try_join!(
        check("background", json!({}), true),
        check("foreground", json!({"propagationPolicy": "foreground"}), true),
        check("gradual", json!({"strategy": "gradual"}), false),
    )?;
    Ok(())
}

#[tokio::test]
async fn an_edit_that_breaks_a_trigger_deletes_no_job_until_it_is_mended() -> Result<()> {
    let scene = Scene::new("jobs-broken").await?;
    let check = async |name, fault: Value, cause| {
        let pool = Pool::apply(&scene, name, json!({})).await?;
        pool.demand(1.0);
        let old = pool.reaches(1).await;
        let mut broken = scene.trigger(name);
        merge(&mut broken, fault);
        pool.patch(json!({"spec": {"triggers": [broken]}})).await?;
        let ready = pool.condition("Ready", "False").await?;
        assert!(ready.message.contains(cause), "{ready:?}");
        assert_eq!(pool.settles_at(1).await, old, "{name}");

        pool.patch(json!({"spec": {"triggers": [scene.trigger(name)]}})).await?;
        scene.wait_until_gone("Job", &old[0]).await
    };
    tokio::try_join!(
        check("type", json!({"type": "abacus"}), "abacus"),
        check("parameter", json!({"metadata": {"threshold": "many"}}), "threshold"),
        check("credentials", json!({"authenticationRef": {"name": "absent"}}), "absent"),
    )?;
    Ok(())
}

#[tokio::test]
async fn history_keeps_the_jobs_that_ended_last() -> Result<()> {
    let scene = Scene::new("jobs-history").await?;
    let limits = json!({"successfulJobsHistoryLimit": 0, "failedJobsHistoryLimit": 1});
    let pool = Pool::apply(&scene, "work", json!({"spec": limits})).await?;
    pool.demand(4.0);
    let jobs = pool.reaches(4).await;
    pool.demand(0.0);
    pool.condition("Active", "True").await?;
    pool.condition("Active", "False").await?;

    pool.finish(&jobs[1], PodState::Failed).await?;
    pool.finish(&jobs[2], PodState::Succeeded).await?;
    // Stored times are whole seconds, and this puts several between the two failures.
    pool.settles_at(3).await;
    pool.finish(&jobs[0], PodState::Failed).await?;
    assert_eq!(pool.reaches(2).await, [jobs[0].clone(), jobs[3].clone()]);
    Ok(())
}

#[tokio::test]
async fn a_pause_stops_polling_creation_and_rollout() -> Result<()> {
    let scene = Scene::new("jobs-pause").await?;
    let pause = |value: &str| json!({"metadata": {"annotations": {PAUSED: value}}});
    let pool = Pool::apply(&scene, "work", json!({})).await?;
    pool.demand(1.0);
    let old = pool.reaches(1).await;
    pool.patch(pause("true")).await?;
    assert_eq!(pool.condition("Paused", "True").await?.reason, "ScaledJobPaused");

    let polls = scene.prometheus.requests("work");
    pool.demand(3.0);
    pool.patch(edit()).await?;
    assert_eq!(pool.settles_at(1).await, old);
    assert!(scene.prometheus.requests("work") <= polls + 1);

    pool.patch(pause("false")).await?;
    assert!(!pool.reaches(3).await.contains(&old[0]));
    scene.has_event("work", "ScaledJobPaused").await;
    scene.has_event("work", "ScaledJobUnpaused").await;
    Ok(())
}

#[tokio::test]
async fn propagation_mends_new_jobs_and_leaves_the_scaled_job_and_old_jobs_alone() -> Result<()> {
    let scene = Scene::new("jobs-propagate").await?;
    let annotate = |key: &str| json!({"metadata": {"annotations": {key: "true"}}});
    let pool = Pool::apply(&scene, "work", annotate(DO_NOT_DISRUPT)).await?;
    pool.demand(1.0);
    let old = pool.reaches(1).await;
    let finding = pool.condition("PodTemplateValid", "False").await?;
    assert!(finding.message.contains(DO_NOT_DISRUPT), "{finding:?}");
    scene.has_event("work", &finding.reason).await;

    pool.patch(annotate("upswell.sh/propagate")).await?;
    pool.condition("PodTemplateValid", "True").await?;
    pool.demand(2.0);
    assert!(pool.reaches(2).await.contains(&old[0]));
    eventually("one of two pods to have the setting", async || {
        let pods = scene.list("Pod").await?;
        let mended =
            pods.iter().filter(|pod| pod["metadata"]["annotations"][DO_NOT_DISRUPT] == "true");
        ensure!((mended.count(), pods.len()) == (1, 2));
        Ok(())
    })
    .await;
    assert_eq!(scene.get(KIND, "work").await?["metadata"]["generation"], 1);
    Ok(())
}
