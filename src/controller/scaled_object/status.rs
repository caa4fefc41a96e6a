//! Writing the status: on a change of substance, and otherwise rarely.

use kube::api::PostParams;

use super::ObjectWorker;
use crate::clock;
use crate::controller::calls::{Failure, digest, fingerprint, unless_gone};
use crate::controller::workers::Worker;
use crate::controller::{Report, conditions};
use crate::decide::{Activity, State};
use crate::resources::{Condition, ScaledObject, ScaledObjectStatus};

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
            let with_count = |worker: &Self, object: &ScaledObject| ScaledObjectStatus {
                original_replica_count: worker.target.original,
                ..object.status.clone().unwrap_or_default()
            };
            self.put_status(with_count).await;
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
        if !renew && self.object.agrees_with == Some(said) {
            return self.status.chore.rest();
        }
        let Some(sent) = self.write_to_make(report, said, renew) else { return };
        let wanted = |worker: &Self, object: &ScaledObject| {
            let mut status = worker.statement(report).status_of(object);
            status.last_active_time =
                worker.state.last_active.map(clock::to_stored).or(status.last_active_time);
            status
        };
        if let Some(before) = self.put_status(wanted).await {
            self.status.last_write.note(sent, fingerprint(&self.object.status()));
            self.announce_changes(&before);
            self.announce_findings(&before);
        }
    }

    /// The fingerprint of the status to write, if a write is due. `said` is the digest of the
    /// statement. With `renew`, `lastActiveTime` alone is worth one.
    fn write_to_make(&mut self, report: &Report, said: u64, renew: bool) -> Option<u64> {
        let object = self.object.whole();
        let wanted = self.statement(report).status_of(&object);
        let stored = object.status.unwrap_or_default();
        let sent = fingerprint(&ScaledObjectStatus { last_active_time: None, ..wanted.clone() });
        if !renew
            && (wanted == stored || self.status.last_write.is_futile(sent, fingerprint(&stored)))
        {
            self.object.agrees_with = Some(said);
            self.announce_findings(&stored.conditions);
            self.status.chore.rest();
            return None;
        }
        let rewords = !renew && only_causes_differ(&wanted, &stored);
        let waits = (rewords && self.status.waits_to_reword()) || !self.status.chore.may_try();
        (!waits).then_some(sent)
    }

    /// Writes a status, and gives the conditions that it replaced. `make` runs only when the write
    /// has its turn, since after a start thousands may wait.
    async fn put_status(
        &mut self,
        make: impl FnOnce(&Self, &ScaledObject) -> ScaledObjectStatus,
    ) -> Option<Vec<Condition>> {
        let write = || async {
            let mut object = self.object.whole();
            object.status = Some(make(self, &object));
            let stored =
                self.api().replace_status(&self.key.name, &PostParams::default(), &*object).await;
            stored
                .map(Box::new)
                .map_err(|error| Failure::from(error).context("cannot write the status"))
        };
        let written = self.context.gates.statuses.run_unless(&self.wake, write).await;
        let object = self.status.chore.finish(unless_gone(written?))??;
        let before = self.object.status().conditions;
        self.status.written = clock::now();
        self.update(object);
        Some(before)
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
