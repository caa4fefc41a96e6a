//! The triggers of one object: built from current credentials, polled, and read.

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, SystemTime};

use futures::FutureExt;
use tokio::sync::Notify;
use upswell_scaler::{Built, Metric, MetricType, Pod, ResourceMetric};

use super::calls::{Chore, fingerprint};
use super::{Context, ObjectKey, ObjectKind};
use crate::clock;
use crate::decide::{Observation, TriggerFacts};
use crate::plan::credentials::{CredentialError, Credentials, LazyPodSpec, Resolver};
use crate::plan::{ExternalMetric, Owner, Problem, TriggerPlan};
use crate::readings::{Feed, Subscriber, Subscription};
use crate::resources::Trigger;

/// Credentials are read again after this long and up to half as long again, so that with the
/// store's own memory a changed Secret takes effect within a minute.
const CREDENTIALS_LAST: Duration = Duration::from_secs(30);
/// A broken trigger is tried again after this long.
const BROKEN_LASTS: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct Triggers {
    slots: Vec<Slot>,
    /// When to build them again.
    pub chore: Chore,
}

struct Slot {
    plan: TriggerPlan,
    /// Digests of what it was built from.
    spec: u64,
    credentials: u64,
    tried: SystemTime,
    /// Kept from its last working build while it is broken.
    metrics: Vec<ExternalMetric>,
    names_busy_pods: bool,
    subscription: Option<(Option<Duration>, Subscription)>,
}

/// What an object's triggers are built from.
pub(super) struct Sources<'a> {
    pub specs: &'a [Trigger],
    pub owner: Owner<'a>,
    pub pod: LazyPodSpec<'a>,
    pub container: Option<&'a String>,
    /// The object may have marked pods, so a trigger that cannot be built may be one that names them.
    pub may_have_marks: bool,
}

impl Triggers {
    /// Builds each trigger whose spec or credentials have changed.
    pub async fn build(&mut self, context: &Context, sources: Sources<'_>) {
        let Sources { specs, owner, pod, container, may_have_marks } = sources;
        let pod = async { context.gates.credentials.run(|| pod.map(Ok)).await? }.boxed().shared();
        let resolver = Resolver {
            store: &context.store,
            catalog: owner.catalog,
            namespace: owner.namespace,
            cluster_namespace: context.cluster_namespace(),
            pod,
            container,
        };
        self.chore.rest();
        self.slots.truncate(specs.len());
        self.slots.reserve_exact(specs.len() - self.slots.len());
        for (index, spec) in specs.iter().enumerate() {
            let credentials = match Resolver::is_needed(spec) {
                false => Ok(Credentials::default()),
                true => {
                    self.chore.ask_within(CREDENTIALS_LAST.mul_f64(1.0 + fastrand::f64() / 2.0));
                    Box::pin(resolver.resolve(spec)).await
                }
            };
            let unavailable = matches!(credentials, Err(CredentialError::Unavailable(_)));
            self.rebuild(index, spec, owner, credentials, may_have_marks);
            if unavailable || self.slots[index].plan.built.is_none() {
                self.chore.ask_within(BROKEN_LASTS.mul_f64(1.0 + fastrand::f64()));
            }
        }
    }

    fn rebuild(
        &mut self,
        index: usize,
        spec: &Trigger,
        owner: Owner,
        credentials: Result<Credentials, CredentialError>,
        may_have_marks: bool,
    ) {
        static KEYED: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        let spec_digest = fingerprint(&(spec, owner.under_formula));
        let credentials_digest = KEYED.hash_one(credentials.as_ref().map_err(ToString::to_string));
        if let Some(slot) = self.slots.get_mut(index).filter(|slot| slot.spec == spec_digest) {
            slot.tried = clock::now();
            let unavailable = matches!(credentials, Err(CredentialError::Unavailable(_)));
            if slot.credentials == credentials_digest || (unavailable && slot.plan.built.is_some())
            {
                return;
            }
        }

        let plan = match credentials {
            Ok(credentials) => TriggerPlan::new(index, spec, owner, Some(credentials)),
            Err(error) => TriggerPlan::without_credentials(index, spec, &error.to_string()),
        };
        let before = self.slots.get_mut(index);
        let names_busy_pods = match &plan.built {
            Some(_) => plan.instance().is_some_and(|instance| instance.names_busy_pods),
            None => before.as_ref().map_or(may_have_marks, |slot| slot.names_busy_pods),
        };
        let metrics = plan.metrics(None).or_else(|| Some(before.as_ref()?.metrics.clone()));
        let slot = Slot {
            plan,
            spec: spec_digest,
            credentials: credentials_digest,
            tried: clock::now(),
            metrics: metrics.unwrap_or_default(),
            names_busy_pods,
            subscription: None,
        };
        match before {
            Some(before) => *before = slot,
            None => self.slots.push(slot),
        }
    }

