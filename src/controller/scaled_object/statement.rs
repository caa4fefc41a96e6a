//! What a pass has to say in the status, whatever is stored there.

use kube::api::ApiResource;

use super::ObjectWorker;
use crate::controller::Report;
use crate::controller::conditions::{self, Verdict};
use crate::controller::status::{
    activities, authentication_names, trigger_types, triggers_activity,
};
use crate::plan::COMPOSITE_METRIC;
use crate::resources::{GroupVersionKindResource, Health, ScaledObject, ScaledObjectStatus};

/// The wanted status follows from this and the stored object alone. So while neither changes, a
/// pass need not work it out.
#[derive(Hash)]
pub(super) struct Statement<'a> {
    target: Option<&'a ApiResource>,
    original_count: Option<i32>,
    paused_count: Option<i32>,
    hpa_name: Option<&'a str>,
    /// `None` while no metric is served.
    metrics: Option<Metrics<'a>>,
    conditions: Vec<(&'static str, Verdict)>,
}

#[derive(Hash)]
struct Metrics<'a> {
    resources: Vec<&'static str>,
    is_composite: bool,
    /// Each external one, and whether it is active.
    activities: Vec<(&'a String, Option<bool>)>,
    /// The failures of each, if there is a fallback to count them for.
    failures: Vec<(&'a String, i32)>,
}

impl ObjectWorker {
    pub(super) fn statement<'a>(&'a self, report: &'a Report) -> Statement<'a> {
        Statement {
            target: self.target.handle.as_ref().map(|handle| handle.resource()),
            original_count: self.target.original,
            paused_count: self.state.paused_count(),
            hpa_name: self.owned_hpas().next().map(|hpa| hpa.name.as_str()),
            metrics: report.refusal.is_none().then(|| self.served_metrics(report)),
            conditions: self.conditions(report),
        }
    }

    fn served_metrics<'a>(&self, report: &'a Report) -> Metrics<'a> {
        let whole_pod =
            self.triggers.resource_metrics().filter(|metric| metric.container.is_none());
        let counted = report.triggers.iter().zip(&self.state.health);
        let failures = counted
            .filter(|_| self.plan.fallback.is_some())
            .flat_map(|(t, health)| t.metrics.iter().map(|metric| (&metric.name, health.failures)));
        Metrics {
            resources: whole_pod.map(|metric| metric.resource).collect(),
            is_composite: self.plan.composite.is_some(),
            activities: activities(&report.triggers).collect(),
            failures: failures.collect(),
        }
    }
}

impl Statement<'_> {
    /// The status that `object` should have.
    pub fn status_of(self, object: &ScaledObject) -> ScaledObjectStatus {
        let mut status = object.status.clone().unwrap_or_default();
        if let Some(target) = self.target {
            status.scale_target_kind = Some(format!("{}.{}", target.api_version, target.kind));
            status.scale_target_gvkr = Some(GroupVersionKindResource {
                group: target.group.clone(),
                version: target.version.clone(),
                kind: target.kind.clone(),
                resource: target.plural.clone(),
            });
        }
        status.original_replica_count = status.original_replica_count.or(self.original_count);
        status.paused_replica_count = self.paused_count;
        status.hpa_name = self.hpa_name.map(str::to_owned);
        status.triggers_types = trigger_types(&object.spec.triggers);
        status.authentications_types = authentication_names(&object.spec.triggers);
        if let Some(metrics) = self.metrics {
            metrics.describe(&mut status);
        }
        for (type_, verdict) in self.conditions {
            conditions::set(&mut status.conditions, type_, verdict);
        }
        status
    }
}

impl Metrics<'_> {
    fn describe(self, status: &mut ScaledObjectStatus) {
        status.resource_metric_names = self.resources.into_iter().map(str::to_owned).collect();
        status.composite_scaler_name = self.is_composite.then(|| COMPOSITE_METRIC.into());
        status.external_metric_names =
            self.activities.iter().map(|(name, _)| (*name).clone()).collect();
        status.triggers_activity = triggers_activity(self.activities, &status.triggers_activity);
        let health = |(name, failures): (&String, i32)| {
            let state = if failures == 0 { "Happy" } else { "Failing" };
            let health = Health { number_of_failures: Some(failures), status: Some(state.into()) };
            (name.clone(), health)
        };
        status.health = self.failures.into_iter().map(health).collect();
    }
}
