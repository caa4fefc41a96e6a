//! What the triggers ask for, once fallback and the formula have had their say.

use std::ops::Range;
use std::time::{Duration, SystemTime};

use upswell_scaler::{Level, Reading};

use super::{Facts, Health, Observation, TriggerFacts};
use crate::plan::{Composite, ExternalMetric, FallbackPlan, Plan, to_milli};
use crate::resources::FallbackBehavior;

/// KEDA's default `pollingInterval`. Quicker polling must not bring a fallback on sooner.
const FAILURE_SPACING: Duration = Duration::from_secs(30);

/// What the triggers ask for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Demand {
    /// One for each metric that the HPA reads from upswell.
    pub signals: Vec<Signal>,
    /// Whether the workload should be awake.
    pub activity: Activity,
    /// Some trigger has failed often enough for the fallback to apply.
    pub falling_back: bool,
}

/// Whether a workload should be awake.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Activity {
    /// Every trigger was read, and none is active.
    Inactive,
    /// No trigger is active, but some could not be read.
    #[default]
    Unknown,
    /// Some trigger is active.
    Active,
}

/// One metric, and its value.
#[derive(Clone, Debug, PartialEq)]
pub struct Signal {
    /// The metric.
    pub metric: ExternalMetric,
    /// The triggers that it comes from.
    pub triggers: Range<usize>,
    /// Its value.
    pub value: Value,
    /// When the oldest fetch behind it ended, if any did.
    pub read_at: Option<SystemTime>,
    /// How long the slowest fetch behind it took.
    pub took: Duration,
}

/// The value of a metric.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    /// The first fetch has not ended.
    Pending,
    /// A real value, in thousandths.
    Read(i64),
    /// The fallback asks for this many replicas.
    Fallback(i32),
    /// There is none, for this reason.
    Failed(String),
}

pub(super) fn assess(plan: &Plan, facts: &Facts, health: &mut Vec<Health>) -> Demand {
    health.reserve_exact(facts.triggers.len().saturating_sub(health.len()));
    health.resize(facts.triggers.len(), Health::default());
    let fallbacks: Vec<Option<FallbackPlan>> = (facts.triggers.iter().zip(health))
        .map(|(trigger, health)| fallback_of(plan, &trigger.observation, health))
        .collect();

    let readings: Vec<(Signal, Activity)> = match &plan.composite {
        Some(composite) => vec![combine(composite, facts, &fallbacks)],
        None => (0..facts.triggers.len())
            .flat_map(|index| each(index, facts, fallbacks[index]))
            .collect(),
    };
    // cpu and memory cannot wake a workload, so one that has nothing else never sleeps.
    let activity = readings.iter().map(|(_, activity)| *activity).max().unwrap_or(Activity::Active);
    // The latest decision of every object stays in memory, so it keeps no room to spare.
    let mut signals = Vec::with_capacity(readings.len());
    signals.extend(readings.into_iter().map(|(signal, _)| signal));
    Demand {
        signals,
        activity: if plan.forced_active { Activity::Active } else { activity },
        falling_back: fallbacks.iter().any(Option::is_some),
    }
}

/// Counts a new failure, and gives the fallback if it now applies to this trigger.
fn fallback_of(
    plan: &Plan,
    observation: &Observation,
    health: &mut Health,
) -> Option<FallbackPlan> {
    let fallback = plan.fallback?;
    let (at, spacing) = match *observation {
        Observation::Resource | Observation::Pending => return None,
        Observation::Fetched { outcome: Ok(_), .. } => {
            *health = Health::default();
            return None;
        }
        // A shared fetch may come more often than this object asked for.
        Observation::Fetched { at, .. } => (at, plan.polling.unwrap_or(FAILURE_SPACING)),
        Observation::Broken { at, .. } => (at, FAILURE_SPACING),
    };
    // Stepping by the spacing, rather than to `at`, loses no count to polls that come just early.
    let counted = health.counted.map_or(Some(at), |counted| {
        (at >= counted + spacing).then(|| (counted + spacing).max(at - spacing / 2))
    });
    if counted.is_some() {
        let failures = health.failures.min(fallback.threshold).saturating_add(1);
        *health = Health { failures, counted };
    }
    (health.failures > fallback.threshold).then_some(fallback)
}

fn fallback_count(fallback: FallbackPlan, current: i32) -> i32 {
    match fallback.behavior {
        FallbackBehavior::Static | FallbackBehavior::ScalingModifiers => fallback.replicas,
        FallbackBehavior::CurrentReplicas => current,
        FallbackBehavior::CurrentReplicasIfHigher => current.max(fallback.replicas),
        FallbackBehavior::CurrentReplicasIfLower => current.min(fallback.replicas),
    }
}

/// The signals of one trigger.
fn each(
    index: usize,
    facts: &Facts,
    fallback: Option<FallbackPlan>,
) -> impl Iterator<Item = (Signal, Activity)> {
    let trigger = &facts.triggers[index];
    trigger.metrics.iter().enumerate().map(move |(position, metric)| {
        let value = match (fallback, number(trigger, position)) {
            (Some(fallback), _) => Value::Fallback(fallback_count(fallback, facts.replicas)),
            (None, Ok(number)) => Value::Read(to_milli(number)),
            (None, Err(no_value)) => no_value,
        };
        let active = trigger.observation.reading().is_some_and(|reading| reading.active);
        signal(metric, index..index + 1, value, active, facts)
    })
}

