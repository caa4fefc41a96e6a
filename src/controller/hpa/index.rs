//! The HPAs that exist, each cut down to what workers ask of it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::SystemTime;

use k8s_openapi::api::autoscaling::v2::{HorizontalPodAutoscaler, MetricSpec};
use kube::{Client, ResourceExt};
use parking_lot::Mutex;
use tokio::sync::Notify;
use upswell_scaler::{quantity, text::printable};

use super::Meaning;
use crate::controller::watch::{self, Change, ObjectKey, Scope, Version};
use crate::plan::{ExternalMetric, Target, annotations, to_milli};
use crate::resources::Condition;

/// What workers ask of an HPA.
#[derive(Debug, PartialEq, Eq)]
pub struct HpaView {
    pub name: String,
    pub uid: String,
    pub created: Option<SystemTime>,
    /// The name and uid of the ScaledObject that controls it.
    pub owner: Option<(String, String)>,
    /// Its author has said that it may share its target.
    pub may_share: bool,
    pub max: i32,
    pub metrics: Vec<ExternalMetric>,
    pub meaning: Meaning,
    pub desired: i32,
    /// When it last changed its target's count.
    pub scaled_at: Option<SystemTime>,
    /// Its `ScalingActive` condition.
    pub scaling: Option<Condition>,
    target: Target,
}

impl HpaView {
    pub fn of(hpa: &HorizontalPodAutoscaler) -> Option<Self> {
        let spec = hpa.spec.as_ref()?;
        let owner = hpa.owner_references().iter().find(|owner| {
            owner.controller == Some(true)
                && owner.kind == "ScaledObject"
                && owner.api_version.starts_with("keda.sh/")
        });
        let conditions = hpa.status.iter().flat_map(|status| status.conditions.iter().flatten());
        let scaling = conditions.into_iter().find(|condition| condition.type_ == "ScalingActive");
        Some(Self {
            name: hpa.name_any(),
            uid: hpa.uid()?,
            created: hpa.creation_timestamp().map(|time| time.0.into()),
            owner: owner.map(|owner| (owner.name.clone(), owner.uid.clone())),
            may_share: annotations::text(&hpa.metadata, annotations::HPA_OWNERSHIP)
                == Some("false"),
            max: spec.max_replicas,
            metrics: spec.metrics.iter().flatten().filter_map(external_metric).collect(),
            meaning: Meaning::of(hpa),
            desired: hpa.status.as_ref().map_or(0, |status| status.desired_replicas),
            scaled_at: hpa.status.as_ref().and_then(|s| Some(s.last_scale_time.as_ref()?.0.into())),
            scaling: scaling.map(|condition| Condition {
                type_: String::new(),
                status: condition.status.clone(),
                reason: condition.reason.clone().unwrap_or_default(),
                // When all is well the message names the leading metric, which is no news.
                message: match condition.status.as_str() {
                    "True" => String::new(),
                    _ => printable(condition.message.as_deref().unwrap_or_default(), 600),
                },
            }),
            target: Target {
                api_version: spec.scale_target_ref.api_version.clone().unwrap_or_default(),
                kind: spec.scale_target_ref.kind.clone(),
                name: spec.scale_target_ref.name.clone(),
            },
        })
    }

    pub fn is_owned_by(&self, uid: Option<&str>) -> bool {
        self.owner.as_ref().is_some_and(|(_, owner)| Some(owner.as_str()) == uid)
    }

    pub fn scales(&self, target: &Target) -> bool {
        self.target.is_same(target)
    }
}

fn external_metric(metric: &MetricSpec) -> Option<ExternalMetric> {
    let source = metric.external.as_ref()?;
    let per_replica = source.target.average_value.is_some();
    let target = source.target.average_value.as_ref().or(source.target.value.as_ref())?;
    let target = to_milli(quantity::parse(&target.0)?).max(1);
    Some(ExternalMetric { name: source.metric.name.clone(), target, per_replica, exact: false })
}

