//! Keeping the ScaledJob's record on the board.

use super::{JobReport, JobWorker};
use crate::clock;
use crate::controller::Writer;
use crate::decide::jobs::JobDemand;

impl JobWorker {
    pub(super) fn record_pass(&self, report: &JobReport) {
        let (mut record, now) = (self.post.record.lock(), clock::now());
        let count = |jobs: u32| jobs.try_into().unwrap_or(i32::MAX);
        record.describe(self.edition, &self.object.spec.triggers);
        (record.max, record.paused) = (count(self.plan.max), self.plan.paused);
        record.note_feeds(&self.triggers.feeds());
        record.count(&report.triggers, report.refusal.is_some(), now);
        record.note_findings(&self.blueprint.findings);
        record.note_count(count(report.decision.counts.running), || Writer::Jobs, now);
        record.note_demand(JobDemand::unbounded(&self.plan, &report.triggers), now);

        let created = report.decision.create() > 0 && self.creating.failure().is_none();
        if let Some(asked) = report.decision.demand.read_since.filter(|_| created) {
            self.context.metrics.reacted(clock::between(asked, now));
        }
    }
}
