//! Deciding, and carrying the decision out in an order that is safe at every step.

use std::sync::Arc;

use kube::api::PostParams;

use super::{ObjectWorker, target};
use crate::clock;
use crate::controller::Report;
use crate::controller::calls::Failure;
use crate::decide::{Cause, Facts, Scale, TriggerFacts, decide};

/// How often one pass decides again after finding that the count had moved.
const TRIES: usize = 5;

/// How a write to `/scale` ended.
enum Written {
    /// The target's status counted this many pods at the time.
    Done(i32),
    /// The count was not what the decision assumed. It is now this.
    Stale(i32),
}

impl ObjectWorker {
    pub(super) async fn scale(&mut self) -> Arc<Report> {
        let mut tries = 0;
        loop {
            tries += 1;
            let (report, hpa_is_current) = self.settle().await;
            self.post.show(report.clone());
            if let Some(since) = report.decision.refresh_since {
                report.feeds.iter().flatten().for_each(|feed| feed.refresh_since(since));
            }

            let Some(scale) = report.decision.scale else {
                self.scaling.rest();
                self.state = report.decision.state.clone();
                return report;
            };
            if !self.may_scale(scale, hpa_is_current) {
                self.state.observe(&report.decision.state);
                return report;
            }
            let from = self.replicas();
            let written =
                match self.context.gates.scales.run(|| self.write_scale(from, scale.to)).await {
                    Ok(Written::Stale(_)) if tries == TRIES => {
                        Err(Failure { message: "its count keeps changing".into(), code: Some(409) })
                    }
                    written => written,
                };
            let written = written.map_err(|failure| {
                failure.context(format!("cannot scale {} to {}", self.plan.target, scale.to))
            });
            if let Err(failure) = &written {
                self.announce_failure(scale, failure);
            }
            match self.scaling.finish(written) {
                Some(Written::Stale(replicas)) => self.set_replicas(replicas),
                Some(Written::Done(counted)) => {
                    self.target.scale.iter_mut().for_each(|scale| scale.counted = counted);
                    self.state = report.decision.state.clone();
                    self.set_replicas(scale.to);
                    self.announce(from, scale);
                    self.record_write(from, scale, &report);
                    // The answers for the HPA, and the status, depend on the count.
                    let report = Arc::new(self.decide());
                    self.post.show(report.clone());
                    return report;
                }
                None => {
                    self.state.observe(&report.decision.state);
                    return report;
                }
            }
        }
    }

    fn may_scale(&self, scale: Scale, hpa_is_current: bool) -> bool {
        // A stale HPA may undo a write, but waking a workload is worth that risk.
        let worthwhile = hpa_is_current || scale.cause == Cause::Activated;
        worthwhile && self.scaling.may_try() && !self.original_is_unstored()
    }

    /// Decides, and makes the writes that must come before the decision is shown or acted on.
    /// Also says whether the HPA is as it should be.
    async fn settle(&mut self) -> (Arc<Report>, bool) {
        let mut report = self.decide();
        let before = self.hpa().cloned();
        let mut hpa_is_current = self.keep_hpa(&report.triggers, report.decision.parked).await;
        if self.hpa() != before.as_ref() {
            report = self.decide();
            hpa_is_current = self.keep_hpa(&report.triggers, report.decision.parked).await;
        }

        // Until its marks are stored a busy pod holds the count, so a scale-up need not wait for them.
        let rises =
            |scale: Scale| scale.to > self.replicas() && self.may_scale(scale, hpa_is_current);
        let rising = report.decision.scale.is_some_and(rises);
        if !rising && self.write_marks(&report.decision.protection).await {
            report = self.decide();
        }
        if rising && !report.decision.protection.mark.is_empty() {
            self.wake.notify_one();
        }
        // This comes before a scale from zero, so that the first pods have the settings.
        if self.template.is_being_mended() && self.plan.pause.is_none() && self.obstacle().is_none()
        {
            Box::pin(self.mend_template(report.decision.protection.allows_rollout)).await;
            report = self.decide();
        }
        if let Some(pods) = &self.guard.pods
            && report.decision.answers.iter().any(|answer| answer.endangers_pods)
        {
            pods.let_marks_arrive().await;
        }
        (Arc::new(report), hpa_is_current)
    }

