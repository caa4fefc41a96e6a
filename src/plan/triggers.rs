//! One trigger, built with its credentials. A trigger that cannot be built fails alone.

use std::collections::BTreeSet;
use std::sync::Arc;

use upswell_scaler::text::printable;
use upswell_scaler::{
    Built, Catalog, ConfigError, Host, Inputs, Instance, Kind, Level, Metric, MetricType, Reading,
    Trigger,
};

use super::credentials::Credentials;
use super::object::stated;
use super::{Problem, modifiers};
use crate::resources::{self, ScaledJob, ScaledObject};

/// The most triggers that one object may have.
const MAX_TRIGGERS: usize = 128;
/// The most keys in one trigger's `metadata`.
const MAX_PARAMETERS: usize = 256;

/// The object that holds a list of triggers.
#[derive(Clone, Copy)]
pub struct Owner<'a> {
    /// Its namespace.
    pub namespace: &'a str,
    /// Its name.
    pub name: &'a str,
    /// It has a formula, which supplies the target.
    pub under_formula: bool,
    /// The trigger types that this binary knows.
    pub catalog: &'a Catalog,
    /// What scalers are given.
    pub host: &'a Arc<Host>,
}

impl<'a> Owner<'a> {
    /// A ScaledObject as the owner of its triggers.
    pub fn scaled_object(
        object: &'a ScaledObject,
        catalog: &'a Catalog,
        host: &'a Arc<Host>,
    ) -> Self {
        Self {
            namespace: object.metadata.namespace.as_deref().unwrap_or("default"),
            name: object.metadata.name.as_deref().unwrap_or_default(),
            under_formula: modifiers::stated_modifiers(&object.spec).is_some(),
            catalog,
            host,
        }
    }

    /// A ScaledJob as the owner of its triggers.
    pub fn scaled_job(job: &'a ScaledJob, catalog: &'a Catalog, host: &'a Arc<Host>) -> Self {
        let namespace = job.metadata.namespace.as_deref().unwrap_or("default");
        let name = job.metadata.name.as_deref().unwrap_or_default();
        Self { namespace, name, under_formula: false, catalog, host }
    }
}

/// One trigger, ready to be read or known to be broken.
#[derive(Clone)]
pub struct TriggerPlan {
    /// Its place in `spec.triggers`.
    pub index: usize,
    /// What to call it in messages: its name, or else its type.
    pub label: String,
    /// How the HPA compares its metric with the target.
    pub metric_type: MetricType,
    /// `useCachedMetrics`.
    pub cached: bool,
    /// The scaler, unless `problems` has an error or the credentials were out of reach.
    pub built: Option<Built>,
    /// What is wrong with it.
    pub problems: Vec<Problem>,
}

/// A metric that upswell serves to the HPA.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ExternalMetric {
    /// Such as `s0-prometheus`.
    pub name: String,
    /// The target in thousandths, at least 1.
    pub target: i64,
    /// The target is for each replica (`AverageValue`), not for the whole (`Value`).
    pub per_replica: bool,
    /// The value counts replicas, so it carries no noise.
    pub exact: bool,
}

impl ExternalMetric {
    pub(super) fn new(name: String, target: f64, type_: MetricType) -> Result<Self, &'static str> {
        let target = to_milli(target);
        if target < 1 {
            return Err("the target must be 0.001 or more");
        }
        Ok(Self { name, target, per_replica: type_ == MetricType::AverageValue, exact: false })
    }
}

/// A value in the thousandths that the HPA counts in. Negative values and NaN become 0.
pub fn to_milli(value: f64) -> i64 {
    const LARGEST: f64 = 9.2e15;
    (value.clamp(0.0, LARGEST) * 1000.0).round() as i64
}

impl TriggerPlan {
    /// Builds a trigger. Without `credentials`, it checks all that does not depend on them.
    pub fn new(
        index: usize,
        spec: &resources::Trigger,
        owner: Owner,
        credentials: Option<Credentials>,
    ) -> Self {
        let mut plan = Self::unbuilt(index, spec);
        match plan.kind(spec, owner.catalog) {
            Ok(kind) => plan.build(kind, spec, owner, credentials),
            Err(problem) => plan.problems.push(problem),
        }
        plan
    }

