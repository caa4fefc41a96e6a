use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde_json::json;
use upswell_testkit::holds;

use super::{Installation, leads, wait_for_lead};
use crate::shared_sandbox;
use crate::support::keda_lease;

#[tokio::test]
async fn a_leader_survives_its_leases_deletion_and_yields_to_another_holder() -> Result<()> {
    let installation = Installation::new(shared_sandbox().await, "edited").await?;
    let namespace = &installation.namespace;
    let [leader, _follower] = installation.start_pair(&[]).await?;
    let holder = namespace.get("Lease", "upswell").await?["spec"]["holderIdentity"].take();

    namespace.delete("Lease", "upswell").await?;
    let lease = namespace.wait_for_object("Lease", "upswell").await?;
    assert_eq!(lease["spec"]["holderIdentity"], holder);
    assert!(leads(&leader));

    let theft = json!({"spec": {"holderIdentity": "another", "leaseDurationSeconds": 300}});
    namespace.patch("Lease", "upswell", theft).await?;
    wait_for_lead(&leader, false).await;
    leader.terminate().await?;
    assert_eq!(namespace.get("Lease", "upswell").await?["spec"]["holderIdentity"], "another");
    Ok(())
}

#[tokio::test]
async fn nobody_acts_while_keda_holds_its_lease() -> Result<()> {
    let installation = Installation::new(shared_sandbox().await, "keda").await?;
    let namespace = &installation.namespace;
    let renew = async |time, seconds| namespace.apply_json(&keda_lease(time, seconds)).await;
    let args = ["--leader-elect", "--keda-namespace", namespace.name()];

    // A leftover: waiting out its 300 s would fail this test.
    renew(Timestamp::UNIX_EPOCH, 300).await?;
    let replica = installation.start(&args).await?;
    wait_for_lead(&replica, true).await;

    renew(Timestamp::now(), 300).await?;
    wait_for_lead(&replica, false).await;
    let late = installation.start(&args).await?;
    holds("no work", Duration::from_secs(3), async || {
        ensure!(!leads(&replica) && !leads(&late));
        Ok(())
    })
    .await;
    drop(late);

    renew(Timestamp::now(), 1).await?;
    wait_for_lead(&replica, true).await;
    Ok(())
}