    fn decide(&mut self) -> Report {
        let pods = self.guard.pods.as_ref().and_then(|pods| pods.snapshot());
        self.look_at_hpas();
        let hpa = self.owned_hpas().next().cloned();
        let served = hpa.as_ref().map_or(&[][..], |hpa| &hpa.metrics);
        let triggers: Vec<TriggerFacts> =
            self.triggers.observe(pods.as_ref().map(|pods| &pods.addresses), served);
        let paused = self.plan.pause.map(|_| "the ScaledObject is paused".to_owned());
        let refusal = paused.or_else(|| self.obstacle());

        let decision = match &self.target.scale {
            Some(scale) if self.plan.pause.is_some() || refusal.is_none() => {
                let facts = Facts {
                    triggers: &triggers,
                    replicas: scale.replicas,
                    counted: scale.counted,
                    first_ordinal: scale.first_ordinal,
                    hpa: self.hpa_facts(),
                    hpa_metrics: served,
                    pods: pods.as_ref().map(|pods| &*pods.facts),
                };
                decide(&self.plan, &facts, &self.state, clock::now())
            }
            _ => crate::decide::Decision { state: self.state.clone(), ..Default::default() },
        };
        Report { triggers, decision, refusal, feeds: self.triggers.feeds() }
    }

    pub(super) fn replicas(&self) -> i32 {
        self.target.scale.as_ref().map_or(0, |scale| scale.replicas)
    }

    fn set_replicas(&mut self, replicas: i32) {
        self.target.scale.iter_mut().for_each(|scale| scale.replicas = replicas);
    }

    /// A blind write could lower a count that the HPA has just raised, so this one is conditional.
    async fn write_scale(&self, from: i32, to: i32) -> Result<Written, Failure> {
        let handle =
            self.target.handle.as_ref().ok_or_else(|| Failure::new("its kind is not known"))?;
        let mut scale = handle.api().get_scale(handle.name()).await?;
        if target::replicas(&scale) != from {
            return Ok(Written::Stale(target::replicas(&scale)));
        }
        scale.spec.get_or_insert_default().replicas = Some(to);
        let params = PostParams { field_manager: Some("upswell".into()), ..PostParams::default() };
        match handle
            .api()
            .replace_scale(handle.name(), &params, &scale)
            .await
            .map_err(Failure::from)
        {
            Err(failure) if failure.is_conflict() => Ok(Written::Stale(from)),
            written => written.map(|scale| Written::Done(target::counted(&scale))),
        }
    }

    fn announce(&mut self, from: i32, Scale { to, cause }: Scale) {
        self.context.metrics.scaled(cause);
        let reason = match cause {
            Cause::Activated => "KEDAScaleTargetActivated",
            Cause::Deactivated => "KEDAScaleTargetDeactivated",
            Cause::FastScaleUp => "FastScaleUp",
            Cause::BelowMinimum | Cause::Paused => "ScaleTargetSet",
        };
        let note = format!("Scaled {} from {from} to {to}: {cause}", self.plan.target);
        self.announcer.normal(&*self.object.whole(), reason, &note);
    }

    fn announce_failure(&mut self, scale: Scale, failure: &Failure) {
        let reason = match scale.to < self.replicas() {
            true => "KEDAScaleTargetDeactivationFailed",
            false => "KEDAScaleTargetActivationFailed",
        };
        if self.scaling.failure().is_none() && !failure.is_conflict() {
            self.announcer.warning(&*self.object.whole(), reason, &failure.message);
        }
    }
}