/// The one signal of a formula.
fn combine(
    composite: &Composite,
    facts: &Facts,
    fallbacks: &[Option<FallbackPlan>],
) -> (Signal, Activity) {
    let result = evaluate(composite, facts, fallbacks);
    let active = result.as_ref().is_ok_and(|result| *result > composite.activation);
    let value = result.map_or_else(|no_value| no_value, |result| Value::Read(to_milli(result)));
    signal(&composite.metric, 0..facts.triggers.len(), value, active, facts)
}

fn evaluate(
    composite: &Composite,
    facts: &Facts,
    fallbacks: &[Option<FallbackPlan>],
) -> Result<f64, Value> {
    let fallback = fallbacks.iter().flatten().next();
    let fall_back =
        |fallback: &FallbackPlan| Value::Fallback(fallback_count(*fallback, facts.replicas));
    if let Some(fallback) = fallback.filter(|f| f.behavior != FallbackBehavior::ScalingModifiers) {
        return Err(fall_back(fallback));
    }
    // A trigger that the formula does not name can still fail the whole, as in KEDA.
    let numbers = facts.triggers.iter().zip(fallbacks).map(|(trigger, fallback)| {
        let is_nil = fallback.is_some() || trigger.observation == Observation::Resource;
        if is_nil { Ok(None) } else { number(trigger, 0).map(Some) }
    });
    let numbers = numbers.collect::<Result<Vec<_>, _>>()?;
    let variables = composite.variables.iter().map(|&index| numbers.get(index).copied().flatten());
    match composite.formula.evaluate(&variables.collect::<Vec<_>>()) {
        Ok(Some(result)) => Ok(result),
        Ok(None) => {
            Err(fallback.map_or_else(|| Value::Failed("the formula gave nil".into()), fall_back))
        }
        Err(error) => Err(Value::Failed(format!("the formula failed: {error}"))),
    }
}

/// The value of a trigger's metric at `position`, or what stands in its place.
pub(super) fn number(trigger: &TriggerFacts, position: usize) -> Result<f64, Value> {
    let failed = |cause: &str| Value::Failed(format!("trigger {}: {cause}", trigger.label));
    if let Some(cause) = trigger.observation.failure() {
        return Err(failed(cause));
    }
    let Reading { level, .. } = trigger.observation.reading().ok_or(Value::Pending)?;
    let number = match level {
        Level::Value(value) => Some(*value),
        Level::NoData => Some(0.0),
        Level::Reported(samples) => samples.get(position).map(|sample| sample.value),
    };
    // NaN and infinity would be served as 0, which is a wrong zero.
    number
        .filter(|number| number.is_finite())
        .ok_or_else(|| failed("the source gave no finite value"))
}

fn signal(
    metric: &ExternalMetric,
    triggers: Range<usize>,
    value: Value,
    active: bool,
    facts: &Facts,
) -> (Signal, Activity) {
    let fetches =
        facts.triggers[triggers.clone()].iter().filter_map(|trigger| match trigger.observation {
            Observation::Fetched { at, took, .. } => Some((at, took)),
            _ => None,
        });
    let read_at = fetches.clone().map(|(at, _)| at).min();
    let took = fetches.map(|(_, took)| took).max().unwrap_or_default();
    let activity = match value {
        Value::Pending | Value::Failed(_) => Activity::Unknown,
        Value::Read(_) if active => Activity::Active,
        Value::Fallback(1..) => Activity::Active,
        Value::Read(_) | Value::Fallback(_) => Activity::Inactive,
    };
    (Signal { metric: metric.clone(), triggers, value, read_at, took }, activity)
}

impl TriggerFacts {
    /// The value of its metric at `position`, if it has one. No data counts as 0.
    pub fn value(&self, position: usize) -> Option<f64> {
        number(self, position).ok()
    }
}

impl Signal {
    /// The replicas that the HPA would work out from this value, before its bounds and tolerance.
    /// `ready` is the number of Ready pods, which a `Value` target multiplies by.
    pub fn replicas(&self, ready: i32) -> Option<i32> {
        match self.value {
            Value::Read(milli) => {
                let pods = if self.metric.per_replica { 1 } else { ready.max(0) };
                let total = u128::from(milli.unsigned_abs()) * u128::from(pods.unsigned_abs());
                let replicas = total.div_ceil(self.metric.target.unsigned_abs().into());
                Some(replicas.try_into().unwrap_or(i32::MAX))
            }
            Value::Fallback(replicas) => Some(replicas),
            Value::Pending | Value::Failed(_) => None,
        }
    }
}

impl Demand {
    /// Why metrics have no value, each cause once.
    pub fn failures(&self) -> Vec<&str> {
        let causes = self.signals.iter().filter_map(|signal| match &signal.value {
            Value::Failed(cause) => Some(cause.as_str()),
            _ => None,
        });
        let mut causes: Vec<_> = causes.collect();
        causes.dedup();
        causes
    }

    /// The most replicas that any metric asks for. A workload that is asleep counts as one Ready pod.
    pub fn asks(&self, ready: i32) -> Option<i32> {
        self.signals.iter().filter_map(|signal| signal.replicas(ready.max(1))).max()
    }

    /// Whether some first fetch has not ended.
    pub fn is_pending(&self) -> bool {
        self.signals.iter().any(|signal| signal.value == Value::Pending)
    }
}
