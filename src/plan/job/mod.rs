//! What a ScaledJob says by itself, before any credential is read.

use std::time::Duration;

use kube::ResourceExt;
use upswell_scaler::params::Value;

use super::object::{MAX_LABEL_VALUE, check_least, check_switches, stated};
use super::{Problem, annotations, triggers};
use crate::resources::{ScaledJob, ScaledJobSpec, ScalingStrategy, Trigger};

/// KEDA's default for `maxReplicaCount` and for both history limits.
const DEFAULT_LIMIT: u32 = 100;

const PERCENTAGE: &str = "spec.scalingStrategy.customScalingRunningJobPercentage";

/// A ScaledJob's settings, with defaults filled in.
///
/// There is a plan for an invalid object too, so that a pause holds whatever else is wrong.
#[derive(Clone, Debug, PartialEq)]
pub struct JobPlan {
    /// `minReplicaCount`, cut down to `max`.
    pub min: u32,
    /// The most Jobs at once, those of `min` included.
    pub max: u32,
    /// A stated `pollingInterval`. Without one, polling adapts.
    pub polling: Option<Duration>,
    /// How the Jobs that exist count against the demand.
    pub strategy: Strategy,
    /// `multipleScalersCalculation`.
    pub combination: Combination,
    /// `pendingPodConditions`.
    pub pending_conditions: Vec<String>,
    /// `successfulJobsHistoryLimit`.
    pub keep_succeeded: u32,
    /// `failedJobsHistoryLimit`.
    pub keep_failed: u32,
    /// `metadata.generation`. A Job of another generation is outdated.
    pub generation: i64,
    /// What becomes of outdated Jobs.
    pub rollout: RolloutPlan,
    /// Nothing is polled, created or deleted.
    pub paused: bool,
    /// Every trigger reads a Selenium Grid, whose count of sessions is exact and never lags.
    pub serves_sessions: bool,
    /// What is wrong with the object as a whole. With an error here, no Job is touched.
    pub problems: Vec<Problem>,
}

/// `scalingStrategy.strategy`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Strategy {
    /// The demand includes the work that running Jobs have taken.
    Default,
    /// A stated part of the running Jobs counts against the demand.
    Custom {
        /// Jobs to take off the demand.
        deduction: i32,
        /// The fraction of the running Jobs to take off it.
        running_share: f64,
    },
    /// The demand leaves out work that has been taken, so only pending Jobs count against it.
    Accurate,
    /// Every poll adds Jobs for the whole demand, up to the maximum.
    Eager,
}

/// How the demands of several active triggers become one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combination {
    /// That of the trigger with the largest value.
    Max,
    /// That of the trigger with the smallest value.
    Min,
    /// Their mean.
    Average,
    /// Their sum.
    Sum,
}

/// What becomes of the Jobs of an earlier spec.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RolloutPlan {
    /// They are deleted.
    Immediate {
        /// A Job stays until its pods have gone.
        foreground: bool,
    },
    /// They run to their end.
    Gradual,
}

impl JobPlan {
    /// Reads a ScaledJob.
    pub fn new(job: &ScaledJob) -> Self {
        let spec = &job.spec;
        let scaling = spec.scaling_strategy.clone().unwrap_or_default();
        let count = |stated: Option<i32>| stated.map(|count| count.max(0).unsigned_abs());
        let min = count(spec.min_replica_count).unwrap_or(0);
        // As under KEDA, the default maximum comes on top of the minimum.
        let max = count(spec.max_replica_count).unwrap_or(min + DEFAULT_LIMIT);
        let mut problems = check(job);
        let strategy = strategy(&scaling, &mut problems);
        for (index, trigger) in triggers::allowed_triggers(&spec.triggers) {
            problems.extend(check_trigger(index, trigger));
            problems.extend(check_pairing(index, trigger, strategy));
        }
        Self {
            min: min.min(max),
            max,
            polling: count(spec.polling_interval).map(|secs| Duration::from_secs(secs.into())),
            strategy,
            combination: combination(&scaling, &mut problems),
            pending_conditions: scaling.pending_pod_conditions,
            keep_succeeded: count(spec.successful_jobs_history_limit).unwrap_or(DEFAULT_LIMIT),
            keep_failed: count(spec.failed_jobs_history_limit).unwrap_or(DEFAULT_LIMIT),
            generation: job.metadata.generation.unwrap_or(0),
            rollout: rollout(spec, &mut problems),
            paused: annotations::flag(&job.metadata, annotations::PAUSED).unwrap_or(false),
            serves_sessions: spec.triggers.iter().all(reads_grid),
            problems,
        }
    }

