//! Following the pods of one target, and keeping only the few fields that matter.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, Client, ResourceExt};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::marks::{self, PodMetadata};
use crate::controller::ObjectKey;
use crate::controller::calls::Failure;
use crate::controller::watch::{self, Change};
use crate::decide::{Marks, PodFacts, PodOwner, Protection};

/// The most pods of one target whose marks are written at once.
const WRITES_AT_ONCE: usize = 8;
/// Past this, a pass goes on without its writes, and the count holds until they show.
const WATCH_SHOWS_WITHIN: Duration = Duration::from_secs(1);
/// The ReplicaSet controller chooses pods from a cache, which may be this far behind our own.
const MARKS_ARRIVE_WITHIN: Duration = Duration::from_millis(200);

/// The pods of one target. The watch ends when this is dropped.
pub struct PodWatch {
    api: Api<PodMetadata>,
    object: String,
    selector: String,
    pods: Arc<Mutex<Pods>>,
    changed: Arc<Notify>,
    _task: AbortOnDropHandle<()>,
}

/// The pods at one moment, as `decide` and as scalers see them.
#[derive(Clone)]
pub struct Snapshot {
    pub facts: Arc<[PodFacts]>,
    pub addresses: Arc<[upswell_scaler::Pod]>,
}

#[derive(Default)]
struct Pods {
    by_name: BTreeMap<String, Known>,
    listed: bool,
    /// Marked pods that have finished, or that the selector no longer matches.
    strays: Vec<String>,
    snapshot: Option<Snapshot>,
    marks_changed: Option<Instant>,
}

struct Known {
    facts: PodFacts,
    address: upswell_scaler::Pod,
}

impl PodWatch {
    /// `wake` is notified when a field that matters changes.
    pub fn start(client: &Client, object: &ObjectKey, selector: &str, wake: Arc<Notify>) -> Self {
        let api = Api::namespaced(client.clone(), &object.namespace);
        let watched = Api::<Pod>::namespaced(client.clone(), &object.namespace);
        let pods = Arc::<Mutex<Pods>>::default();
        let (object, selector) = (object.name.clone(), selector.to_owned());
        let changed = Arc::<Notify>::default();
        let task = tokio::spawn({
            let changed = changed.clone();
            let (pods, object, selector) = (pods.clone(), object.clone(), selector.clone());
            async move {
                let apply = |change| {
                    let mut pods = pods.lock();
                    if pods.apply(change, &object) {
                        pods.snapshot = None;
                        changed.notify_one();
                        wake.notify_one();
                    }
                };
                watch::follow(watched, Some(&selector), apply).await;
            }
        });
        Self { api, object, selector, pods, changed, _task: AbortOnDropHandle::new(task) }
    }

    pub fn selector(&self) -> &str {
        &self.selector
    }

    /// The pods now, or `None` until they have been listed.
    pub fn snapshot(&self) -> Option<Snapshot> {
        let pods = &mut *self.pods.lock();
        let known = pods.by_name.values();
        let take = || Snapshot {
            facts: known.clone().map(|pod| pod.facts.clone()).collect(),
            addresses: known.clone().map(|pod| pod.address.clone()).collect(),
        };
        pods.listed.then(|| pods.snapshot.get_or_insert_with(take).clone())
    }

    /// Whether [`Self::write_marks`] has anything to do.
    pub fn needs_writes(&self, protection: &Protection) -> bool {
        !(protection.mark.is_empty()
            && protection.unmark.is_empty()
            && self.pods.lock().strays.is_empty())
    }

    /// Marks and unmarks pods, and waits for the watch to show it. One that fails does not stop the
    /// others.
    pub async fn write_marks(&self, protection: &Protection) -> Result<(), Failure> {
        let strays = self.pods.lock().strays.clone();
        let marks = protection.mark.iter().map(|name| (name.clone(), true));
        let unmarks = protection.unmark.iter().cloned().chain(strays).map(|name| (name, false));
        let wanted: Vec<_> = marks.chain(unmarks).collect();
        let writes = stream::iter(wanted.clone()).map(|(name, busy)| async move {
            marks::write(&self.api, &name, &self.object, busy).await?;
            self.pods.lock().strays.retain(|stray| *stray != name);
            Ok::<_, Failure>(())
        });
        writes
            .buffer_unordered(WRITES_AT_ONCE)
            .fold(Ok(()), |all, one| async { all.and(one) })
            .await?;

        // Decisions go by the watch alone. While it lags, so may the ReplicaSet controller's.
        let shown = async {
            while !wanted.iter().all(|(name, busy)| self.pods.lock().shows(name, *busy)) {
                self.changed.notified().await;
            }
        };
        let _ = tokio::time::timeout(WATCH_SHOWS_WITHIN, shown).await;
        Ok(())
    }

