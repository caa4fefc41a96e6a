//! Taking off marks that nobody keeps up any more.

use std::collections::BTreeSet;
use std::time::Duration;

use kube::api::ListParams;
use kube::core::PartialObjectMeta;
use kube::{Api, Client, ResourceExt};

use super::marks::{self, BUSY_FOR, PodMetadata};
use crate::controller::calls::{Chore, Failure};
use crate::controller::watch::Scope;
use crate::controller::{Context, ObjectKey};
use crate::lookup;
use crate::resources::ScaledObject;

const SWEEP_EVERY: Duration = Duration::from_secs(3600);

/// Unmarks every pod that a ScaledObject marked, whatever its target is now.
pub async fn release_all(client: &Client, object: &ObjectKey) -> Result<(), Failure> {
    let api = Api::<PodMetadata>::namespaced(client.clone(), &object.namespace);
    let marked = ListParams::default().labels(&format!("{BUSY_FOR}={}", object.name));
    for name in lookup::collect(api.clone(), marked, |pod| pod.metadata.name).await? {
        marks::write(&api, &name, &object.name, false).await?;
    }
    Ok(())
}

/// Unmarks the pods of objects that lost their finalizer and were deleted while upswell was down.
pub async fn sweep_orphans(context: &Context, scope: &Scope) {
    let mut chore = Chore::default();
    loop {
        let swept = context.gates.marks.run(|| sweep(&context.client, scope)).await;
        // With protection switched off, the account may have no rights on pods.
        let refused = swept.as_ref().is_err_and(Failure::is_refusal);
        if chore.finish(if refused { Ok(()) } else { swept }).is_some() {
            chore.ask_within(SWEEP_EVERY);
        }
        crate::clock::sleep_until(chore.due()).await;
    }
}

async fn sweep(client: &Client, scope: &Scope) -> Result<(), Failure> {
    let owner =
        |pod: PodMetadata| Some(ObjectKey::new(&pod.namespace()?, pod.labels().get(BUSY_FOR)?));
    let owners = lookup::collect(scope.api(client), ListParams::default().labels(BUSY_FOR), owner);
    for owner in BTreeSet::from_iter(owners.await?).iter().filter(|owner| !owner.name.is_empty()) {
        let objects =
            Api::<PartialObjectMeta<ScaledObject>>::namespaced(client.clone(), &owner.namespace);
        if lookup::get(objects, &owner.name).await?.is_none() {
            release_all(client, owner).await?;
        }
    }
    Ok(())
}