    /// Whether the object as a whole is fit to act on.
    pub fn is_valid(&self) -> bool {
        !self.problems.iter().any(Problem::is_error)
    }

    /// Whether its strategy needs to know which Jobs are pending.
    pub fn counts_pending(&self) -> bool {
        matches!(self.strategy, Strategy::Accurate | Strategy::Eager)
    }
}

/// A warning if changing `old` into `new` deletes the Jobs that are running.
pub fn job_edit_warning(old: &ScaledJob, new: &ScaledJob) -> Option<Problem> {
    // The generation also tells of a change to a pod field that is newer than our types.
    let generations = old.metadata.generation.zip(new.metadata.generation);
    let edited = old.spec != new.spec || generations.is_some_and(|(old, new)| old != new);
    let plan = JobPlan::new(new);
    let when = if plan.paused { " when the pause ends" } else { "" };
    let field = match stated(new.spec.rollout_strategy.as_ref()) {
        Some(_) => "spec.rolloutStrategy",
        None => "spec.rollout.strategy",
    };
    let message =
        format!("this edit deletes the running Jobs{when}; set it to gradual to let them finish");
    (edited && plan.rollout != RolloutPlan::Gradual).then(|| Problem::warning(field, message))
}

fn strategy(scaling: &ScalingStrategy, problems: &mut Vec<Problem>) -> Strategy {
    match stated(scaling.strategy.as_ref()).unwrap_or("default") {
        "default" => {}
        "accurate" => return Strategy::Accurate,
        "eager" => return Strategy::Eager,
        "custom" => {
            let share = stated(scaling.custom_scaling_running_job_percentage.as_ref());
            let share = share.and_then(|text| text.parse::<f64>().ok());
            if let Some(running_share) = share.filter(|share| share.is_finite()) {
                let deduction = scaling.custom_scaling_queue_length_deduction.unwrap_or(0);
                return Strategy::Custom { deduction, running_share };
            }
            let message = "needs a fraction such as \"0.5\"; without one, custom acts as default";
            problems.push(Problem::warning(PERCENTAGE, message));
        }
        _ => problems.push(Problem::error(
            "spec.scalingStrategy.strategy",
            "must be default, custom, accurate or eager",
        )),
    }
    Strategy::Default
}

fn combination(scaling: &ScalingStrategy, problems: &mut Vec<Problem>) -> Combination {
    match stated(scaling.multiple_scalers_calculation.as_ref()).unwrap_or("max") {
        "max" => Combination::Max,
        "min" => Combination::Min,
        "avg" => Combination::Average,
        "sum" => Combination::Sum,
        _ => {
            let field = "spec.scalingStrategy.multipleScalersCalculation";
            problems.push(Problem::error(field, "must be max, min, avg or sum"));
            Combination::Max
        }
    }
}

fn rollout(spec: &ScaledJobSpec, problems: &mut Vec<Problem>) -> RolloutPlan {
    let rollout = spec.rollout.clone().unwrap_or_default();
    let (field, strategy) = match stated(spec.rollout_strategy.as_ref()) {
        Some(deprecated) => ("spec.rolloutStrategy", Some(deprecated)),
        None => ("spec.rollout.strategy", stated(rollout.strategy.as_ref())),
    };
    let policy = stated(rollout.propagation_policy.as_ref());
    if !matches!(policy, None | Some("foreground" | "background")) {
        let field = "spec.rollout.propagationPolicy";
        problems.push(Problem::error(field, "must be foreground or background"));
    }
    match strategy {
        Some("gradual") => return RolloutPlan::Gradual,
        // Older definitions of the kind let `default` through.
        None | Some("immediate" | "default") => {}
        Some(_) => problems.push(Problem::error(field, "must be immediate or gradual")),
    }
    RolloutPlan::Immediate { foreground: policy == Some("foreground") }
}