/// Every HPA in the watched namespaces.
#[derive(Default)]
pub struct HpaIndex(Mutex<Tables>);

#[derive(Default)]
struct Tables {
    by_name: HashMap<ObjectKey, (Version, Arc<HpaView>)>,
    by_target_name: HashMap<ObjectKey, Vec<Arc<HpaView>>>,
}

impl HpaIndex {
    /// Keeps the index current, and calls `wake` with the owner of each HPA that changes.
    pub async fn follow(
        &self,
        client: &Client,
        scope: &Scope,
        listed: &Notify,
        wake: impl Fn(&ObjectKey),
    ) {
        let wake_owner = |namespace: &str, view: Arc<HpaView>| {
            view.owner.iter().for_each(|(name, _)| wake(&ObjectKey::new(namespace, name)));
        };
        watch::follow(scope.api::<HorizontalPodAutoscaler>(client), None, |change| match change {
            Change::Applied(hpa) => {
                let key = ObjectKey::of(&hpa.metadata);
                let before = self.get(&key);
                self.record(&hpa);
                let after = self.get(&key);
                if before != after {
                    before
                        .into_iter()
                        .chain(after)
                        .for_each(|view| wake_owner(&key.namespace, view));
                }
            }
            Change::Deleted(hpa) => {
                let key = ObjectKey::of(&hpa.metadata);
                let removed = self.forget(&key, &hpa.uid().unwrap_or_default());
                removed.into_iter().for_each(|view| wake_owner(&key.namespace, view));
            }
            Change::Listed(present) => {
                let mut absent: Vec<_> = self.0.lock().by_name.keys().cloned().collect();
                absent.retain(|key| scope.covers(&key.namespace) && !present.contains(key));
                for key in absent {
                    let removed = self.0.lock().remove(&key);
                    removed.into_iter().for_each(|view| wake_owner(&key.namespace, view));
                }
                listed.notify_one();
            }
            Change::Refused => {}
        })
        .await;
    }

    pub fn get(&self, key: &ObjectKey) -> Option<Arc<HpaView>> {
        self.0.lock().by_name.get(key).map(|(_, view)| view.clone())
    }

    /// The HPAs that scale `target`.
    pub fn scaling(&self, namespace: &str, target: &Target) -> Vec<Arc<HpaView>> {
        let tables = self.0.lock();
        let named = tables.by_target_name.get(&ObjectKey::new(namespace, &target.name));
        named.into_iter().flatten().filter(|view| view.scales(target)).cloned().collect()
    }

    /// Takes in an HPA, from the watch or from the reply to a write, whichever comes first.
    pub fn record(&self, hpa: &HorizontalPodAutoscaler) {
        let Some(view) = HpaView::of(hpa).map(Arc::new) else { return };
        let (key, version) = (ObjectKey::of(&hpa.metadata), Version::of(&hpa.metadata));
        let mut tables = self.0.lock();
        if tables.by_name.get(&key).is_some_and(|(known, _)| version.is_before(*known)) {
            return;
        }
        tables.remove(&key);
        let target = ObjectKey::new(&key.namespace, &view.target.name);
        tables.by_target_name.entry(target).or_default().push(view.clone());
        tables.by_name.insert(key, (version, view));
    }

    /// Drops a deleted HPA, unless another has taken its name.
    pub fn forget(&self, key: &ObjectKey, uid: &str) -> Option<Arc<HpaView>> {
        let mut tables = self.0.lock();
        tables.by_name.get(key).filter(|(_, view)| view.uid == uid)?;
        tables.remove(key)
    }
}

impl Tables {
    fn remove(&mut self, key: &ObjectKey) -> Option<Arc<HpaView>> {
        let (_, view) = self.by_name.remove(key)?;
        let target = ObjectKey::new(&key.namespace, &view.target.name);
        let others = self.by_target_name.get_mut(&target)?;
        others.retain(|other| other.name != view.name);
        if others.is_empty() {
            self.by_target_name.remove(&target);
        }
        Some(view)
    }
}
