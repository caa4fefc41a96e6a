//! What to do about a ScaledJob, and why.
//!
//! ```text
//! readings ─┬─▶ is a poll due? ─┐
//!           └─▶ JobDemand ──────┼─▶ strategy ─▶ Jobs to create
//! Jobs ───────▶ JobCounts ──────┘
//!      └──────▶ rollout, history ─────────────▶ Jobs to delete
//! ```
//!
//! A reading and the Jobs are seen at different moments. Jobs are counted as they were when the
//! fetch began, plus those made since, so work that a Job has just taken never gets a second one.

mod arithmetic;
mod pace;
#[cfg(test)]
mod tests;

use std::time::{Duration, SystemTime};

pub use arithmetic::{JobCounts, JobDemand};
pub use pace::{EARLY_FETCH, JobState};

use super::TriggerFacts;
use crate::plan::{JobPlan, RolloutPlan};

/// KEDA's default `pollingInterval`: the time that its users' Jobs have to take their work before
/// the source is read again. Without a stated interval, a Job counts as pending for this long.
pub const NEW_JOB_GRACE: Duration = Duration::from_secs(30);

/// One Job that has a ScaledJob's label. Its times say when upswell learned of each step.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobFacts {
    /// Its name.
    pub name: String,
    /// The generation of the ScaledJob that made it.
    pub generation: Option<i64>,
    /// When it was created.
    pub created: SystemTime,
    /// When a pod of its own stopped being pending.
    pub started: Option<SystemTime>,
    /// How it ended, if it has.
    pub end: Option<JobEnd>,
    /// Whether it still exists.
    pub presence: Presence,
    /// Something other than the ScaledJob controls it, so it is counted but never deleted.
    pub foreign: bool,
}

/// The end of a Job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct JobEnd {
    /// Its condition is `Complete`, not `Failed`.
    pub succeeded: bool,
    /// The time of that condition, which orders the history.
    pub at: SystemTime,
    /// When upswell learned of it.
    pub seen: SystemTime,
}

/// Whether a Job still exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Presence {
    /// It does.
    Present,
    /// It waits for its pods to go, or for a finalizer.
    Deleting,
    /// It was deleted a short while ago.
    Gone,
}

/// What to do about one ScaledJob, and why.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct JobDecision {
    /// What the triggers ask for.
    pub demand: JobDemand,
    /// The Jobs that count against it.
    pub counts: JobCounts,
    /// The Jobs that the strategy finds missing.
    pub missing: u32,
    /// This is a poll: the readings are new, and the missing Jobs are to be created now.
    pub is_poll: bool,
    /// Finished Jobs beyond the history limits, to be deleted.
    pub surplus: Vec<String>,
    /// Readings older than this must be refreshed for the next poll.
    pub refresh_since: Option<SystemTime>,
    /// When to decide again, even if nothing changes.
    pub wake_at: Option<SystemTime>,
    /// The state to pass next time.
    pub state: JobState,
}

impl JobDecision {
    /// The decision about a ScaledJob whose triggers are not polled: it only counts.
    pub fn at_rest(plan: &JobPlan, jobs: &[JobFacts], now: SystemTime) -> Self {
        Self { counts: JobCounts::of(plan, jobs, now, now), ..Self::default() }
    }

    /// How many Jobs to create now.
    pub fn create(&self) -> u32 {
        if self.is_poll { self.missing } else { 0 }
    }
}

/// Decides which Jobs a ScaledJob needs at `now`. Delete the [`outdated_jobs`] first.
pub fn decide_jobs(
    plan: &JobPlan,
    triggers: &[TriggerFacts],
    jobs: &[JobFacts],
    state: &JobState,
    now: SystemTime,
) -> JobDecision {
    let demand = JobDemand::of(plan, triggers);
    let as_of = demand.read_since.unwrap_or(now);
    let counts = JobCounts::of(plan, jobs, as_of, now);
    let mut decision = JobDecision { demand, counts, state: *state, ..JobDecision::default() };
    if plan.paused || !plan.is_valid() {
        return decision;
    }
    decision.missing = arithmetic::missing(plan, &decision.demand, counts);
    decision.surplus = surplus(plan, jobs, now);
    pace::decide(plan, triggers, jobs, now, &mut decision);
    decision
}

/// The Jobs of an earlier spec that a rollout deletes.
pub fn outdated_jobs(plan: &JobPlan, jobs: &[JobFacts]) -> Vec<String> {
    let rolls = plan.rollout != RolloutPlan::Gradual && !plan.paused && plan.is_valid();
    let outdated = jobs.iter().filter(|job| rolls && job.is_deletable() && !job.is_current(plan));
    outdated.map(|job| job.name.clone()).collect()
}

fn surplus(plan: &JobPlan, jobs: &[JobFacts], now: SystemTime) -> Vec<String> {
    let beyond = |succeeded, keep: u32| {
        let mut ended: Vec<_> = (jobs.iter().filter(|job| job.is_deletable()))
            .filter_map(|job| Some((job.end.filter(|end| end.succeeded == succeeded)?.at, job)))
            .collect();
        ended.sort_by_key(|(at, job)| (*at, job.created));
        ended.truncate(ended.len().saturating_sub(keep as usize));
        // A Job that still counts stays, so that it counts after a restart too.
        ended.into_iter().filter(|(_, job)| !job.is_in_grace(plan, now)).map(|(_, job)| &job.name)
    };
    beyond(true, plan.keep_succeeded).chain(beyond(false, plan.keep_failed)).cloned().collect()
}

impl JobFacts {
    fn is_deletable(&self) -> bool {
        self.presence == Presence::Present && !self.foreign
    }

    fn is_current(&self, plan: &JobPlan) -> bool {
        self.generation == Some(plan.generation)
    }

    /// Whether it is within its [`NEW_JOB_GRACE`]. Ending early does not cut that short, or Jobs
    /// that crash, or that finish before their source shows it, would be made again at every poll.
    fn is_in_grace(&self, plan: &JobPlan, now: SystemTime) -> bool {
        let excused = self
            .end
            .is_some_and(|end| !self.is_current(plan) || (end.succeeded && plan.serves_sessions));
        plan.polling.is_none() && now < self.created + NEW_JOB_GRACE && !excused
    }
}
