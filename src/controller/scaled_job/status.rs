//! Putting a pass into words: the status, and the events that mark its changes.

use kube::api::PostParams;
use kube::core::TypeMeta;

use super::{JobWorker, Stored};
use crate::clock;
use crate::controller::JobReport;
use crate::controller::calls::{Failure, fingerprint};
use crate::controller::conditions::{
    self, ACTIVE, PARTIAL_TRIGGER_ERROR, PAUSED, POD_TEMPLATE_VALID, QUOTE_SOURCES, READY,
    SETTINGS_APPLIED, TRIGGER_ERROR, Verdict, no, set, unknown, yes,
};
use crate::controller::status::{
    activities, authentication_names, trigger_types, triggers_activity,
};
use crate::controller::workers::Worker;
use crate::plan::Problem;
use crate::resources::{Condition, ScaledJob, ScaledJobStatus};

const CHECK_FAILED: &str = "ScaledJobCheckFailed";

impl JobWorker {
    fn stored_status(&self) -> ScaledJobStatus {
        self.object.status.clone().unwrap_or_default()
    }

    pub(super) async fn write_status(&mut self, report: &JobReport) {
        let demand = &report.decision.demand;
        if demand.pending && self.status.waits_for_readings() {
            return;
        }
        let stored = self.stored_status();
        let wanted = self.wanted_status(report, stored.clone());
        let ended = !demand.active && self.plan.min == 0;
        let renew = self.status.active_time_is_due(
            stored.last_active_time.as_ref(),
            self.last_active,
            ended,
        );
        let sent = fingerprint(&(&wanted.conditions, &wanted.triggers_activity, self.edition));
        let gist = |status: &ScaledJobStatus| ScaledJobStatus {
            conditions: conditions::without_causes(&status.conditions),
            ..status.clone()
        };
        if !renew
            && (wanted == stored || self.status.last_write.is_futile(sent, fingerprint(&stored)))
        {
            self.status.chore.rest();
        } else {
            let rewords = !renew && gist(&wanted) == gist(&stored);
            let waits = (rewords && self.status.waits_to_reword()) || !self.status.chore.may_try();
            if waits || !self.put_status(wanted).await {
                return;
            }
            self.status.last_write.note(sent, fingerprint(&self.stored_status()));
            self.announce_changes(&stored.conditions);
        }
        let Self { status, announcer, object, blueprint, .. } = self;
        status.announce_findings(announcer, &**object, &blueprint.findings, &stored.conditions);
    }

    async fn put_status(&mut self, mut status: ScaledJobStatus) -> bool {
        status.last_active_time =
            self.last_active.map(clock::to_stored).or(status.last_active_time);
        // The API server takes only the status from this, so the spec can stay behind.
        let object = Stored {
            types: Some(TypeMeta::resource::<ScaledJob>()),
            metadata: self.object.metadata.clone(),
            spec: serde_json::Value::Null,
            status: Some(status),
        };
        let (api, params) = (self.api(), PostParams::default());
        let write = || async {
            let stored = api.replace_status(&self.key.name, &params, &object).await;
            stored.map_err(|error| Failure::from(error).context("cannot write the status"))
        };
        let written = self.context.gates.statuses.run(write).await;
        let Some(stored) = self.status.chore.finish(written) else { return false };
        self.status.written = clock::now();
        self.update(Box::new(stored));
        true
    }

    fn wanted_status(&self, report: &JobReport, mut status: ScaledJobStatus) -> ScaledJobStatus {
        status.triggers_types = trigger_types(&self.object.spec.triggers);
        status.authentications_types = authentication_names(&self.object.spec.triggers);
        if self.state.is_some() {
            let metrics = report.triggers.iter().flat_map(|trigger| &trigger.metrics);
            status.external_metric_names = metrics.map(|metric| metric.name.clone()).collect();
            status.triggers_activity =
                triggers_activity(activities(&report.triggers), &status.triggers_activity);
        }
        let paused = match self.plan.paused {
            true => yes("ScaledJobPaused", "No Job is created or deleted"),
            false => no("ScaledJobUnpaused", "Scaling is not paused"),
        };
        let problems = self.plan.problems.iter().chain(self.triggers.problems());
        for (type_, verdict) in [
            (READY, self.ready(report)),
            (ACTIVE, self.active(report)),
            (PAUSED, paused),
            (POD_TEMPLATE_VALID, conditions::pod_settings(&self.blueprint.findings, None)),
            (SETTINGS_APPLIED, conditions::settings_applied(problems)),
        ] {
            set(&mut status.conditions, type_, verdict);
        }
        status
    }

    fn ready(&self, report: &JobReport) -> Verdict {
        let demand = &report.decision.demand;
        let ready = yes("ScaledJobReady", "The ScaledJob is valid and ready for scaling");
        let mut writes =
            [&self.creating, &self.rollout].into_iter().filter_map(|chore| chore.failure());
        let causes = demand.failures.join("; ");
        match (&report.refusal, writes.find(|failure| !failure.is_conflict())) {
            (Some(refusal), _) => no(CHECK_FAILED, refusal.clone()),
            _ if self.plan.paused => ready,
            (_, Some(failure)) => no(CHECK_FAILED, failure.message.clone()),
            _ if self.triggers.are_all_broken() => {
                no(CHECK_FAILED, Problem::join(self.triggers.problems()))
            }
            _ if causes.is_empty() && demand.pending => Verdict::Unchanged,
            _ if causes.is_empty() => ready,
            _ if demand.active => unknown(PARTIAL_TRIGGER_ERROR, causes),
            _ => no(TRIGGER_ERROR, causes),
        }
    }

    fn active(&self, report: &JobReport) -> Verdict {
        let demand = &report.decision.demand;
        match report.refusal {
            _ if self.plan.paused => Verdict::Unchanged,
            Some(_) => unknown("UnknownState", "The triggers are not being polled"),
            None if self.plan.min > 0 => yes("ScalerActive", "minReplicaCount keeps Jobs running"),
            None if demand.active => yes("ScalerActive", "A trigger is active"),
            None if demand.pending => Verdict::Unchanged,
            None => no("ScalerNotActive", "No trigger is active"),
        }
    }

    /// Sends an event for each condition that has changed since `before`.
    fn announce_changes(&mut self, before: &[Condition]) {
        let after = self.stored_status().conditions;
        let (announcer, object) = (&mut self.announcer, &*self.object);
        for (old, new) in conditions::changes(before, &after) {
            let was_true = old.is_some_and(|old| old.status == "True");
            let Condition { type_, status, reason, message } = new;
            match (type_.as_str(), status.as_str(), reason.as_str()) {
                (READY, "True", _) => {
                    if !self.plan.paused
                        && old.is_none_or(|old| !QUOTE_SOURCES.contains(&&*old.reason))
                    {
                        announcer.normal(
                            object,
                            "KEDAScalersStarted",
                            "Started polling the triggers",
                        );
                    }
                    announcer.normal(object, reason, message);
                }
                (READY, _, TRIGGER_ERROR | PARTIAL_TRIGGER_ERROR) => {
                    announcer.warning(object, "KEDAScalerFailed", message)
                }
                (READY | SETTINGS_APPLIED, "False", _) => {
                    announcer.warning(object, reason, message)
                }
                (ACTIVE, "True", _) => announcer.normal(object, "ScaledJobActive", message),
                (ACTIVE, "False", _) if was_true => {
                    announcer.normal(object, "ScaledJobInactive", message)
                }
                (PAUSED, ..) if was_true || status == "True" => {
                    announcer.normal(object, reason, message)
                }
                _ => {}
            }
        }
    }
}
