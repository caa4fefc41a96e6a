//! The real binary, while it is killed and while the API server fails.

mod chaos;
mod expiry;
mod handover;
mod proxy;
mod throttling;

use anyhow::{Result, ensure};
use upswell_sandbox::{AuditLog, Sandbox, Upswell};

use crate::availability::start_replica;
use crate::support::Scene;

const USERS: [&str; 2] = ["first", "second"];

/// Each replica has an account of its own, so that the audit log tells them apart.
async fn start_pair(sandbox: &Sandbox, scene: &Scene) -> Result<[Upswell; 2]> {
    let start = async |user| {
        let account = sandbox.user_with_role(user, "cluster-admin").await?;
        start_replica(sandbox, scene.name(), &account, &["--leader-elect"]).await
    };
    Ok(tokio::try_join!(start(USERS[0]), start(USERS[1]))?.into())
}

/// Checks that each write came from the replica that had last written the Lease.
fn only_the_leader_wrote(audit: &AuditLog) -> Result<()> {
    let mut writes = audit.writes()?;
    writes.retain(|write| USERS.contains(&write.user.as_str()) && write.resource != "secrets");
    writes.sort_by_key(|write| write.time);
    ensure!(writes.iter().any(|write| write.resource == "deployments/scale"), "nothing was scaled");
    let mut holder = None;
    for write in &writes {
        match write.resource.as_str() {
            "leases" if write.code < 300 => holder = Some(&write.user),
            "leases" => {}
            _ => ensure!(holder == Some(&write.user), "{holder:?} held the Lease at {write:?}"),
        }
    }
    Ok(())
}
