//! Five pools on one Grid go from ten pods to three, and all 15 sessions keep their pods.

use anyhow::{Result, ensure};
use futures::future::{join_all, try_join_all};
use serde_json::{Value, json};
use upswell_sandbox::{Namespace, PodState, ScriptedGrid};
use upswell_testkit::eventually;

use super::pool::{Pool, scale_down};
use crate::support::{Scene, own_sandbox, start_upswell};

const BROWSERS: [&str; 5] = ["chrome", "chromium", "edge", "firefox", "safari"];
const ALL: [usize; 10] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9];
const BUSY: [usize; 3] = [1, 4, 6];

struct Farm<'a> {
    grid: ScriptedGrid,
    pools: Vec<Pool<'a>>,
}

impl<'a> Farm<'a> {
    async fn start(ns: &'a Namespace, kind: &'static str) -> Result<Self> {
        let pools = try_join_all(BROWSERS.map(|name| Pool::start(ns, kind, name, 10))).await?;
        Ok(Self { grid: ScriptedGrid::start()?, pools })
    }

    fn set_busy(&self, busy: &[usize]) {
        self.grid.set_nodes(self.pools.iter().flat_map(|pool| pool.nodes(busy)).collect());
    }

    async fn autoscale(&self, spec: Value) -> Result<()> {
        let applied = self.pools.iter().map(|pool| pool.autoscale(&self.grid, spec.clone()));
        try_join_all(applied).await.map(drop)
    }

    async fn wait_until_only(&self, kept: &[usize]) -> Result<()> {
        try_join_all(self.pools.iter().map(|pool| pool.wait_until_only(kept))).await.map(drop)
    }

    async fn keeps(&self, kept: &[usize]) {
        join_all(self.pools.iter().map(|pool| pool.keeps(kept))).await;
    }
}

#[tokio::test]
async fn deployments_lose_only_their_idle_pods() -> Result<()> {
    let ns = Scene::new("idle-first").await?;
    let farm = Farm::start(&ns, "Deployment").await?;
    // No pod has a mark yet, so the HPA's very first answer must wait for them.
    farm.set_busy(&BUSY);
    farm.autoscale(json!({})).await?;
    farm.wait_until_only(&BUSY).await?;
    farm.keeps(&BUSY).await;

    farm.set_busy(&[]);
    farm.wait_until_only(&[]).await
}

#[tokio::test]
async fn a_formula_that_asks_for_fewer_pods_takes_no_busy_one() -> Result<()> {
    let (ns, grid) = (Scene::new("formula-floor").await?, ScriptedGrid::start()?);
    let pool = Pool::start(&ns, "Deployment", "chrome", 10).await?;
    grid.set_nodes(pool.nodes(&BUSY));
    let metadata = json!({"url": grid.url(), "browserName": pool.name});
    let trigger = json!({"type": "selenium-grid", "name": "sessions", "metadata": metadata});
    let modifiers = json!({"formula": "sessions / 3", "target": "1"});
    pool.autoscale_on(trigger, json!({"advanced": {"scalingModifiers": modifiers}})).await?;
    pool.wait_until_only(&BUSY).await?;
    pool.keeps(&BUSY).await;

    grid.set_nodes(pool.nodes(&[]));
    pool.wait_until_only(&[]).await
}

#[tokio::test]
async fn stateful_sets_shrink_only_down_to_their_highest_busy_ordinal() -> Result<()> {
    let ns = Scene::new("ordinals").await?;
    let farm = Farm::start(&ns, "StatefulSet").await?;
    farm.set_busy(&BUSY);
    farm.autoscale(json!({})).await?;
    farm.wait_until_only(&ALL[..7]).await?;
    for pool in &farm.pools {
        pool.wait_for_reason("CountHeld", &format!("pod {}-6 is busy", pool.name)).await;
    }
    farm.keeps(&ALL[..7]).await;

    farm.set_busy(&[0, 1, 2]);
    farm.wait_until_only(&[0, 1, 2]).await?;
    farm.pools[0].wait_for_reason("BusyPodsMarked", "").await;
    Ok(())
}

#[tokio::test]
async fn a_busy_pod_that_is_not_ready_holds_the_count() -> Result<()> {
    let ns = Scene::new("unready").await?;
    let farm = Farm::start(&ns, "Deployment").await?;
    let set_state = async |state| {
        for pool in &farm.pools {
            ns.set_pod_state(&pool.pod(BUSY[0]), state).await?;
        }
        anyhow::Ok(())
    };
    set_state(PodState::Unready).await?;
    farm.set_busy(&BUSY);
    farm.autoscale(json!({})).await?;
    for pool in &farm.pools {
        pool.wait_for_reason("CountHeld", &format!("{} is not Ready", pool.pod(BUSY[0]))).await;
    }
    farm.keeps(&ALL).await;

    set_state(PodState::Ready).await?;
    farm.wait_until_only(&BUSY).await
}

#[tokio::test]
async fn a_crash_in_the_middle_loses_no_session() -> Result<()> {
    let sandbox = own_sandbox().await?;
    let upswell = start_upswell(&sandbox, &[]).await?;
    let ns = sandbox.fresh_namespace("crash").await?;
    let farm = Farm::start(&ns, "Deployment").await?;
    farm.set_busy(&BUSY);
    // One step, down to six, and then no other until this is lifted.
    let step = json!([{"type": "Pods", "value": 4, "periodSeconds": 1800}]);
    let one_step = scale_down(json!({"stabilizationWindowSeconds": 0, "policies": step}));
    farm.autoscale(json!({"advanced": one_step})).await?;
    for pool in &farm.pools {
        ns.wait_for_ready_pods(&format!("app={}", pool.name), 6).await?;
    }
    upswell.kill();

    // While it is down, the work moves to the pods that have no marks.
    let (mut nodes, mut moved) = (Vec::new(), Vec::new());
    for pool in &farm.pools {
        let mut others = pool.survivors().await?;
        others.retain(|index| !BUSY.contains(index));
        assert_eq!(others.len(), 3, "{} has lost a busy pod", pool.name);
        nodes.extend(pool.nodes(&others));
        moved.push(others);
        eventually("the HPA to miss its metric", async || {
            let hpa = format!("keda-hpa-{}", pool.name);
            let scaling = ns.condition("hpa", &hpa, "ScalingActive").await?;
            ensure!(scaling.reason == "FailedGetExternalMetric", "{scaling:?}");
            Ok(())
        })
        .await;
        pool.edit(json!({"spec": {"advanced": scale_down(json!({"policies": null}))}})).await?;
    }
    farm.grid.set_nodes(nodes);

    upswell.restart(&sandbox).await?;
    for (pool, busy) in farm.pools.iter().zip(&moved) {
        pool.wait_until_only(busy).await?;
    }
    Ok(())
}