    /// A trigger whose credentials could not be read.
    pub fn without_credentials(index: usize, spec: &resources::Trigger, cause: &str) -> Self {
        let mut plan = Self::unbuilt(index, spec);
        plan.problems.push(Problem::error(format!("spec.triggers[{index}]"), cause));
        plan
    }

    fn unbuilt(index: usize, spec: &resources::Trigger) -> Self {
        Self {
            index,
            label: printable(stated(spec.name.as_ref()).unwrap_or(&spec.type_), 63),
            metric_type: metric_type(spec).ok().flatten().unwrap_or_default(),
            cached: spec.use_cached_metrics.unwrap_or(false),
            built: None,
            problems: Vec::new(),
        }
    }

    /// The scaler to poll, if this is a working trigger with a source.
    pub fn instance(&self) -> Option<&Arc<Instance>> {
        match &self.built {
            Some(Built::Polled(instance)) => Some(instance),
            _ => None,
        }
    }

    /// The prefix of this trigger's metric names.
    pub fn prefix(&self) -> String {
        format!("s{}-", self.index)
    }

    /// Its external metrics, or `None` while they cannot be known: the trigger is broken, or its
    /// source names them and `reading` is not there to tell.
    pub fn metrics(&self, reading: Option<&Reading>) -> Option<Vec<ExternalMetric>> {
        let metric = |name: &str, target| {
            ExternalMetric::new(format!("{}{name}", self.prefix()), target, self.metric_type).ok()
        };
        let Built::Polled(instance) = self.built.as_ref()? else { return Some(Vec::new()) };
        match (&instance.metric, reading.map(|reading| &reading.level)) {
            (Metric::Fixed { name, target, exact }, _) => {
                // Under a formula the trigger's own target is optional, and unused.
                let metric =
                    target.and_then(|target| metric(name, target)).or_else(|| metric(name, 1.0))?;
                Some(vec![ExternalMetric { exact: *exact, ..metric }])
            }
            (Metric::Reported, Some(Level::Reported(samples))) if !samples.is_empty() => {
                samples.iter().map(|sample| metric(&sample.name, sample.target)).collect()
            }
            (Metric::Reported, _) => None,
        }
    }

    /// A metric that stands for those that cannot be known. While it fails, the HPA may raise the
    /// count on other triggers but never lowers it.
    pub fn stand_in_metric(&self) -> ExternalMetric {
        let name = format!("{}unavailable", self.prefix());
        ExternalMetric { name, target: 1000, per_replica: true, exact: false }
    }

    fn field(&self, rest: &str) -> String {
        format!("spec.triggers[{}].{rest}", self.index)
    }

