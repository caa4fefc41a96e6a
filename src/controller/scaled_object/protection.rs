//! Watching the target's pods while they need it, and keeping their marks.

use std::time::{Duration, SystemTime};

use super::ObjectWorker;
use crate::clock;
use crate::controller::calls::Chore;
use crate::controller::pods::{self, PodWatch};
use crate::decide::{MARKS_OUTLAST_OUTAGE, Protection};
use crate::plan::Pause;

const PODS_LEAVE_WITHIN: Duration = Duration::from_secs(120);

pub(super) struct Guard {
    pub pods: Option<Box<PodWatch>>,
    marks: Leftovers,
    /// Since when no reading has kept the marks up.
    unattended: Option<SystemTime>,
    /// Writing marks.
    pub chore: Chore,
}

/// The marks that may be on pods.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Leftovers {
    None,
    /// On the target's pods, where the watch finds them.
    OnTarget,
    /// On pods that are no longer the target's.
    Abandoned,
}

impl Guard {
    pub fn new(may_have_marks: bool) -> Self {
        let marks = if may_have_marks { Leftovers::OnTarget } else { Leftovers::None };
        Self { pods: None, marks, unattended: None, chore: Chore::default() }
    }

    pub fn may_have_marks(&self) -> bool {
        self.marks != Leftovers::None
    }

    /// The object has another target now.
    pub fn abandon_pods(&mut self) {
        self.pods = None;
        if self.may_have_marks() {
            self.marks = Leftovers::Abandoned;
        }
    }
}

impl ObjectWorker {
    pub(super) async fn follow_pods(&mut self, running: bool) {
        let protects = running && self.plan.protect_busy && self.triggers.name_busy_pods();
        let now = clock::now();
        self.guard.unattended = (!protects).then(|| self.guard.unattended.unwrap_or(now));
        let abandoned = self.guard.marks == Leftovers::Abandoned;
        let needless =
            abandoned || (self.guard.may_have_marks() && self.marks_have_served(running));
        if needless && self.guard.chore.may_try() {
            self.release_marks().await;
        }
        if protects && self.guard.marks == Leftovers::None {
            self.guard.marks = Leftovers::OnTarget;
        }

        // A fallback with a `Value` target divides by the Ready pods.
        let counts_ready = running && self.plan.fallback.is_some() && self.has_whole_value_target();
        let selector = self.target.scale.as_ref().and_then(|scale| scale.selector.as_deref());
        let selector = selector.filter(|_| protects || counts_ready);
        if self.guard.pods.as_ref().map(|pods| pods.selector()) != selector {
            let start = |selector| {
                PodWatch::start(&self.context.client, &self.key, selector, self.wake.clone())
            };
            self.guard.pods = selector.map(start).map(Box::new);
        }
    }

    /// Whether marks that no reading keeps up any more should go. If not yet, it looks again later.
    fn marks_have_served(&mut self, running: bool) -> bool {
        let Some(since) = self.guard.unattended else { return false };
        let (limit, recheck) = match self.plan.pause {
            // The marks choose which pods a lower count takes, so they stay until those are gone.
            Some(Pause::At(count))
                if self.state.paused_count() != Some(count) || self.has_surplus_pods() =>
            {
                (PODS_LEAVE_WITHIN, Duration::from_secs(1))
            }
            // An object that is merely stuck may still have busy pods.
            None if !running && self.plan.protect_busy => {
                (MARKS_OUTLAST_OUTAGE, Duration::from_secs(600))
            }
            _ => return true,
        };
        self.target.chore.ask_within(recheck);
        clock::now() > since + limit
    }

    fn has_surplus_pods(&self) -> bool {
        self.target.scale.as_ref().is_some_and(|scale| scale.counted > scale.replicas)
    }

    fn has_whole_value_target(&self) -> bool {
        match &self.plan.composite {
            Some(composite) => !composite.metric.per_replica,
            None => self.triggers.have_whole_value_target(),
        }
    }

    /// Takes every mark of this object off.
    pub(super) async fn release_marks(&mut self) {
        if !self.guard.may_have_marks() {
            return;
        }
        let released = self
            .context
            .gates
            .marks
            .run(|| pods::release_all(&self.context.client, &self.key))
            .await;
        // With protection switched off for all objects, the account may have no rights on pods.
        let excused = !self.context.settings.protect_busy
            && released.as_ref().is_err_and(|failure| failure.is_refusal());
        if self.guard.chore.finish(if excused { Ok(()) } else { released }).is_some() {
            self.guard.marks = Leftovers::None;
        }
    }

    /// Writes the marks that a decision asks for, and says whether it tried any.
    pub(super) async fn write_marks(&mut self, protection: &Protection) -> bool {
        let Guard { pods: Some(pods), chore, .. } = &mut self.guard else { return false };
        if !pods.needs_writes(protection) {
            chore.rest();
            return false;
        }
        if !chore.may_try() {
            return false;
        }
        chore.finish(self.context.gates.marks.run(|| pods.write_marks(protection)).await);
        true
    }
}
