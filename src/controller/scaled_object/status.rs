//! Writing the status: on a change of substance, and otherwise rarely.

use kube::api::PostParams;

use super::ObjectWorker;
use crate::clock;
use crate::controller::calls::{Failure, digest, fingerprint, unless_gone};
use crate::controller::workers::Worker;
use crate::controller::{Report, conditions};
use crate::decide::{Activity, State};
use crate::resources::{ScaledObject, ScaledObjectStatus};

/// The state that an object's stored status implies.
pub(super) fn resume(object: &ScaledObject) -> State {
    let Some(status) = object.status.as_ref().filter(|status| !status.conditions.is_empty()) else {
        return State::default();
    };
    let failures = (0..object.spec.triggers.len()).map(|index| {
        let mut own =
            status.health.iter().filter(|(metric, _)| metric.starts_with(&format!("s{index}-")));
        own.find_map(|(_, health)| health.number_of_failures).unwrap_or(0)
    });
    let last_active = status.last_active_time.as_ref().map(|time| time.0.into());
    State::resume(last_active, failures, status.paused_replica_count, clock::now())
}

impl ObjectWorker {
    /// Whether a count that deletion must restore exists only in memory.
    pub(super) fn original_is_unstored(&self) -> bool {
        self.plan.restore && self.target.original.is_some() && self.object.original_count.is_none()
    }

    pub(super) async fn store_original_count(&mut self) {
        if self.original_is_unstored() && self.status.chore.may_try() {
            let original_replica_count = self.target.original;
            let status = ScaledObjectStatus { original_replica_count, ..self.object.status() };
            self.put_status(Box::new(status)).await;
        }
    }

    pub(super) async fn write_status(&mut self, report: &Report) {
        let awaiting_pods = self.guard.pods.as_ref().is_some_and(|pods| pods.snapshot().is_none());
        if (report.decision.demand.is_pending() || awaiting_pods)
            && self.status.waits_for_readings()
        {
            return;
        }

        let ended = report.decision.demand.activity == Activity::Inactive;
        let stored_time = self.object.last_active_time.as_ref();
        let renew = self.status.active_time_is_due(stored_time, self.state.last_active, ended);
        let said = digest(&self.statement(report));
        match !renew && self.object.agrees_with == Some(said) {
            true => self.status.chore.rest(),
            false => Box::pin(self.write_differences(report, said, renew)).await,
        }
    }

    /// `said` is the digest of the statement. With `renew`, `lastActiveTime` alone is worth a write.
    async fn write_differences(&mut self, report: &Report, said: u64, renew: bool) {
        let object = self.object.whole();
        let mut wanted = self.statement(report).status_of(&object);
        let stored = { object }.status.unwrap_or_default();
        let sent = fingerprint(&ScaledObjectStatus { last_active_time: None, ..wanted.clone() });
        if !renew
            && (wanted == stored || self.status.last_write.is_futile(sent, fingerprint(&stored)))
        {
            self.object.agrees_with = Some(said);
            self.announce_findings(&stored.conditions);
            return self.status.chore.rest();
        }
        let rewords = !renew && only_causes_differ(&wanted, &stored);
        if (rewords && self.status.waits_to_reword()) || !self.status.chore.may_try() {
            return;
        }

        wanted.last_active_time =
            self.state.last_active.map(clock::to_stored).or(wanted.last_active_time);
        if self.put_status(Box::new(wanted)).await {
            self.status.last_write.note(sent, fingerprint(&self.object.status()));
            self.announce_changes(&stored.conditions);
            self.announce_findings(&stored.conditions);
        }
    }

    async fn put_status(&mut self, status: Box<ScaledObjectStatus>) -> bool {
        let write = || async {
            let object = ScaledObject { status: Some(*status), ..*self.object.whole() };
            let stored =
                self.api().replace_status(&self.key.name, &PostParams::default(), &object).await;
            stored
                .map(Box::new)
                .map_err(|error| Failure::from(error).context("cannot write the status"))
        };
        let written = self.context.gates.statuses.run_unless(&self.wake, write).await;
        let written = written.and_then(|written| self.status.chore.finish(unless_gone(written)));
        let Some(object) = written.flatten() else { return false };
        self.status.written = clock::now();
        self.update(object);
        true
    }
}

/// Whether all that differs is what a source said of its failure, which can change at every poll.
fn only_causes_differ(wanted: &ScaledObjectStatus, stored: &ScaledObjectStatus) -> bool {
    let without_causes = |status: &ScaledObjectStatus| ScaledObjectStatus {
        conditions: conditions::without_causes(&status.conditions),
        ..status.clone()
    };
    without_causes(wanted) == without_causes(stored)
}
