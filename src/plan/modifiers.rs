//! `scalingModifiers`: one formula over the triggers, served as one metric.

use upswell_scaler::MetricType;

use super::object::stated;
use super::{ExternalMetric, Problem, triggers};
use crate::formula::Formula;
use crate::resources::{FallbackBehavior, ScaledObjectSpec, ScalingModifiers};

/// The name of the metric that a formula gives.
pub const COMPOSITE_METRIC: &str = "composite-metric";

/// A valid formula with its target.
#[derive(Clone, Debug, PartialEq)]
pub struct Composite {
    /// The formula.
    pub formula: Formula,
    /// For each of its variables, the index of the trigger that it names.
    pub variables: Vec<usize>,
    /// The metric that the HPA reads.
    pub metric: ExternalMetric,
    /// The object is active while the result is strictly above this.
    pub activation: f64,
}

/// The object's `scalingModifiers`, if any of their fields is set.
pub(super) fn stated_modifiers(spec: &ScaledObjectSpec) -> Option<&ScalingModifiers> {
    let modifiers = spec.advanced.as_ref()?.scaling_modifiers.as_ref()?;
    let ScalingModifiers { formula, target, activation_target, metric_type } = modifiers;
    let fields = [formula, target, activation_target, metric_type];
    fields.iter().any(|field| stated(field.as_ref()).is_some()).then_some(modifiers)
}

impl Composite {
    pub(super) fn of(spec: &ScaledObjectSpec, problems: &mut Vec<Problem>) -> Option<Self> {
        let Some(modifiers) = stated_modifiers(spec) else {
            let behavior = spec.fallback.as_ref().and_then(|fallback| fallback.behavior);
            if behavior == Some(FallbackBehavior::ScalingModifiers) {
                let message = "scalingModifiers needs spec.advanced.scalingModifiers.formula";
                problems.push(Problem::error("spec.fallback.behavior", message));
            }
            return None;
        };
        Self::parse(modifiers, spec).map_err(|problem| problems.push(problem)).ok()
    }

    fn parse(modifiers: &ScalingModifiers, spec: &ScaledObjectSpec) -> Result<Self, Problem> {
        let bad = |field: &str, message: &str| {
            Problem::error(format!("spec.advanced.scalingModifiers.{field}"), message)
        };
        let number = |field, text: &str| {
            let number = text.parse().ok().filter(|number: &f64| number.is_finite());
            number.ok_or_else(|| bad(field, "must be a number"))
        };
        let external =
            triggers::allowed_triggers(&spec.triggers).filter(|(_, t)| !triggers::is_resource(t));
        let (variables, names): (Vec<usize>, Vec<&str>) =
            external.filter_map(|(index, t)| Some((index, stated(t.name.as_ref())?))).unzip();

        let formula = modifiers.formula.as_ref().filter(|formula| !formula.trim().is_empty());
        let formula = formula.ok_or_else(|| bad("formula", "required"))?;
        let formula =
            Formula::parse(formula, &names).map_err(|error| bad("formula", &error.to_string()))?;
        let target = stated(modifiers.target.as_ref()).ok_or_else(|| bad("target", "required"))?;
        let metric_type = match stated(modifiers.metric_type.as_ref()) {
            None | Some("AverageValue") => MetricType::AverageValue,
            Some("Value") => MetricType::Value,
            Some(_) => return Err(bad("metricType", "must be AverageValue or Value")),
        };
        let metric =
            ExternalMetric::new(COMPOSITE_METRIC.into(), number("target", target)?, metric_type)
                .map_err(|message| bad("target", message))?;
        let activation = stated(modifiers.activation_target.as_ref()).unwrap_or("0");
        Ok(Self { formula, variables, metric, activation: number("activationTarget", activation)? })
    }
}
