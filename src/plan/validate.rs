//! Everything that can be found wrong with a resource without a cluster.

use std::sync::Arc;

use upswell_scaler::Catalog;

use super::{JobPlan, Owner, Plan, Problem, TriggerPlan, triggers};
use crate::resources::{ScaledJob, ScaledObject, Trigger};

/// The problems of a ScaledObject and its triggers.
pub fn validate_scaled_object(object: &ScaledObject, catalog: &Catalog) -> Vec<Problem> {
    let Plan { mut problems, min, fallback, .. } = Plan::new(object);
    let list = &object.spec.triggers;
    problems.extend(check_triggers(list, Owner::scaled_object(object, catalog, &Arc::default())));
    // The controller runs such objects, as KEDA's does, but they cannot do what they say.
    if !list.is_empty() && list.iter().all(triggers::is_resource) {
        if min == 0 {
            let message = "must be 1 or more: cpu and memory cannot wake a workload from zero";
            problems.push(Problem::error("spec.minReplicaCount", message));
        }
        if fallback.is_some() {
            problems
                .push(Problem::error("spec.fallback", "has no effect on cpu and memory triggers"));
        }
    }
    problems
}

/// The problems of a ScaledJob and its triggers.
pub fn validate_scaled_job(job: &ScaledJob, catalog: &Catalog) -> Vec<Problem> {
    let triggers =
        check_triggers(&job.spec.triggers, Owner::scaled_job(job, catalog, &Arc::default()));
    [JobPlan::new(job).problems, triggers].concat()
}

fn check_triggers(list: &[Trigger], owner: Owner) -> Vec<Problem> {
    let check = |(index, spec)| TriggerPlan::new(index, spec, owner, None).problems;
    triggers::allowed_triggers(list).flat_map(check).collect()
}