    fn kind<'a>(
        &self,
        spec: &resources::Trigger,
        catalog: &'a Catalog,
    ) -> Result<&'a Kind, Problem> {
        let kind = catalog.get(&spec.type_).ok_or_else(|| {
            let hint = catalog.hint(&spec.type_);
            let name = printable(&spec.type_, 63);
            Problem::error(
                self.field("type"),
                format!("trigger type \"{name}\" is not supported; {hint}"),
            )
        })?;
        if spec.metadata.len() > MAX_PARAMETERS {
            let message = format!("has over {MAX_PARAMETERS} parameters");
            return Err(Problem::error(self.field("metadata"), message));
        }
        let bad_type = |message| Problem::error(self.field("metricType"), message);
        if metric_type(spec).map_err(bad_type)? == Some(MetricType::Utilization)
            && !is_resource(spec)
        {
            return Err(bad_type("Utilization is for cpu and memory triggers only"));
        }
        if self.cached && (is_resource(spec) || kind.name == "cron") {
            let message = format!("not allowed on {} triggers", kind.name);
            return Err(Problem::error(self.field("useCachedMetrics"), message));
        }
        Ok(kind)
    }

    fn build(
        &mut self,
        kind: &Kind,
        spec: &resources::Trigger,
        owner: Owner,
        credentials: Option<Credentials>,
    ) {
        let resolved = credentials.is_some();
        let Credentials { auth, env, identity, gaps } = credentials.unwrap_or_default();
        let trigger = Trigger {
            kind: spec.type_.clone(),
            namespace: owner.namespace.into(),
            object: owner.name.into(),
            metric_type: metric_type(spec).ok().flatten(),
            under_formula: owner.under_formula,
            inputs: Inputs { metadata: spec.metadata.clone(), auth, env },
            identity,
            host: owner.host.clone(),
        };
        let whole = format!("spec.triggers[{}]", self.index);
        self.problems.extend(gaps.iter().map(|gap| Problem::warning(&whole, gap)));
        for unknown in kind.unknown_parameters(&trigger.inputs) {
            let field = self.field(&format!("metadata.{}", printable(&unknown.key, 63)));
            let warning = Problem::warning(field, unknown.message);
            self.problems.push(Problem { near_miss: unknown.near_miss, ..warning });
        }
        let built = match resolved {
            true => kind.build(&trigger).map(Some),
            false => kind.build_unresolved(&trigger, spec.authentication_ref.is_some()),
        };
        match built.and_then(|built| check_target(built, owner.under_formula)) {
            Ok(built) => self.built = built,
            Err(errors) => {
                let errors: Vec<_> = errors.into_iter().map(|error| self.locate(error)).collect();
                self.problems.extend(errors);
            }
        }
    }

    fn locate(&self, error: ConfigError) -> Problem {
        let field = match error.parameter.as_str() {
            "metricType" | "metadata" => self.field(&error.parameter),
            "podIdentity" => self.field("authenticationRef"),
            parameter => self.field(&format!("metadata.{parameter}")),
        };
        Problem::error(field, error.message)
    }
}

fn check_target(
    built: Option<Built>,
    under_formula: bool,
) -> Result<Option<Built>, Vec<ConfigError>> {
    if let Some(Built::Polled(instance)) = &built
        && let Metric::Fixed { target, .. } = instance.metric
        && !under_formula
    {
        ExternalMetric::new(String::new(), target.unwrap_or(0.0), MetricType::AverageValue)
            .map_err(|message| vec![ConfigError::invalid("metadata", message)])?;
    }
    Ok(built)
}

fn metric_type(spec: &resources::Trigger) -> Result<Option<MetricType>, &'static str> {
    let parse = |text| match text {
        "AverageValue" => Ok(MetricType::AverageValue),
        "Value" => Ok(MetricType::Value),
        "Utilization" => Ok(MetricType::Utilization),
        _ => Err("must be AverageValue, Value or Utilization"),
    };
    stated(spec.metric_type.as_ref()).map(parse).transpose()
}

/// Whether the HPA reads this trigger by itself.
pub fn is_resource(spec: &resources::Trigger) -> bool {
    matches!(spec.type_.as_str(), "cpu" | "memory")
}

/// The triggers that are worth a look, with their places. A longer list is an error as a whole, and
/// anybody can send one to the webhook.
pub fn allowed_triggers(
    list: &[resources::Trigger],
) -> impl Iterator<Item = (usize, &resources::Trigger)> {
    list.iter().enumerate().take(MAX_TRIGGERS)
}

/// What is wrong with a list of triggers as a whole.
pub(super) fn check_list(triggers: &[resources::Trigger]) -> Vec<Problem> {
    if !(1..=MAX_TRIGGERS).contains(&triggers.len()) {
        let message = format!("needs from 1 to {MAX_TRIGGERS} triggers, got {}", triggers.len());
        return vec![Problem::error("spec.triggers", message)];
    }
    let mut seen = BTreeSet::new();
    let repeated = triggers.iter().enumerate().filter_map(|(index, trigger)| {
        let name = stated(trigger.name.as_ref()).filter(|name| !seen.insert(*name))?;
        let message = format!("another trigger is also named \"{}\"", printable(name, 63));
        Some(Problem::error(format!("spec.triggers[{index}].name"), message))
    });
    repeated.collect()
}
