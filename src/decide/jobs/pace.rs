//! When a ScaledJob acts: once for each reading, and once in a stated `pollingInterval`.
//!
//! A feed is shared, and polls as often as its keenest reader asks, so a reading alone is no poll.

use std::time::{Duration, SystemTime};

use super::arithmetic::fetch;
use super::{JobDecision, JobFacts, NEW_JOB_GRACE, Presence};
use crate::decide::TriggerFacts;
use crate::plan::JobPlan;

/// A fetch that ends this long before a poll is due still serves it.
pub const EARLY_FETCH: Duration = Duration::from_millis(200);

/// What one decision about a ScaledJob leaves for the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct JobState {
    /// Fetches that ended by this time are used up.
    spent: SystemTime,
    /// When the last poll of a stated interval began.
    polled: Option<SystemTime>,
}

impl JobState {
    /// The state of a ScaledJob whose polling starts, or starts again, at `now`.
    pub fn starting(now: SystemTime) -> Self {
        Self { spent: now, polled: None }
    }
}

impl Default for JobState {
    fn default() -> Self {
        Self::starting(SystemTime::UNIX_EPOCH)
    }
}

pub(super) fn decide(
    plan: &JobPlan,
    triggers: &[TriggerFacts],
    jobs: &[JobFacts],
    now: SystemTime,
    decision: &mut JobDecision,
) {
    let JobState { spent, polled } = decision.state;
    let fetches = triggers.iter().filter_map(fetch);
    let mut ends = fetches.clone().map(|(_, ended)| ended);
    let complete = !decision.demand.pending;
    let unspent = spent + Duration::from_nanos(1);

    let Some(interval) = plan.polling else {
        // With nothing to read, there is still the minimum to keep.
        let has_news = ends.max().is_none_or(|newest| newest >= unspent);
        decision.is_poll = complete && has_news;
        if decision.is_poll {
            decision.state.spent = now;
        }
        let graces = jobs.iter().map(|job| job.created + NEW_JOB_GRACE);
        decision.wake_at = graces.filter(|end| *end > now).min();
        return;
    };

    // The newest Job tells of the last poll before a restart.
    let present = jobs.iter().filter(|job| job.presence == Presence::Present);
    let last = polled.or_else(|| present.map(|job| job.created).max());
    let due = last.map_or(spent, |last| last + interval);
    let needed = unspent.max(due - EARLY_FETCH);
    if now < due {
        decision.wake_at = Some(due);
    } else if complete && ends.all(|ended| ended >= needed) {
        let began = fetches.map(|(began, _)| began).min().unwrap_or(now).max(due);
        decision.is_poll = true;
        decision.state = JobState { spent: now, polled: Some(began) };
        decision.wake_at = Some(began + interval);
    } else {
        decision.refresh_since = Some(needed);
    }
}
