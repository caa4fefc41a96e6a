//! Marks are there while a pod is busy, and leave no trace.

use anyhow::{Result, ensure};
use k8s_openapi::api::core::v1::Pod;
use serde_json::json;
use upswell_sandbox::{ScriptedGrid, Upswell};
use upswell_testkit::{eventually, holds};

use super::pool::{COST, MARKS, Pool};
use crate::shared_sandbox;
use crate::support::{A_WHILE, Scene, own_sandbox, start_upswell};

#[tokio::test]
async fn marks_follow_the_work_and_earlier_values_come_back() -> Result<()> {
    let (ns, grid) = (Scene::new("marks").await?, ScriptedGrid::start()?);
    let mut pool = Pool::start(&ns, "Deployment", "chrome", 3).await?;
    let own_values = json!({COST: "-5", MARKS[1].0: "true", MARKS[2].0: "true"});
    let annotated =
        ns.patch("pod", &pool.pod(0), json!({"metadata": {"annotations": own_values}})).await?;
    pool.pods[0] = serde_json::from_value(annotated)?;
    pool.autoscale(&grid, json!({"minReplicaCount": 3})).await?;

    for busy in [&[0, 1][..], &[1, 2], &[0], &[]] {
        grid.set_nodes(pool.nodes(busy));
        pool.wait_for_marks(busy).await;
    }
    Ok(())
}

#[tokio::test]
async fn only_a_change_is_written() -> Result<()> {
    let (ns, grid) = (Scene::new("steady").await?, ScriptedGrid::start()?);
    let pool = Pool::protected(&ns, &grid, 3, &[0, 1]).await?;
    ns.wait_for_condition("ScaledObject", pool.name, "HPAActive", "True").await?;
    let sandbox = shared_sandbox().await;
    ns.is_quiet(sandbox).await;

    let audit = sandbox.audit()?;
    grid.set_nodes(pool.nodes(&[0, 2]));
    pool.wait_for_marks(&[0, 2]).await;
    ns.is_quiet(sandbox).await;
    let writes = audit.writes_by(Upswell::USER, ns.name())?.into_iter();
    let mut written: Vec<_> = writes.filter(|w| w.resource == "pods").map(|w| w.name).collect();
    written.sort();
    assert_eq!(written, [pool.pod(1), pool.pod(2)]);
    Ok(())
}

#[tokio::test]
async fn a_mark_that_somebody_overwrites_is_set_again_and_their_value_is_kept() -> Result<()> {
    let (ns, grid) = (Scene::new("overwritten").await?, ScriptedGrid::start()?);
    let mut pool = Pool::protected(&ns, &grid, 2, &[0]).await?;
    ns.patch("pod", &pool.pod(0), json!({"metadata": {"annotations": {COST: "7"}}})).await?;
    pool.wait_for_marks(&[0]).await;

    pool.pods[0].metadata.annotations.get_or_insert_default().insert(COST.into(), "7".into());
    grid.set_nodes(pool.nodes(&[]));
    pool.wait_for_marks(&[]).await;
    Ok(())
}

#[tokio::test]
async fn marks_go_when_protection_is_switched_off_or_the_object_is_deleted() -> Result<()> {
    let (ns, grid) = (Scene::new("released").await?, ScriptedGrid::start()?);
    let pool = Pool::protected(&ns, &grid, 3, &[0, 2]).await?;
    let protect = |value| json!({"metadata": {"annotations": {"upswell.sh/protect-busy": value}}});
    pool.edit(protect("false")).await?;
    pool.wait_for_marks(&[]).await;
    pool.edit(protect("true")).await?;
    pool.wait_for_marks(&[0, 2]).await;

    ns.delete("ScaledObject", pool.name).await?;
    ns.wait_until_gone("ScaledObject", pool.name).await?;
    assert!(pool.marked().await?.is_empty(), "the object went before its marks");
    pool.wait_for_marks(&[]).await;
    Ok(())
}

#[tokio::test]
async fn a_paused_count_takes_idle_pods_first_and_then_the_marks_go() -> Result<()> {
    let (ns, grid) = (Scene::new("paused-marks").await?, ScriptedGrid::start()?);
    let pool = Pool::protected(&ns, &grid, 8, &[1, 4, 6]).await?;
    ns.annotate(pool.name, "autoscaling.keda.sh/paused-replicas", Some("3")).await?;
    pool.wait_until_only(&[1, 4, 6]).await?;
    pool.wait_for_marks(&[]).await;
    Ok(())
}

