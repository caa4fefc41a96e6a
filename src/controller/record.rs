//! What the board keeps of an object beside its latest report, for `explain` and `/metrics`.
//!
//! Keeping it allocates only when something changes. All formatting waits for a query.

use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};

use upswell_scaler::Level;
use upswell_scaler::http::StatusCode;

use super::history::{Change, History, Writer};
use crate::clock;
use crate::decide::{Observation, TriggerFacts};
use crate::pod_settings::Finding;
use crate::readings::Feed;
use crate::resources::Trigger;

/// One object's counts, counters and recent past.
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// Its triggers, in order.
    pub triggers: Vec<Tally>,
    /// `maxReplicaCount`.
    pub max: i32,
    /// It is paused.
    pub paused: bool,
    /// The target's count, while that is known.
    pub replicas: Option<i32>,
    /// The count that its triggers ask for, before any bound.
    pub asked: Option<i32>,
    /// Its pod settings findings.
    pub findings: Vec<Finding>,
    /// The passes that found it blocked, or found a new failed reading.
    pub errors: u32,
    /// How long its latest reading waited to be acted on.
    pub lag: Duration,
    /// Its recent past.
    pub history: History,
    /// The edition of the object that `triggers` describes.
    edition: Option<u64>,
}

/// One trigger's type, and how its readings have gone.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// Its `type`.
    pub type_: Box<str>,
    /// It has a `name`.
    pub named: bool,
    /// Failed readings.
    pub errors: u32,
    /// Readings with no data.
    pub empty: u32,
    /// What polls it, which counts its HTTP requests.
    feed: Weak<Feed>,
    /// What that feed had counted when the trigger moved to it.
    requests_before: Box<[(Option<StatusCode>, u32)]>,
    counted: Option<SystemTime>,
}

impl Tally {
    /// How many of its HTTP requests have ended with each status, or with none.
    pub fn requests(&self) -> Vec<(Option<StatusCode>, u32)> {
        let mut requests = self.feed.upgrade().map(|feed| feed.requests()).unwrap_or_default();
        // A feed only adds statuses, at the end.
        for ((_, count), (_, before)) in requests.iter_mut().zip(&self.requests_before) {
            *count = count.wrapping_sub(*before);
        }
        requests
    }

    fn follow(&mut self, feed: Option<&Arc<Feed>>) {
        let new = feed.map(Arc::downgrade).unwrap_or_default();
        if !self.feed.ptr_eq(&new) {
            // A counter that jumped to an older feed's count would show as a burst of requests.
            let joined = feed.filter(|_| self.counted.is_some());
            self.requests_before = joined.map(|feed| feed.requests()).unwrap_or_default().into();
            self.feed = new;
        }
    }
}

impl Record {
    /// Takes in the object's triggers, if it has been edited. Counters stay with their type and place.
    pub fn describe(&mut self, edition: u64, triggers: &[Trigger]) {
        if self.edition.replace(edition) == Some(edition) {
            return;
        }
        let mut before = std::mem::take(&mut self.triggers).into_iter();
        self.triggers.reserve_exact(triggers.len());
        self.triggers.extend(triggers.iter().map(|trigger| {
            let type_ = upswell_scaler::text::printable(&trigger.type_, 63).into();
            let kept = before.next().filter(|tally| tally.type_ == type_);
            let named = trigger.name.as_ref().is_some_and(|name| !name.trim().is_empty());
            Tally { type_, named, ..kept.unwrap_or_default() }
        }));
    }

    /// Whether it has taken in this edition of its object.
    pub fn describes(&self, edition: u64) -> bool {
        self.edition == Some(edition)
    }

    /// Whether it has taken in its object.
    pub fn is_described(&self) -> bool {
        self.edition.is_some()
    }

    /// Counts the readings that are new since the last pass.
    pub fn count(&mut self, triggers: &[TriggerFacts], blocked: bool, now: SystemTime) {
        let mut failed = blocked;
        for (tally, TriggerFacts { observation, .. }) in self.triggers.iter_mut().zip(triggers) {
            let (Observation::Fetched { at, .. } | Observation::Broken { at, .. }) = *observation
            else {
                continue;
            };
            match tally.counted.replace(at) {
                Some(counted) if counted == at => continue,
                Some(_) => self.lag = clock::between(at, now),
                // A first reading may be as old as the feed that the trigger joined.
                None => {}
            }
            let is_error = observation.failure().is_some();
            let is_empty = observation.reading().is_some_and(|read| read.level == Level::NoData);
            tally.errors = tally.errors.wrapping_add(is_error.into());
            tally.empty = tally.empty.wrapping_add(is_empty.into());
            failed |= is_error;
        }
        self.errors = self.errors.wrapping_add(failed.into());
    }

    /// Notes what polls each trigger, before its readings are counted.
    pub fn note_feeds(&mut self, feeds: &[Option<Arc<Feed>>]) {
        for (tally, feed) in self.triggers.iter_mut().zip(feeds) {
            tally.follow(feed.as_ref());
        }
    }

    /// Notes the count, and asks who made it if it is a new one.
    pub fn note_count(&mut self, to: i32, by: impl FnOnce() -> Writer, now: SystemTime) {
        if let Some(from) = self.replicas.replace(to).filter(|from| *from != to) {
            self.history.note_change(Change { at: now, from, to, by: by() });
        }
    }

    /// Notes what the triggers ask for.
    pub fn note_demand(&mut self, asked: Option<i32>, now: SystemTime) {
        self.asked = asked;
        if let Some(replicas) = self.replicas {
            self.history.note_level(asked, replicas, now);
        }
    }

    /// Notes the pod settings findings.
    pub fn note_findings(&mut self, findings: &[Finding]) {
        if self.findings != findings {
            self.findings = findings.to_vec();
        }
    }
}
