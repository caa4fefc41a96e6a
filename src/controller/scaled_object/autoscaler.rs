//! Keeping the object's HPA as it should be, and leaving every other HPA alone.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::autoscaling::v2::HorizontalPodAutoscaler;
use kube::api::{DeleteParams, PostParams, Preconditions};
use kube::{Api, ResourceExt};

use super::ObjectWorker;
use crate::controller::ObjectKey;
use crate::controller::calls::{Chore, Failure, LastWrite, digest, fingerprint, unless_gone};
use crate::controller::hpa::{self, HpaView, Meaning, Metrics};
use crate::decide::{HpaFacts, TriggerFacts};
use crate::plan::annotations::TRANSFER_HPA_OWNERSHIP;

/// Only an HPA's owner hears of its deletion, so an object in conflict looks again this often. The
/// look costs no call.
const CONFLICT_RECHECK: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Autoscaler {
    /// The HPAs that concern the object, by name, as of the last look: those on its target, and
    /// those with the name that it wants or that its status gives.
    near: Vec<Arc<HpaView>>,
    /// Why the object may not have an HPA.
    pub conflict: Option<String>,
    /// The meaning of the wanted HPA, and a digest of what that was worked out from.
    wanted: Option<(u64, Meaning)>,
    last_write: LastWrite,
    pub chore: Chore,
}

impl ObjectWorker {
    pub(super) fn look_at_hpas(&mut self) {
        let Self { context, key, object, plan, autoscaler: Autoscaler { near, .. }, .. } = self;
        *near = context.hpas.scaling(&key.namespace, &plan.target);
        for name in [&plan.hpa_name].into_iter().chain(&object.hpa_name) {
            if near.iter().all(|hpa| hpa.name != *name) {
                near.extend(context.hpas.get(&ObjectKey::new(&key.namespace, name)));
            }
        }
        near.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    }

    /// The HPA that has the wanted name, whoever owns it.
    fn namesake(&self) -> Option<&Arc<HpaView>> {
        self.autoscaler.near.iter().find(|hpa| hpa.name == self.plan.hpa_name)
    }

    fn owns(&self, hpa: &HpaView) -> bool {
        hpa.is_owned_by(self.object.uid.as_deref())
    }

    /// An HPA that another ScaledObject controls is never taken from it.
    fn may_write(&self, hpa: &HpaView) -> bool {
        let free = hpa.owner.as_ref().is_none_or(|(name, _)| *name == self.key.name);
        self.owns(hpa) || (self.plan.adopt_hpa && free && hpa.name == self.plan.hpa_name)
    }

    /// The object's HPA, under its wanted name.
    pub(super) fn hpa(&self) -> Option<&Arc<HpaView>> {
        self.namesake().filter(|hpa| self.owns(hpa))
    }

    /// Every HPA of ours, under an earlier name too.
    pub(super) fn owned_hpas(&self) -> impl Iterator<Item = &Arc<HpaView>> {
        self.autoscaler.near.iter().filter(|hpa| self.owns(hpa))
    }

    pub(super) fn hpa_facts(&self) -> Option<HpaFacts> {
        let hpa = self.hpa().filter(|_| self.obstacle().is_none())?;
        let scaling = hpa.scaling.as_ref();
        Some(HpaFacts {
            desired: hpa.desired,
            scaling: scaling.is_some_and(|condition| condition.status == "True"),
            ambiguous: scaling.is_some_and(|condition| condition.reason == "AmbiguousSelector"),
            parked: self.plan.idle == Some(hpa.max),
            asked: self.post.asked(),
        })
    }

    pub(super) fn find_conflict(&mut self) {
        self.look_at_hpas();
        self.autoscaler.conflict = self.conflict();
        if self.autoscaler.conflict.is_some() && self.autoscaler.chore.failure().is_none() {
            self.autoscaler.chore.rest();
            self.autoscaler.chore.ask_within(CONFLICT_RECHECK);
        }
    }

    fn conflict(&self) -> Option<String> {
        let whose = |hpa: &HpaView| match &hpa.owner {
            Some((name, _)) => format!("HPA {} of ScaledObject {name}", hpa.name),
            None => format!("HPA {}, which is not ours,", hpa.name),
        };
        let advice = |hpa: &HpaView| match hpa.owner {
            Some(_) => String::new(),
            None => format!(
                "; delete it, or adopt it: give its name in spec.advanced.horizontalPodAutoscalerConfig.name and set {TRANSFER_HPA_OWNERSHIP}: \"true\""
            ),
        };
        if let Some(namesake) = self.namesake().filter(|hpa| !self.may_write(hpa)) {
            return Some(format!(
                "{} already has the name that ours needs{}",
                whose(namesake),
                advice(namesake)
            ));
        }
        // Two HPAs on one target stop each other, so the later one gives way.
        let ours = self.hpa();
        let came_first = |other: &HpaView| {
            let rank = |hpa: &HpaView| (hpa.created, hpa.owner.is_some(), hpa.name.clone());
            ours.is_none_or(|ours| rank(other) < rank(ours))
        };
        let mut others = self.autoscaler.near.iter().filter(|hpa| hpa.scales(&self.plan.target));
        let rival = others.find(|hpa| !self.may_write(hpa) && !hpa.may_share && came_first(hpa))?;
        Some(format!("{} already scales {}{}", whose(rival), self.plan.target, advice(rival)))
    }

