//! Putting a pass into words: the conditions, and the events that mark their changes.
//!
//! A message holds no value or count that moves with the load, or every poll would be a write.

use std::borrow::Cow;

use upswell_scaler::Level;
use upswell_scaler::text::printable;

use super::ObjectWorker;
use crate::controller::Report;
use crate::controller::conditions::{
    self, ACTIVE, FALLBACK_EXISTS, PARTIAL_TRIGGER_ERROR, PAUSED, POD_TEMPLATE_VALID,
    QUOTE_SOURCES, READY, SETTINGS_APPLIED, TRIGGER_ERROR, Verdict, find, no, unknown, yes,
};
use crate::decide::{Activity, Hold, Value};
use crate::plan::{FastScaleUp, Problem};
use crate::resources::Condition;

const FALLBACK: &str = "Fallback";
const HPA_ACTIVE: &str = "HPAActive";
const REQUESTS_SET: &str = "ResourceRequestsSet";
const BUSY_PODS_PROTECTED: &str = "BusyPodsProtected";
const FAST_SCALE_UP: &str = "FastScaleUp";

const CHECK_FAILED: &str = "ScaledObjectCheckFailed";

impl ObjectWorker {
    pub(super) fn conditions(&self, report: &Report) -> Vec<(&'static str, Verdict)> {
        let missing = |problem| no("MissingResourceRequest", problem);
        // KEDA's four come first and in its order, since scripts read them by position.
        vec![
            (READY, self.ready(report)),
            (ACTIVE, self.active(report)),
            (FALLBACK, fallback(report)),
            (PAUSED, self.paused()),
            (HPA_ACTIVE, self.hpa_active()),
            (POD_TEMPLATE_VALID, self.pod_template_valid()),
            (SETTINGS_APPLIED, self.settings_applied()),
            (REQUESTS_SET, self.requests.problem.clone().map_or(Verdict::Absent, missing)),
            (BUSY_PODS_PROTECTED, self.busy_pods_protected(report)),
            (FAST_SCALE_UP, self.fast_scale_up(report)),
        ]
    }

    fn ready(&self, report: &Report) -> Verdict {
        let demand = &report.decision.demand;
        let paused = self.plan.pause.is_some();
        if let Some(obstacle) = self
            .obstacle()
            .filter(|obstacle| !paused || Some(obstacle) != self.autoscaler.conflict.as_ref())
        {
            let unreadable = self.plan.is_valid()
                && self.target.chore.failure().is_some_and(|failure| !failure.is_refusal());
            return no(
                if unreadable { "ErrorGettingCurrentReplicas" } else { CHECK_FAILED },
                obstacle,
            );
        }
        let writes =
            [&self.autoscaler.chore, &self.scaling].into_iter().filter_map(|chore| chore.failure());
        if let Some(failure) = writes.into_iter().find(|failure| !failure.is_conflict()) {
            return no(CHECK_FAILED, failure.message.clone());
        }
        if !paused && self.triggers.are_all_broken() {
            return no(CHECK_FAILED, Problem::join(self.triggers.problems()));
        }
        match (demand.failures().join("; "), demand.activity) {
            (causes, Activity::Active) if !causes.is_empty() => {
                unknown(PARTIAL_TRIGGER_ERROR, causes)
            }
            (causes, _) if !causes.is_empty() => no(TRIGGER_ERROR, causes),
            _ if demand.is_pending() || (!paused && self.hpa().is_none()) => Verdict::Unchanged,
            _ => yes("ScaledObjectReady", "The ScaledObject is valid and ready for scaling"),
        }
    }

