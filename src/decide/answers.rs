//! What the HPA is told, and how old an answer may be.

use std::ops::Range;
use std::time::{Duration, SystemTime};

use super::{Decision, FRESH, Facts, Hold, PodFacts, Signal, Value};
use crate::plan::Plan;
use crate::readings::DEFAULT_INTERVAL;

/// The longest that a query waits for a refresh. It holds one of the cluster's five HPA workers.
pub const PATIENCE: Duration = Duration::from_secs(2);
/// When a refresh is late, a reading up to this old answers in its place.
const RECENT: Duration = Duration::from_secs(60);

/// The value to serve for one metric.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer {
    /// The metric's name.
    pub metric: String,
    /// Its value in thousandths, or the error to give. An error keeps the HPA from scaling in.
    pub value: Result<i64, String>,
    /// The triggers to refresh for a newer one.
    pub triggers: Range<usize>,
    read_at: Option<SystemTime>,
    took: Duration,
    pending: bool,
    max_age: Duration,
    /// It would remove pods that may have taken work since it was read.
    pub endangers_pods: bool,
}

/// Whether an [`Answer`] can be given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freshness {
    /// As it is.
    Fresh,
    /// Its triggers need readings newer than this, which are worth waiting for.
    Await(SystemTime),
    /// Its triggers need readings newer than this, but their source hangs.
    Hung(SystemTime),
}

impl Answer {
    /// Whether this answers a query that came at `asked`.
    pub fn freshness(&self, asked: SystemTime) -> Freshness {
        let since = if self.endangers_pods { asked } else { asked - self.max_age };
        match self.read_at {
            _ if self.pending => Freshness::Await(since),
            Some(at) if at < since && self.value.is_err() && self.took >= PATIENCE => {
                Freshness::Hung(since)
            }
            Some(at) if at < since => Freshness::Await(since),
            _ => Freshness::Fresh,
        }
    }

    /// What to say when no fresher reading came within [`PATIENCE`].
    pub fn when_late(&self, now: SystemTime) -> Result<i64, String> {
        let value = self.value.clone()?;
        // A source that is always slow never answers in time, and must still scale its workload.
        let limit = match (self.endangers_pods, self.took >= PATIENCE) {
            (false, _) => self.max_age.max(RECENT) + self.took,
            (true, true) => PATIENCE + self.took,
            (true, false) => Duration::ZERO,
        };
        match self.read_at.is_none_or(|at| now < at + limit) {
            true => Ok(value),
            false => Err(format!("no fresh reading of {} came within {PATIENCE:?}", self.metric)),
        }
    }
}