fn check(job: &ScaledJob) -> Vec<Problem> {
    let spec = &job.spec;
    let mut problems = check_least(&[
        ("pollingInterval", spec.polling_interval, 1),
        ("minReplicaCount", spec.min_replica_count, 0),
        ("maxReplicaCount", spec.max_replica_count, 1),
        ("successfulJobsHistoryLimit", spec.successful_jobs_history_limit, 0),
        ("failedJobsHistoryLimit", spec.failed_jobs_history_limit, 0),
    ]);
    problems.extend(triggers::check_list(&spec.triggers));
    problems.extend(check_switches(&job.metadata, &[annotations::PAUSED]));
    if let Some((min, max)) = spec.min_replica_count.zip(spec.max_replica_count)
        && min > max
    {
        let message = format!("{min} is above maxReplicaCount, so it counts as {max}");
        problems.push(Problem::warning("spec.minReplicaCount", message));
    }
    if job.name_any().len() > MAX_LABEL_VALUE {
        let message = format!("longer than {MAX_LABEL_VALUE} characters");
        problems.push(Problem::error("metadata.name", message));
    }
    let for_objects_only = [
        annotations::PAUSED_REPLICAS,
        annotations::PAUSED_SCALE_IN,
        annotations::PAUSED_SCALE_OUT,
        annotations::FORCE_ACTIVATION,
    ];
    for key in for_objects_only {
        if annotations::text(&job.metadata, key).is_some() {
            problems.push(Problem::warning(annotations::field(key), NO_EFFECT));
        }
    }
    problems
}

const NO_EFFECT: &str = "has no effect on a ScaledJob";

fn check_trigger(index: usize, trigger: &Trigger) -> Option<Problem> {
    let field = |name| format!("spec.triggers[{index}].{name}");
    if stated(trigger.metric_type.as_ref()).is_some() {
        Some(Problem::error(field("metricType"), "not allowed in a ScaledJob"))
    } else if triggers::is_resource(trigger) {
        Some(Problem::warning(field("type"), format!("{} {NO_EFFECT}", trigger.type_)))
    } else {
        let cached = trigger.use_cached_metrics == Some(true);
        cached.then(|| Problem::warning(field("useCachedMetrics"), NO_EFFECT))
    }
}

fn reads_grid(trigger: &Trigger) -> bool {
    trigger.type_ == "selenium-grid"
}

/// Running sessions must be in a Grid's value exactly when the strategy takes running Jobs off it.
fn check_pairing(index: usize, trigger: &Trigger, strategy: Strategy) -> Option<Problem> {
    let parameter = |key| stated(trigger.metadata.get(key));
    let includes_ongoing = parameter("includeOngoingSessions")
        .is_none_or(|text| bool::parse(text).unwrap_or(true))
        && !matches!(parameter("jobScalingStrategy"), Some("accurate" | "eager"));
    let running_share = match strategy {
        Strategy::Default => 1.0,
        Strategy::Custom { running_share, .. } => running_share,
        Strategy::Accurate | Strategy::Eager => 0.0,
    };
    let message = match includes_ongoing {
        _ if !reads_grid(trigger) => return None,
        true if running_share < 1.0 => {
            "this scaling strategy makes too many Jobs, since it starts more for sessions that \
             already run; set this to \"false\", or use the default strategy"
        }
        false if running_share >= 1.0 => {
            "this scaling strategy makes too few Jobs, since it counts busy ones against the \
             queue; set this to \"true\", or use the accurate strategy"
        }
        _ => return None,
    };
    let field = format!("spec.triggers[{index}].metadata.includeOngoingSessions");
    Some(Problem::warning(field, message))
}

#[cfg(test)]
mod tests;