    /// Keeps every working trigger polled.
    pub fn poll(
        &mut self,
        context: &Context,
        kind: ObjectKind,
        key: &ObjectKey,
        interval: Option<Duration>,
        wake: &Arc<Notify>,
    ) {
        for slot in &mut self.slots {
            let Some(instance) = slot.plan.instance() else { continue };
            if slot.subscription.as_ref().is_none_or(|(current, _)| *current != interval) {
                slot.subscription = None;
                let id = format!("{kind}/{}/{}", key.name, slot.plan.index);
                let subscriber =
                    Subscriber { namespace: &key.namespace, id, interval, wake: wake.clone() };
                slot.subscription =
                    Some((interval, context.readings.subscribe(instance.clone(), subscriber)));
            }
        }
    }

    pub fn stop_polling(&mut self) {
        self.slots.iter_mut().for_each(|slot| slot.subscription = None);
    }

    /// The latest reading of each trigger. `served` are the metrics that the object's HPA asks for,
    /// which stand for those of a trigger that cannot tell its own.
    pub fn observe(
        &mut self,
        pods: Option<&Arc<[Pod]>>,
        served: &[ExternalMetric],
    ) -> Vec<TriggerFacts> {
        self.slots.iter_mut().map(|slot| slot.observe(pods, served)).collect()
    }

    pub fn feeds(&self) -> Vec<Option<Arc<Feed>>> {
        let feed =
            |slot: &Slot| slot.subscription.as_ref().map(|(_, polled)| polled.feed().clone());
        self.slots.iter().map(feed).collect()
    }

    pub fn resource_metrics(&self) -> impl Iterator<Item = &ResourceMetric> {
        self.slots.iter().filter_map(|slot| match &slot.plan.built {
            Some(Built::Resource(metric)) => Some(metric),
            _ => None,
        })
    }

    pub fn name_busy_pods(&self) -> bool {
        self.slots.iter().any(|slot| slot.names_busy_pods)
    }

    pub fn have_whole_value_target(&self) -> bool {
        self.slots.iter().any(|slot| slot.plan.metric_type == MetricType::Value)
    }

    pub fn are_all_broken(&self) -> bool {
        self.slots.iter().all(|slot| slot.plan.built.is_none())
    }

    pub fn problems(&self) -> impl Iterator<Item = &Problem> {
        self.slots.iter().flat_map(|slot| &slot.plan.problems)
    }
}

impl Slot {
    fn observe(&mut self, pods: Option<&Arc<[Pod]>>, served: &[ExternalMetric]) -> TriggerFacts {
        let timed = self.subscription.as_ref().and_then(|(_, polled)| polled.read(pods));
        let observation = match (&self.plan.built, timed) {
            (None, _) => {
                Observation::Broken { cause: Problem::join(&self.plan.problems), at: self.tried }
            }
            (Some(Built::Resource(_)), _) => Observation::Resource,
            (Some(Built::Polled(_)), None) => Observation::Pending,
            (Some(Built::Polled(instance)), Some(timed)) => {
                let mut outcome = timed.outcome.map_err(|error| error.to_string());
                if let (Metric::Reported, Ok(reading)) = (&instance.metric, &outcome) {
                    match self.plan.metrics(Some(reading)) {
                        Some(metrics) => self.metrics = metrics,
                        None => {
                            outcome =
                                Err("the source gave no metric with a target of 0.001 or more"
                                    .into())
                        }
                    }
                }
                Observation::Fetched { outcome, at: timed.at, took: timed.took }
            }
        };
        if self.metrics.is_empty() && observation != Observation::Resource {
            let prefix = self.plan.prefix();
            self.metrics =
                served.iter().filter(|metric| metric.name.starts_with(&prefix)).cloned().collect();
            if self.metrics.is_empty() {
                self.metrics = vec![self.plan.stand_in_metric()];
            }
        }
        TriggerFacts {
            label: self.plan.label.clone(),
            metrics: self.metrics.clone(),
            cached: self.plan.cached,
            names_busy_pods: self.names_busy_pods,
            observation,
        }
    }
}
