//! An API server that answers 429 from the moment that upswell starts.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use upswell_sandbox::{Account, Chart, Condition, Sandbox};
use upswell_testkit::{eventually, eventually_eq, holds};

use super::proxy::{Fault, Proxy};
use crate::support::{Scene, own_sandbox};

const OBJECTS: usize = 40;
/// Six HPAs, six statuses and an event.
const MOST_OPEN_WRITES: usize = 13;
const SECOND: Duration = Duration::from_secs(1);

#[tokio::test]
async fn it_backs_off_from_429s_and_catches_up_when_they_end() -> Result<()> {
    let sandbox = own_sandbox().await?;
    let account = Chart::default().account(&sandbox).await?;
    // Two watches can send the same list. Without Retry-After, each tries up to 8 times a second.
    tokio::try_join!(
        start_throttled(&sandbox, &account, Some(1), 2),
        start_throttled(&sandbox, &account, None, 16),
    )?;
    Ok(())
}

async fn start_throttled(
    sandbox: &Sandbox,
    account: &Account,
    retry_after: Option<u32>,
    most_tries_a_second: usize,
) -> Result<()> {
    let (scene, proxy) = (Scene::on(sandbox, "throttled").await?, Proxy::start(account)?);
    for number in 0..OBJECTS {
        let spec = json!({"triggers": [scene.trigger("idle")]});
        scene.deploy(&format!("web-{number}"), 0, json!({"spec": spec})).await?;
    }
    let backs_off = async |is_write: bool| {
        eventually("a second try", async || {
            let throttled = &proxy.traffic().throttled;
            let mut calls = throttled.iter().filter(|(call, _)| call.is_write == is_write);
            calls.find(|(_, tries)| tries.len() > 1).map(drop).context("none")
        })
        .await;
        holds("the back-off", 2 * SECOND, async || {
            for (call, tries) in &proxy.traffic().throttled {
                let mut runs = tries.windows(most_tries_a_second + 1);
                let is_calm = runs.all(|run| run[most_tries_a_second] - run[0] >= SECOND);
                ensure!(is_calm, "{} tries of {call:?}", tries.len());
            }
            Ok(())
        })
        .await;
    };

    proxy.set(Fault::Throttle { reads_too: true, retry_after });
    let _upswell = proxy.start_upswell(sandbox, scene.name()).await?;
    backs_off(false).await;
    proxy.set(Fault::Throttle { reads_too: false, retry_after });
    backs_off(true).await;

    proxy.set(Fault::None);
    eventually_eq("the Ready objects and the HPAs", [OBJECTS; 2], async || {
        let mut objects = scene.list("ScaledObject").await?;
        objects.retain(|object| Condition::of(object, "Ready").is_ok_and(|ready| ready.is_true()));
        Ok([objects.len(), scene.list("hpa").await?.len()])
    })
    .await;
    let most = proxy.traffic().most_open_writes;
    ensure!(most <= MOST_OPEN_WRITES, "{most} writes were open at once");
    Ok(())
}