    fn active(&self, report: &Report) -> Verdict {
        let decision = &report.decision;
        let empty = report
            .triggers
            .iter()
            .filter(|t| t.observation.reading().is_some_and(|r| r.level == Level::NoData));
        let no_data: String = empty
            .map(|t| format!("; trigger {} has no data, which counts as 0", t.label))
            .collect();
        let noting = |message: &'static str| match no_data.is_empty() {
            true => Cow::from(message),
            false => format!("{message}{no_data}").into(),
        };
        let cooling = decision.holds.iter().any(|hold| matches!(hold, Hold::Cooldown(_)));
        match decision.demand.activity {
            _ if self.plan.pause.is_some() => Verdict::Unchanged,
            _ if report.refusal.is_some() => {
                unknown("UnknownState", "The triggers are not being polled")
            }
            Activity::Active if self.plan.forced_active => {
                yes("ScalerActive", "Activation is forced")
            }
            Activity::Active => yes("ScalerActive", noting("A trigger is active")),
            Activity::Inactive if cooling => {
                no("ScalerCooldown", noting("No trigger is active, and the cooldown has not ended"))
            }
            Activity::Inactive => no("ScalerNotActive", noting("No trigger is active")),
            Activity::Unknown if decision.demand.is_pending() => Verdict::Unchanged,
            Activity::Unknown => {
                no("ScalerNotActive", "A trigger cannot be read, so the count holds")
            }
        }
    }

    fn paused(&self) -> Verdict {
        let message = match (self.plan.pause, self.plan.scale_in_paused, self.plan.scale_out_paused)
        {
            (Some(_), ..) => "Scaling is paused",
            (None, true, true) => "Scale-in and scale-out are paused",
            (None, true, false) => "Scale-in is paused",
            (None, false, true) => "Scale-out is paused",
            (None, false, false) => return no("ScaledObjectUnpaused", "Scaling is not paused"),
        };
        yes("ScaledObjectPaused", message)
    }

    fn hpa_active(&self) -> Verdict {
        let Some(scaling) = self.hpa().and_then(|hpa| hpa.scaling.as_ref()) else {
            return Verdict::Absent;
        };
        match (scaling.status.as_str(), scaling.reason.as_str()) {
            ("True", _) => yes("HPAActive", "The HPA can work out a replica count"),
            (_, "ScalingDisabled") => {
                yes("ScalingDisabled", "The HPA rests while the target has no replicas")
            }
            (_, "") => no("HPAMetricsUnavailable", scaling.message.clone()),
            (_, reason) => no(reason.to_owned(), scaling.message.clone()),
        }
    }

    fn pod_template_valid(&self) -> Verdict {
        let Some(findings) =
            self.template.findings.as_ref().filter(|_| self.target.scale.is_some())
        else {
            return unknown(
                "TemplateNotFound",
                "The target has no pod template that upswell can read",
            );
        };
        let preface = self
            .template
            .is_being_mended()
            .then(|| format!("The template has not been mended: {}.", self.template.delay()));
        conditions::pod_settings(findings, preface)
    }

    fn settings_applied(&self) -> Verdict {
        conditions::settings_applied(self.plan.problems.iter().chain(self.triggers.problems()))
    }

    fn busy_pods_protected(&self, report: &Report) -> Verdict {
        let decision = &report.decision;
        if !decision.protection.enabled {
            return Verdict::Absent;
        }
        let failure =
            self.guard.chore.failure().map(|failure| format!(": {failure}")).unwrap_or_default();
        let hold = decision.holds.iter().find(|hold| hold.is_unprotected_pod());
        match (hold, decision.protection.unmatched.as_slice()) {
            (Some(hold), _) => {
                no("CountHeld", format!("The count is held because {hold}{failure}"))
            }
            (None, _) if !failure.is_empty() => {
                no("MarksNotStored", format!("Marks are out of date{failure}"))
            }
            (None, [worker, ..]) => no(
                "UnmatchedWorker",
                format!(
                    "Busy worker {} matches the trigger but no pod of the target, so it cannot be protected",
                    printable(worker, 200)
                ),
            ),
            (None, []) => yes("BusyPodsMarked", "Pods are marked while they are busy"),
        }
    }

    fn fast_scale_up(&self, report: &Report) -> Verdict {
        match self.plan.fast_scale_up {
            FastScaleUp::LeftToHpa(field) => no(
                "ScaleUpRuleStated",
                format!("behavior.scaleUp.{field} could limit a scale-up, so the HPA does it"),
            ),
            _ if report.decision.holds.contains(&Hold::ScaleUpContested) => no(
                "ScaleUpContested",
                format!("Scale-up is left to the HPA because {}", Hold::ScaleUpContested),
            ),
            _ => Verdict::Absent,
        }
    }

    /// Sends an event for each condition that has changed since `before`.
    pub(super) fn announce_changes(&mut self, before: &[Condition]) {
        let Self { object, announcer, plan, .. } = self;
        let object = &object.whole();
        let was = |type_, status: &str| find(before, type_).is_some_and(|old| old.status == status);
        let after = object.status.as_ref().map_or(&[][..], |status| &status.conditions);
        for (old, new) in conditions::changes(before, after) {
            let mut normal = |reason, note: &str| announcer.normal(&**object, reason, note);
            match (new.type_.as_str(), new.status.as_str(), new.reason.as_str()) {
                (READY, "True", reason) => {
                    let was_polling = old.is_some_and(|old| QUOTE_SOURCES.contains(&&*old.reason));
                    if !was_polling && plan.pause.is_none() {
                        normal("KEDAScalersStarted", "Started polling the triggers");
                    }
                    normal(reason, &new.message);
                }
                (PAUSED, "True", reason) => normal(reason, &new.message),
                (PAUSED, _, reason) if was(PAUSED, "True") => normal(reason, &new.message),
                (FALLBACK, "True", _) => normal("ScaledObjectFallbackActivated", &new.message),
                (FALLBACK, ..) if was(FALLBACK, "True") => {
                    normal("ScaledObjectFallbackDeactivated", &new.message)
                }
                (READY, _, TRIGGER_ERROR | PARTIAL_TRIGGER_ERROR) => {
                    let reason = if plan.composite.is_some() {
                        "KEDAMetricSourceFailed"
                    } else {
                        "KEDAScalerFailed"
                    };
                    announcer.warning(&**object, reason, &new.message);
                }
                (READY, "False", _) => announcer.warning(&**object, CHECK_FAILED, &new.message),
                (SETTINGS_APPLIED | REQUESTS_SET | BUSY_PODS_PROTECTED, "False", reason) => {
                    announcer.warning(&**object, reason, &new.message);
                }
                _ => {}
            }
        }
    }

    pub(super) fn announce_findings(&mut self, before: &[Condition]) {
        if let Some(findings) = &self.template.findings {
            self.status.announce_findings(
                &mut self.announcer,
                &*self.object.whole(),
                findings,
                before,
            );
        }
    }
}

fn fallback(report: &Report) -> Verdict {
    let demand = &report.decision.demand;
    if demand.falling_back {
        let causes = report
            .triggers
            .iter()
            .filter_map(|t| Some(format!("trigger {}: {}", t.label, t.observation.failure()?)));
        return yes(
            FALLBACK_EXISTS,
            format!("Falling back because {}", causes.collect::<Vec<_>>().join("; ")),
        );
    }
    match demand.signals.iter().any(|signal| signal.value == Value::Pending) {
        true => Verdict::Unchanged,
        false => no("NoFallbackFound", "No trigger is falling back"),
    }
}