pub(super) fn prepare(plan: &Plan, facts: &Facts, now: SystemTime, decision: &mut Decision) {
    let Decision { demand, protection, state, answers, holds, recount, refresh_since, .. } =
        decision;
    let pods = PodCounts::of(facts);
    answers.reserve_exact(demand.signals.len());
    for (index, signal) in demand.signals.iter().enumerate() {
        let triggers = &facts.triggers[signal.triggers.clone()];
        let guards_pods =
            protection.enabled && triggers.iter().any(|trigger| trigger.names_busy_pods);
        let busy = protection.floor.as_ref().filter(|_| guards_pods);
        let peak = state.scale_up.peak.filter(|peak| peak.need.signal == index);
        let uncounted = peak.is_some_and(|peak| peak.awaits_count(facts.counted, now));
        *recount |= uncounted;

        let asks = signal.replicas(pods.ready);
        let peak = peak.map(|peak| (peak.need.replicas, Hold::Peak(peak.need.replicas)));
        let floor = peak.into_iter().chain(busy.cloned()).max_by_key(|(floor, _)| *floor);
        let floor = floor.filter(|(floor, _)| asks.is_some_and(|asks| asks < *floor));
        let asks = floor.as_ref().map(|(floor, _)| *floor).or(asks);

        let value = match (&signal.value, asks) {
            _ if !plan.is_valid() => Err("the ScaledObject is not valid".into()),
            (Value::Failed(cause), _) => Err(cause.clone()),
            (_, None) => Err(format!("{} has not been read yet", signal.metric.name)),
            _ if has_other_target(signal, facts) => {
                Err("the HPA does not have the metric's new target yet".into())
            }
            _ if uncounted => Err("the target's status does not count its new pods yet".into()),
            (_, Some(asks))
                if let Some(hold) =
                    busy.and_then(|busy| tolerance_defeats(busy, asks, pods, facts)) =>
            {
                Err(hold.to_string())
            }
            (Value::Read(milli), _) if floor.is_none() => Ok(*milli),
            (_, Some(asks)) => Ok(asking_for(asks, signal, facts.replicas, pods.ready)),
        };

        let lower = asks
            .map(|asks| asks.max(plan.active_min()))
            .filter(|asks| guards_pods && *asks < facts.replicas);
        // Such a source cannot be refreshed within a query, so it is read without a break until the
        // HPA has scaled in.
        if signal.took >= PATIENCE
            && !plan.scale_in_paused
            && lower.is_some_and(|asks| !tolerates(asks, facts.replicas))
        {
            *refresh_since = Some(now);
        }
        let cached = triggers.iter().all(|trigger| trigger.cached || trigger.metrics.is_empty());
        answers.push(Answer {
            metric: signal.metric.name.clone(),
            value,
            triggers: signal.triggers.clone(),
            read_at: signal.read_at,
            took: signal.took,
            pending: signal.value == Value::Pending,
            max_age: if cached {
                plan.polling.unwrap_or(DEFAULT_INTERVAL) + signal.took
            } else {
                FRESH
            },
            endangers_pods: lower.is_some(),
        });
        holds.extend(floor.map(|(_, hold)| hold).filter(|hold| !holds.contains(hold)));
    }
}

/// The target's pods that are not terminating. Where they are not watched, its count stands in.
#[derive(Clone, Copy)]
struct PodCounts {
    live: i32,
    ready: i32,
}

impl PodCounts {
    fn of(facts: &Facts) -> Self {
        let count = |counts: fn(&PodFacts) -> bool| {
            let pods = facts.pods?.iter().filter(|pod| !pod.terminating && counts(pod));
            pods.count().try_into().ok()
        };
        Self {
            live: count(|_| true).unwrap_or(facts.replicas),
            ready: count(|pod| pod.ready).unwrap_or(facts.replicas),
        }
    }
}

/// Whether the HPA would divide the value by another target than it was worked out for.
fn has_other_target(signal: &Signal, facts: &Facts) -> bool {
    let own = &signal.metric;
    let mut stored = facts.hpa_metrics.iter().filter(|metric| metric.name == own.name);
    stored.any(|metric| (metric.target, metric.per_replica) != (own.target, own.per_replica))
}

/// Whether the HPA takes a value that asks for `asks` as no reason to move from `count`.
fn tolerates(asks: i32, count: i32) -> bool {
    (i64::from(asks) - i64::from(count)).abs() * 10 <= i64::from(count)
}

/// Within its tolerance the HPA proposes the pods that exist, whatever the value asks for. Where
/// that would defeat a hold, only an error keeps the count.
fn tolerance_defeats<'a>(
    (floor, hold): &'a (i32, Hold),
    asks: i32,
    pods: PodCounts,
    facts: &Facts,
) -> Option<&'a Hold> {
    // A value asks for its count from anywhere above the count before.
    let tolerated = tolerates(asks, pods.live) || tolerates(asks - 1, pods.live);
    let takes_busy_ordinal = matches!(hold, Hold::BusyOrdinal(_)) && pods.live < *floor;
    // A rollout's surge would become the count, and the next surge would raise it again.
    let climbs = hold.is_unprotected_pod() && asks == *floor && pods.live > facts.replicas;
    (tolerated && (takes_busy_ordinal || climbs)).then_some(hold)
}

/// The value from which the HPA works out `replicas`.
fn asking_for(replicas: i32, signal: &Signal, current: i32, ready: i32) -> i64 {
    let total = signal.metric.target.saturating_mul(replicas.into());
    if signal.metric.per_replica {
        total
    } else if ready == 0 || replicas == current {
        // On target, the HPA keeps its count however many pods are Ready.
        signal.metric.target
    } else {
        total / i64::from(ready)
    }
}