    /// Brings the HPA in line, and says whether it is.
    pub(super) async fn keep_hpa(&mut self, triggers: &[TriggerFacts], parked: bool) -> bool {
        let context = self.context.clone();
        // An edit that cannot be carried out leaves a working HPA in place, unless it would fight.
        let unwanted = self.plan.pause.is_some() || self.autoscaler.conflict.is_some();
        let hopeless =
            self.triggers.are_all_broken() && self.plan.fallback.is_none() && self.hpa().is_none();
        if !unwanted && (self.obstacle().is_some() || hopeless) {
            return false;
        }
        let obsolete = self.owned_hpas().filter(|hpa| unwanted || hpa.name != self.plan.hpa_name);
        let obsolete: Vec<_> = obsolete.cloned().collect();
        let outdated = !unwanted && !self.hpa_is_current(triggers, parked);
        if obsolete.is_empty() && !outdated {
            if self.autoscaler.chore.failure().is_some() {
                self.autoscaler.chore.rest();
            }
            return true;
        }
        if !self.autoscaler.chore.may_try() {
            return false;
        }
        let written = context.gates.hpas.run(|| async {
            self.delete_hpas(&obsolete).await?;
            match self.wanted_hpa(triggers, parked).filter(|_| outdated) {
                Some(wanted) => self.write_hpa(wanted).await,
                None => Ok(()),
            }
        });
        let written = written.await;
        self.look_at_hpas();
        // The outcome may be a conflict, which the next pass finds.
        self.wake.notify_one();
        self.autoscaler.chore.finish(written).is_some()
    }

    fn metrics<'a>(&'a self, triggers: &'a [TriggerFacts]) -> Metrics<'a> {
        let external = match &self.plan.composite {
            Some(composite) => vec![&composite.metric],
            None => triggers.iter().flat_map(|trigger| &trigger.metrics).collect(),
        };
        Metrics { external, resource: self.triggers.resource_metrics().collect() }
    }

    fn wanted_hpa(
        &self,
        triggers: &[TriggerFacts],
        parked: bool,
    ) -> Option<HorizontalPodAutoscaler> {
        let target = self.target.handle.as_ref()?.resource();
        Some(hpa::wanted(&self.object.whole(), &self.plan, target, &self.metrics(triggers), parked))
    }

    fn hpa_is_current(&mut self, triggers: &[TriggerFacts], parked: bool) -> bool {
        let inputs = digest(&(self.edition, self.metrics(triggers), parked));
        if self.autoscaler.wanted.as_ref().is_none_or(|(known, _)| *known != inputs) {
            self.autoscaler.wanted =
                self.wanted_hpa(triggers, parked).map(|hpa| (inputs, Meaning::of(&hpa)));
        }
        self.hpa().zip(self.autoscaler.wanted.as_ref()).is_some_and(|(hpa, (_, wanted))| {
            hpa.meaning.satisfies(wanted)
                || self
                    .autoscaler
                    .last_write
                    .is_futile(fingerprint(wanted), fingerprint(&hpa.meaning))
        })
    }

    fn hpa_api(&self) -> Api<HorizontalPodAutoscaler> {
        Api::namespaced(self.context.client.clone(), &self.key.namespace)
    }

    async fn write_hpa(&mut self, wanted: HorizontalPodAutoscaler) -> Result<(), Failure> {
        let (api, name, params) = (self.hpa_api(), wanted.name_any(), PostParams::default());
        let describe =
            |error: kube::Error| Failure::from(error).context(format!("cannot write HPA {name}"));
        let sent = fingerprint(&Meaning::of(&wanted));
        let existing = match self.context.hpas.get(&ObjectKey::new(&self.key.namespace, &name)) {
            Some(_) => api.get_opt(&name).await.map_err(describe)?,
            None => None,
        };
        let stored = match existing {
            None => api.create(&params, &wanted).await,
            Some(mut existing) => {
                // The index may lag, so ownership is judged on the very version that is replaced.
                if !HpaView::of(&existing).is_some_and(|hpa| self.may_write(&hpa)) {
                    return Err(Failure {
                        message: format!("HPA {name} is not ours"),
                        code: Some(409),
                    });
                }
                hpa::overwrite(&mut existing, wanted);
                api.replace(&name, &params, &existing).await
            }
        };
        let stored = stored.map_err(describe)?;
        self.context.hpas.record(&stored);
        self.autoscaler.last_write.note(sent, fingerprint(&Meaning::of(&stored)));
        Ok(())
    }

    pub(super) async fn delete_hpas(&self, hpas: &[Arc<HpaView>]) -> Result<(), Failure> {
        for hpa in hpas {
            let preconditions =
                Preconditions { uid: Some(hpa.uid.clone()), resource_version: None };
            let deleted = self
                .hpa_api()
                .delete(&hpa.name, &DeleteParams::default().preconditions(preconditions))
                .await;
            unless_gone(deleted)
                .map_err(|failure| failure.context(format!("cannot delete HPA {}", hpa.name)))?;
            self.context.hpas.forget(&ObjectKey::new(&self.key.namespace, &hpa.name), &hpa.uid);
        }
        Ok(())
    }
}