    /// Waits until the marks as last seen can choose the pods that a lower count takes.
    pub async fn let_marks_arrive(&self) {
        let changed = self.pods.lock().marks_changed;
        if let Some(changed) = changed {
            tokio::time::sleep_until(changed + MARKS_ARRIVE_WITHIN).await;
        }
    }
}

impl Pods {
    fn shows(&self, name: &str, busy: bool) -> bool {
        let wanted = if busy { Marks::Stored } else { Marks::Absent };
        self.by_name.get(name).is_none_or(|pod| pod.facts.marks == wanted)
    }

    /// Whether anything that matters changed.
    fn apply(&mut self, change: Change<Pod>, object: &str) -> bool {
        match change {
            Change::Applied(pod) if has_finished(&pod) => self.remove(&pod, object),
            Change::Applied(pod) => {
                let new = Known::of(&pod, object);
                let old = self.by_name.get(&new.facts.name);
                if old.is_some_and(|old| old.facts.marks != new.facts.marks) {
                    self.marks_changed = Some(Instant::now());
                }
                let changed =
                    old.is_none_or(|old| old.facts != new.facts || old.address != new.address);
                self.by_name.insert(pod.name_any(), new);
                changed
            }
            Change::Deleted(pod) => self.remove(&pod, object),
            Change::Listed(present) => {
                let absent = self.by_name.extract_if(.., |name, pod| {
                    !present.contains(&ObjectKey::new(&pod.address.namespace, name))
                });
                self.strays.extend(
                    absent.filter(|(_, pod)| pod.facts.marks.are_ours()).map(|(name, _)| name),
                );
                self.listed = true;
                true
            }
            // The list that we have would go stale unnoticed.
            Change::Refused => std::mem::take(&mut self.listed),
        }
    }

    fn remove(&mut self, pod: &Pod, object: &str) -> bool {
        let name = pod.name_any();
        let lives_on = pod.metadata.deletion_timestamp.is_none();
        if lives_on
            && marks::state(&pod.metadata, object).are_ours()
            && !self.strays.contains(&name)
        {
            self.strays.push(name.clone());
        }
        self.by_name.remove(&name).is_some() || !self.strays.is_empty()
    }
}

fn has_finished(pod: &Pod) -> bool {
    matches!(
        pod.status.as_ref().and_then(|status| status.phase.as_deref()),
        Some("Succeeded" | "Failed")
    )
}

impl Known {
    fn of(pod: &Pod, object: &str) -> Self {
        let (name, status) = (pod.name_any(), pod.status.as_ref());
        let terminating = pod.metadata.deletion_timestamp.is_some();
        let mut conditions =
            status.into_iter().flat_map(|status| status.conditions.iter().flatten());
        let ready =
            conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True");
        let ips = status.into_iter().flat_map(|status| {
            status.pod_ips.iter().flatten().map(|entry| &entry.ip).chain(&status.pod_ip)
        });
        let mut ips: Vec<_> = ips.filter_map(|ip| ip.parse().ok()).collect();
        ips.sort();
        ips.dedup();
        Self {
            facts: PodFacts {
                name: name.clone(),
                ready,
                terminating,
                owner: owner(pod),
                marks: marks::state(&pod.metadata, object),
            },
            address: upswell_scaler::Pod {
                name,
                namespace: pod.namespace().unwrap_or_default(),
                hostname: pod.spec.as_ref().and_then(|spec| spec.hostname.clone()),
                ips,
                terminating,
            },
        }
    }
}

fn owner(pod: &Pod) -> PodOwner {
    let controller = pod.owner_references().iter().find(|owner| owner.controller == Some(true));
    let ordinal = || pod.metadata.name.as_ref()?.rsplit_once('-')?.1.parse().ok();
    match controller.map(|owner| (owner.kind.as_str(), &owner.name)) {
        Some(("ReplicaSet" | "ReplicationController", name)) => PodOwner::ReplicaSet(name.clone()),
        Some(("StatefulSet", _)) => {
            ordinal().map_or(PodOwner::Other, |ordinal| PodOwner::StatefulSet { ordinal })
        }
        _ => PodOwner::Other,
    }
}
