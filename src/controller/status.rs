//! When a status is written: on a change of substance, and otherwise rarely.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::Resource;

use super::calls::{Chore, LastWrite, fingerprint};
use super::conditions::{POD_TEMPLATE_VALID, find, overflow};
use super::events::Announcer;
use crate::clock;
use crate::decide::{Observation, TriggerFacts};
use crate::pod_settings::Finding;
use crate::resources::{Condition, Trigger, TriggerActivity};

/// The `lastActiveTime` of an object that stays active is renewed after this long, and up to as
/// long again. No cooldown depends on it: see [`State::resume`](crate::decide::State::resume).
const ACTIVE_TIME_LASTS: Duration = Duration::from_secs(600);
/// A message that changes while its reason does not is written this often at most.
const MESSAGE_SPACING: Duration = Duration::from_secs(10);
/// A new worker waits this long for its first readings, to save a write.
const FIRST_READINGS: Duration = Duration::from_secs(2);

pub struct StatusWriter {
    started: SystemTime,
    pub written: SystemTime,
    active_time_lasts: Duration,
    pub last_write: LastWrite,
    /// Digests of the pod settings findings that have had their event.
    announced: Vec<u64>,
    pub chore: Chore,
}

impl StatusWriter {
    pub fn new() -> Self {
        Self {
            started: clock::now(),
            written: SystemTime::UNIX_EPOCH,
            active_time_lasts: ACTIVE_TIME_LASTS.mul_f64(1.0 + fastrand::f64()),
            last_write: LastWrite::default(),
            announced: Vec::new(),
            chore: Chore::default(),
        }
    }

    /// Puts off the write of a worker that has only just started, and says whether it did.
    pub fn waits_for_readings(&mut self) -> bool {
        self.defer_until(self.started + FIRST_READINGS)
    }

    /// Puts off a write that comes soon after another, and says whether it did.
    pub fn waits_to_reword(&mut self) -> bool {
        self.defer_until(self.written + MESSAGE_SPACING)
    }

    fn defer_until(&mut self, time: SystemTime) -> bool {
        let wait = clock::between(clock::now(), time);
        if !wait.is_zero() && self.chore.may_try() {
            self.chore.rest();
            self.chore.ask_within(wait);
        }
        !wait.is_zero()
    }

    /// Whether `lastActiveTime` is worth a write. It is made exact when the activity has `ended`.
    pub fn active_time_is_due(
        &self,
        stored: Option<&Time>,
        last_active: Option<SystemTime>,
        ended: bool,
    ) -> bool {
        let lasts = if ended { Duration::ZERO } else { self.active_time_lasts };
        let stored = stored.map(|time| SystemTime::from(time.0));
        last_active.is_some_and(|last| stored.is_none_or(|stored| last > stored + lasts))
    }

    /// Sends one event for each new pod settings finding. One that the stored condition already
    /// gave, before a restart, is not new.
    pub fn announce_findings(
        &mut self,
        announcer: &mut Announcer,
        object: &impl Resource<DynamicType = ()>,
        findings: &[Finding],
        before: &[Condition],
    ) {
        let stored = find(before, POD_TEMPLATE_VALID).map_or("", |condition| &condition.message);
        // A message that was cut short can only vouch for the rest by their number.
        let resumed = self.announced.is_empty()
            && overflow(findings).is_some_and(|note| stored.contains(&note));
        let digests: Vec<_> =
            findings.iter().map(|finding| fingerprint(&finding.message)).collect();
        for (finding, digest) in findings.iter().zip(&digests) {
            if !(resumed || self.announced.contains(digest) || stored.contains(&finding.message)) {
                announcer.warning(object, finding.code.reason(), &finding.to_string());
            }
        }
        self.announced = digests;
    }
}

/// `triggersTypes`.
pub fn trigger_types(triggers: &[Trigger]) -> Option<String> {
    distinct(triggers.iter().map(|trigger| &trigger.type_))
}

/// `authenticationsTypes`, which holds names.
pub fn authentication_names(triggers: &[Trigger]) -> Option<String> {
    distinct(triggers.iter().filter_map(|trigger| Some(&trigger.authentication_ref.as_ref()?.name)))
}

/// The name of each metric and, once its trigger has been read, whether that is active.
pub fn activities(triggers: &[TriggerFacts]) -> impl Iterator<Item = (&String, Option<bool>)> {
    triggers.iter().flat_map(|TriggerFacts { metrics, observation, .. }| {
        let active = (*observation != Observation::Pending)
            .then(|| observation.reading().is_some_and(|reading| reading.active));
        metrics.iter().map(move |metric| (&metric.name, active))
    })
}

/// `triggersActivity`. A trigger that has not been read yet keeps what it had `before`.
pub fn triggers_activity<'a>(
    activities: impl IntoIterator<Item = (&'a String, Option<bool>)>,
    before: &BTreeMap<String, TriggerActivity>,
) -> BTreeMap<String, TriggerActivity> {
    let entry = |(name, is_active): (&String, Option<bool>)| match is_active {
        Some(_) => Some((name.clone(), TriggerActivity { is_active })),
        None => Some((name.clone(), before.get(name)?.clone())),
    };
    activities.into_iter().filter_map(entry).collect()
}

/// Each name once, in order, between commas.
fn distinct<'a>(names: impl Iterator<Item = &'a String>) -> Option<String> {
    let mut seen = BTreeSet::new();
    let names: Vec<&str> = names.filter(|name| seen.insert(*name)).map(String::as_str).collect();
    (!names.is_empty()).then(|| names.join(","))
}