#[tokio::test]
async fn a_restored_count_takes_idle_pods_first_and_then_the_marks_go() -> Result<()> {
    let (ns, grid) = (Scene::new("restored-marks").await?, ScriptedGrid::start()?);
    let mut pool = Pool::start(&ns, "Deployment", "chrome", 3).await?;
    let spec = json!({"minReplicaCount": 8, "advanced": {"restoreToOriginalReplicaCount": true}});
    pool.autoscale(&grid, spec).await?;
    pool.pods = ns.wait_for_ready_pods("app=chrome", 8).await?;
    grid.set_nodes(pool.nodes(&[1, 4, 6]));
    pool.wait_for_marks(&[1, 4, 6]).await;

    ns.delete("ScaledObject", pool.name).await?;
    pool.wait_until_only(&[1, 4, 6]).await?;
    pool.wait_for_marks(&[]).await;
    Ok(())
}

#[tokio::test]
async fn marks_that_became_needless_while_upswell_was_down_go_when_it_is_back() -> Result<()> {
    let sandbox = own_sandbox().await?;
    let upswell = start_upswell(&sandbox, &[]).await?;
    let (ns, grid) = (sandbox.fresh_namespace("restart").await?, ScriptedGrid::start()?);
    let mut pools = Vec::new();
    for name in ["finished", "switched-off", "deleted", "stripped", "working"] {
        pools.push(Pool::start(&ns, "Deployment", name, 2).await?);
    }
    grid.set_nodes(pools.iter().flat_map(|pool| pool.nodes(&[1])).collect());
    for pool in &pools {
        pool.autoscale(&grid, json!({"minReplicaCount": 2})).await?;
        pool.wait_for_marks(&[1]).await;
    }
    let [finished, switched_off, deleted, stripped, working] = &pools[..] else { unreachable!() };

    upswell.kill();
    let others = pools[1..].iter().flat_map(|pool| pool.nodes(&[1]));
    grid.set_nodes(others.chain(finished.nodes(&[])).collect());
    let off = json!({"upswell.sh/protect-busy": "false"});
    switched_off.edit(json!({"metadata": {"annotations": off}})).await?;
    ns.delete("ScaledObject", deleted.name).await?;
    stripped.edit(json!({"metadata": {"finalizers": null}})).await?;
    ns.delete("ScaledObject", stripped.name).await?;
    ns.wait_until_gone("ScaledObject", stripped.name).await?;

    let audit = sandbox.audit()?;
    upswell.restart(&sandbox).await?;
    for pool in [finished, switched_off, deleted, stripped] {
        pool.wait_for_marks(&[]).await;
    }
    ns.wait_until_gone("ScaledObject", deleted.name).await?;
    working.wait_for_marks(&[1]).await;
    let writes = audit.writes_by(Upswell::USER, ns.name())?;
    assert!(writes.iter().all(|write| write.name != working.pod(1)), "{writes:?}");
    Ok(())
}

#[tokio::test]
async fn a_pod_with_a_time_beyond_our_types_keeps_no_marks_in_place() -> Result<()> {
    // The simulated nodes cannot read such a pod either.
    let sandbox = own_sandbox().await?;
    let ns = Scene::on(&sandbox, "far-future").await?;
    let names = ["odd", "plain"];
    for name in names {
        let metadata = json!({"name": name, "labels": {"upswell.sh/busy-for": "deleted"}});
        let spec = json!({"containers": [{"name": "main", "image": "none"}]});
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec});
        ns.apply_json(&pod).await?;
    }
    let managed = json!([{
        "manager": "other", "operation": "Update", "apiVersion": "v1", "time": "9999-12-31T23:59:59Z",
        "fieldsType": "FieldsV1", "fieldsV1": {"f:spec": {"f:restartPolicy": {}}},
    }]);
    let odd = ns.patch("pod", "odd", json!({"metadata": {"managedFields": managed}})).await?;
    assert!(serde_json::from_value::<Pod>(odd).is_err(), "the test needs an unreadable pod");

    let _upswell = start_upswell(&sandbox, &[]).await?;
    for name in names {
        eventually("the marks to go", async || {
            let labels = &ns.get("pod", name).await?["metadata"]["labels"];
            ensure!(labels.is_null(), "{name} has {labels}");
            Ok(())
        })
        .await;
    }
    Ok(())
}

#[tokio::test]
async fn marks_and_count_stay_through_an_outage() -> Result<()> {
    let (ns, grid) = (Scene::new("blind").await?, ScriptedGrid::start()?);
    let pool = Pool::protected(&ns, &grid, 3, &[1]).await?;
    grid.set_failure(Some("the session map is away"));
    ns.wait_for_condition("hpa", "keda-hpa-chrome", "ScalingActive", "False").await?;
    pool.edit(json!({"spec": {"minReplicaCount": 0}})).await?;
    let marks_stay = holds("the marks", A_WHILE, async || {
        let marked = pool.marked().await?;
        ensure!(marked == [1], "{marked:?}");
        Ok(())
    });
    tokio::join!(marks_stay, pool.keeps(&[0, 1, 2]));

    grid.set_nodes(pool.nodes(&[2]));
    grid.set_failure(None);
    pool.wait_until_only(&[2]).await
}
