use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tokio::time::sleep;
use upswell_sandbox::{API_SERVICE, Answer, AuditLog};
use upswell_testkit::eventually;

use super::{only_the_leader_wrote, start_pair};
use crate::availability::{elected, wait_for_lead};
use crate::support::{Scene, own_sandbox};

const SEED: u64 = 1;

/// Ten objects whose source changes at a random moment.
struct Group {
    name: &'static str,
    before: u64,
    /// What the source then gives. With none, it fails.
    demand: Option<f64>,
    after: u64,
    cooldown: u32,
}

const GROUPS: [Group; 5] = [
    Group { name: "waking", before: 0, demand: Some(2.0), after: 2, cooldown: 2 },
    Group { name: "rising", before: 1, demand: Some(3.0), after: 3, cooldown: 2 },
    Group { name: "falling", before: 3, demand: Some(2.0), after: 2, cooldown: 2 },
    Group { name: "failing", before: 2, demand: None, after: 2, cooldown: 2 },
    Group { name: "cooling", before: 1, demand: Some(0.0), after: 1, cooldown: 3600 },
];

fn objects() -> impl Iterator<Item = (String, &'static Group)> {
    GROUPS.iter().flat_map(|group| (0..10).map(move |n| (format!("{}-{n}", group.name), group)))
}

#[derive(Clone, Copy, Debug)]
enum Fault {
    KillLeader,
    KillFollower,
    KillBoth,
    /// For longer than the Lease lasts.
    Outage,
}

#[tokio::test]
async fn fifty_objects_come_through_kills_and_an_outage() -> Result<()> {
    let sandbox = own_sandbox().await?;
    let (scene, audit) = (Scene::on(&sandbox, "chaos").await?, sandbox.audit()?);
    let pair = start_pair(&sandbox, &scene).await?;
    sandbox.register_api_service(API_SERVICE, pair[0].api_port()).await?;

    let mut random = fastrand::Rng::with_seed(SEED);
    for (name, group) in objects() {
        scene.prometheus.set(&name, group.before as f64);
        let spec = json!({"spec": {"cooldownPeriod": group.cooldown}});
        scene.deploy(&name, group.before.try_into()?, spec).await?;
    }
    let hpas = eventually("every HPA", async || {
        let hpas = by_name(&scene, "hpa", "/metadata/uid").await?;
        ensure!(hpas.len() == 50, "{}", hpas.len());
        for (name, _) in objects().filter(|(_, group)| group.before > 0) {
            ensure!(scene.condition("ScaledObject", &name, "Active").await?.is_true(), "{name}");
        }
        Ok(hpas)
    })
    .await;

    let mut changes: Vec<_> = objects().collect();
    let mut faults = [Fault::KillLeader, Fault::KillFollower, Fault::KillBoth, Fault::Outage];
    random.shuffle(&mut changes);
    random.shuffle(&mut faults);
    for (fault, batch) in faults.into_iter().zip(changes.chunks(13)) {
        let leader = elected(&pair).await;
        // The fault falls while upswell and the HPA are acting on these.
        for (name, group) in batch {
            let answer = group.demand.map_or(Answer::Failure("down".into()), Answer::Value);
            scene.prometheus.set(name, answer);
            sleep(Duration::from_millis(random.u64(..400))).await;
        }
        println!("{fault:?}");
        match fault {
            Fault::KillLeader => pair[leader].restart(&sandbox).await?,
            Fault::KillFollower => pair[1 - leader].restart(&sandbox).await?,
            Fault::KillBoth => {
                tokio::try_join!(pair[0].restart(&sandbox), pair[1].restart(&sandbox))?;
            }
            Fault::Outage => {
                let start = Instant::now();
                sandbox.stop_api_server();
                wait_for_lead(&pair[leader], false).await;
                println!("the leader stopped {:.1?} into the outage", start.elapsed());
                assert!(start.elapsed() < Duration::from_secs(15), "it outlived its Lease");
                sandbox.restart_api_server().await?;
            }
        }
    }

    // Nothing is registered or restarted from here on. The last fall takes a working HPA.
    let mut counts: BTreeMap<_, _> =
        objects().map(|(name, group)| (name, json!(group.after))).collect();
    reach(&scene, &counts).await;
    scene.wait_for_ready_pods("app=rising-0", 3).await?;
    scene.prometheus.set("rising-0", 2.0);
    counts.insert("rising-0".into(), json!(2));
    reach(&scene, &counts).await;

    let falls = objects().filter(|(_, group)| group.after < group.before).map(|(name, _)| name);
    let falls: BTreeMap<_, _> = falls.chain(["rising-0".into()]).map(|name| (name, 1)).collect();
    eventually("the pods to go", async || {
        let lost = pods_lost(&audit)?;
        assert!(
            lost.iter().all(|(name, pods)| falls.get(name) == Some(pods)),
            "a count fell wrongly: {lost:?}"
        );
        ensure!(lost == falls, "{lost:?}");
        Ok(())
    })
    .await;
    // A dip too short to cost a pod still counts as two edits.
    let generations = by_name(&scene, "Deployment", "/metadata/generation").await?;
    for (name, group) in objects().filter(|(_, group)| group.after <= group.before) {
        assert_eq!(generations[&name], 1 + group.before - group.after, "{name}");
    }
    assert_eq!(by_name(&scene, "hpa", "/metadata/uid").await?, hpas);
    only_the_leader_wrote(&audit)
}

async fn by_name(scene: &Scene, kind: &str, field: &str) -> Result<BTreeMap<String, Value>> {
    let entry = |object: Value| {
        let name = object["metadata"]["name"].as_str().unwrap_or_default().to_owned();
        (name, object.pointer(field).cloned().unwrap_or_default())
    };
    Ok(scene.list(kind).await?.into_iter().map(entry).collect())
}

async fn reach(scene: &Scene, counts: &BTreeMap<String, Value>) {
    eventually("every count", async || {
        let mut wrong = by_name(scene, "Deployment", "/spec/replicas").await?;
        wrong.retain(|name, count| counts[name] != *count);
        ensure!(wrong.is_empty(), "{wrong:?}");
        Ok(())
    })
    .await;
}

/// How many pods of each Deployment were deleted. Unlike a watch, the log has no gap in an outage.
fn pods_lost(audit: &AuditLog) -> Result<BTreeMap<String, usize>> {
    let deletions = audit
        .writes()?
        .into_iter()
        .filter(|write| write.verb == "delete" && write.resource == "pods");
    let mut lost = BTreeMap::new();
    for pod in deletions.map(|write| write.name).collect::<BTreeSet<_>>() {
        let deployment = pod.rsplitn(3, '-').last().unwrap_or_default();
        *lost.entry(deployment.to_owned()).or_default() += 1;
    }
    Ok(lost)
}
