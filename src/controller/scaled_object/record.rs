//! Keeping the object's record on the board.

use serde_json::Value;

use super::ObjectWorker;
use crate::clock;
use crate::controller::{Report, Writer};
use crate::decide::{Cause, Scale};

impl ObjectWorker {
    pub(super) fn record_pass(&self, report: &Report) {
        let (mut record, now) = (self.post.record(), clock::now());
        if !record.describes(self.edition) {
            record.describe(self.edition, &self.object.whole().spec.triggers);
        }
        (record.max, record.paused) = (self.plan.max, self.plan.pause.is_some());
        record.note_feeds(&report.feeds);
        record.count(&report.triggers, report.refusal.is_some() && self.plan.pause.is_none(), now);
        record.note_findings(self.template.findings.as_deref().unwrap_or_default());
        // Changes are noted where their writer is known, which may be a pass later.
        record.replicas = self.target.scale.as_ref().map(|s| record.replicas.unwrap_or(s.replicas));
        if let Some((to, at)) = self.hpa().and_then(|hpa| Some((hpa.desired, hpa.scaled_at?))) {
            record.history.credit_hpa(to, at);
        }
        record.note_demand(report.decision.demand.asks(self.replicas()), now);
    }

    /// `replicas` is from `/scale`, which was read just after `workload`.
    pub(super) fn record_target(&self, workload: &Value, replicas: i32) {
        let (stated, now) = (&workload["spec"]["replicas"], clock::now());
        match stated.as_i64().and_then(|stated| stated.try_into().ok()) {
            Some(stated) => self.post.record().note_count(stated, || Writer::of(workload), now),
            None => self.post.record().note_count(replicas, || Writer::Unknown, now),
        }
    }

    pub(super) fn record_write(&self, from: i32, Scale { to, cause }: Scale, report: &Report) {
        let (mut record, now) = (self.post.record(), clock::now());
        record.note_count(from, || Writer::Unknown, now);
        record.note_count(to, || Writer::Upswell(cause), now);
        let signals = report.decision.demand.signals.iter();
        let newest = signals.filter_map(|signal| Some(signal.read_at? - signal.took)).max();
        if let (Some(asked), Cause::Activated | Cause::FastScaleUp) = (newest, cause) {
            self.context.metrics.reacted(clock::between(asked, now));
        }
    }
}
