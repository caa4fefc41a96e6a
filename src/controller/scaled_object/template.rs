//! Checking that pod settings reach the target's pods, and mending its template when asked to.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Namespace;
use kube::Api;
use kube::api::{Patch, PatchParams};
use serde_json::{Value, json};

use super::ObjectWorker;
use crate::controller::calls::{Chore, Failure, fingerprint};
use crate::controller::targets::TargetHandle;
use crate::plan::Target;
use crate::pod_settings::{
    self, EditEffect, Finding, Metadata, PROPAGATED, Propagation, Record, Surroundings, Workload,
};

/// A workload's status is written often, and each write can defeat one try at an edit.
const TRIES: usize = 4;

#[derive(Default)]
pub(super) struct Template {
    /// `None` if the target has no template that we know where to find.
    pub findings: Option<Vec<Finding>>,
    /// The object that holds the template of a Rollout with `workloadRef`.
    pub holder: Option<TargetHandle>,
    edit: Option<Box<Edit>>,
    /// The digest of an edit that was made and not kept, as when a webhook undoes it.
    futile: Option<u64>,
    /// Making that edit.
    pub chore: Chore,
}

/// An edit that `upswell.sh/propagate` calls for.
struct Edit {
    propagation: Propagation,
    effect: EditEffect,
    /// The version that it was planned for.
    version: Value,
}

impl Template {
    pub fn has_findings(&self) -> bool {
        self.findings.as_ref().is_some_and(|findings| !findings.is_empty())
    }

    fn planned(&self) -> Option<u64> {
        self.edit
            .as_ref()
            .map(|edit| fingerprint(&(&edit.propagation.set, &edit.propagation.remove)))
    }

    fn is_futile(&self) -> bool {
        self.futile.is_some() && self.futile == self.planned()
    }

    /// Why a planned edit has not been made.
    pub fn delay(&self) -> &str {
        match self.chore.failure() {
            Some(failure) => &failure.message,
            None if self.is_futile() => "the API server did not keep the edit",
            None => "it waits until no pod is busy",
        }
    }

    /// Whether an edit is planned and not yet made.
    pub fn is_being_mended(&self) -> bool {
        self.edit.is_some()
    }
}

impl ObjectWorker {
    /// It never fails: whatever is wrong with a template, scaling goes on.
    pub(super) async fn check_template(&mut self, target: &Value) {
        (self.template.findings, self.template.edit) = (None, None);
        let Some(mut workload) = Workload::from_value(target) else { return };
        let mut record = Record::of(&workload);
        let mut ours = record.without_claimed(target);
        let mut version = target["metadata"]["resourceVersion"].clone();
        if let Some((kind, name)) = workload.template_ref() {
            let (api_version, kind, _) = kind.resource();
            let holder =
                Target { api_version: api_version.into(), kind: kind.into(), name: name.into() };
            let Ok(object) = self.read_holder(&holder).await else { return };
            let Some(holder) = Workload::from_value(&object) else { return };
            workload.use_template_of(&holder);
            record = Record::of(&holder);
            ours = record.without_claimed(&object);
            version = object["metadata"]["resourceVersion"].clone();
        } else {
            self.template.holder = None;
        }

        let own = Metadata::from_value(&json!(self.object.whole().metadata));
        let options = &self.context.settings.pod_settings;
        let check = |namespace| {
            pod_settings::check(
                &workload,
                Surroundings { scaled_object: Some(&own), namespace },
                options,
            )
        };
        let mut findings = check(None);
        if !findings.is_empty()
            && let Ok(namespace) = Api::<Namespace>::all(self.context.client.clone())
                .get_metadata(&self.key.namespace)
                .await
        {
            findings = check(Some(&Metadata::from_value(&json!(namespace.metadata))));
        }
        self.template.findings = Some(findings);

        let propagation = pod_settings::propagate(&workload, &own, options, &ours);
        if self.context.settings.propagate
            && (propagation.edits_template() || propagation.record != record)
        {
            self.template.edit =
                Some(Box::new(Edit { propagation, effect: workload.edit_effect(), version }));
        } else {
            self.template.chore.rest();
        }
    }

    async fn read_holder(&mut self, holder: &Target) -> Result<Value, Failure> {
        let handle = self.follow(holder).await?;
        self.template.holder.insert(handle).read().await
    }

    /// Makes the planned edit, unless it would replace a pod that may be busy.
    pub(super) async fn mend_template(&mut self, allows_rollout: bool) {
        // A scale from zero may come next, so a conflict cannot wait for a back-off.
        for tries in 1..=TRIES {
            let planned = self.template.planned();
            let Some(written) = self.try_edit(allows_rollout).await else { return };
            let stale = written.as_ref().is_err_and(Failure::is_conflict);
            if written.is_ok() || stale {
                self.template.edit = None;
                self.target.chore.ask();
                self.read_target().await;
            }
            if written.is_ok() && self.template.planned() == planned {
                self.template.futile = planned;
            }
            if !stale || tries == TRIES {
                self.template.chore.finish(written);
                return;
            }
        }
    }

    /// How the edit went, or `None` if there is none that may be made now.
    async fn try_edit(&mut self, allows_rollout: bool) -> Option<Result<(), Failure>> {
        let Template { edit, holder, chore, .. } = &self.template;
        let (planned, handle) =
            edit.as_ref().zip(holder.as_ref().or(self.target.handle.as_ref()))?;
        let edits_template = planned.propagation.edits_template();
        let rolls_pods = edits_template && planned.effect != EditEffect::LaterPodsOnly;
        if (rolls_pods && !allows_rollout) || !chore.may_try() || self.template.is_futile() {
            return None;
        }
        let written = self.context.gates.targets.run(|| write(handle, planned)).await;
        let name = format!("{} {}", handle.resource().kind, handle.name());
        if written.is_ok() && edits_template {
            let (summary, effect) = (summary(&planned.propagation), planned.effect.describe());
            let note = format!("Edited the pod template of {name}: {summary}. {effect}.");
            self.announcer.normal(&*self.object.whole(), "PodTemplateUpdated", &note);
            self.template.findings = None;
        }
        Some(written.map_err(|failure| failure.context(format!("cannot edit {name}"))))
    }
}

/// One patch makes the edit and stores the record of it.
async fn write(target: &TargetHandle, edit: &Edit) -> Result<(), Failure> {
    let Propagation { set, remove, record } = &edit.propagation;
    let record = (!record.is_empty()).then(|| record.to_string());
    let mut patch =
        json!({"metadata": {"resourceVersion": edit.version, "annotations": {PROPAGATED: record}}});
    if edit.propagation.edits_template() {
        let changes = set
            .iter()
            .map(|(key, value)| (key, Some(value)))
            .chain(remove.iter().map(|key| (key, None)));
        patch["spec"] =
            json!({"template": {"metadata": {"annotations": changes.collect::<BTreeMap<_, _>>()}}});
    }
    let params = PatchParams { field_manager: Some("upswell".into()), ..PatchParams::default() };
    target.api().patch_metadata(target.name(), &params, &Patch::Merge(patch)).await?;
    Ok(())
}

/// Names keys only, since a value could be a secret.
fn summary(propagation: &Propagation) -> String {
    let set = propagation.set.keys().map(|key| format!("set {key}"));
    let removed = propagation.remove.iter().map(|key| format!("removed {key}"));
    set.chain(removed).collect::<Vec<_>>().join(", ")
}
