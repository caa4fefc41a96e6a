//! The finalizer, and the work that a deletion has to do.

use std::time::Duration;

use kube::api::{Patch, PatchParams};
use serde_json::json;

use super::ObjectWorker;
use crate::clock;
use crate::controller::calls::{Failure, unless_gone};
use crate::controller::metadata::finalizer_patch;
use crate::controller::workers::Worker;
use crate::plan::annotations::NAME_LABEL;

/// A deletion whose work keeps failing is let through after this long.
const GIVE_UP_AFTER: Duration = Duration::from_secs(120);

/// Writes that can wait are spread over this long for each object, to spare the API server when
/// thousands appear at once.
const TIDYING_PACE: Duration = Duration::from_millis(30);

impl ObjectWorker {
    fn needs_finalizer(&self) -> bool {
        self.plan.restore || self.guard.may_have_marks()
    }

    pub(super) async fn add_finalizer(&mut self) {
        if self.needs_finalizer() && !self.object.has_finalizer && self.metadata.may_try() {
            Box::pin(self.write_metadata(true)).await;
        }
    }

    /// Adds KEDA's label, and removes a finalizer that has no work to do.
    pub(super) async fn tidy_metadata(&mut self) {
        let labelled = self.object.is_labelled || !self.plan.is_valid();
        if labelled && self.needs_finalizer() == self.object.has_finalizer {
            self.metadata.rest();
        } else if self.metadata.is_due() {
            Box::pin(self.write_metadata(self.needs_finalizer())).await;
        } else if self.metadata.due().is_none() {
            self.metadata.ask_within(
                TIDYING_PACE.mul_f64(self.context.board.len() as f64 * fastrand::f64()),
            );
        }
    }

    async fn write_metadata(&mut self, with_finalizer: bool) -> bool {
        let mut metadata = finalizer_patch(&*self.object.whole(), with_finalizer);
        if self.plan.is_valid() {
            metadata["labels"] = json!({NAME_LABEL: self.key.name});
        }
        let (api, patch) = (self.api(), Patch::Merge(json!({"metadata": metadata})));
        let write = || async {
            unless_gone(
                api.patch(&self.key.name, &PatchParams::default(), &patch).await.map(Box::new),
            )
        };
        let written = self.context.gates.statuses.run(write).await;
        let written = self
            .metadata
            .finish(written.map_err(|failure| failure.context("cannot write the finalizer")));
        let done = written.is_some();
        written.flatten().into_iter().for_each(|object| self.update(object));
        done
    }

    /// Does a deletion's work, and then lets it proceed.
    pub(super) async fn finalize(&mut self) {
        self.triggers.stop_polling();
        self.guard.pods = None;
        self.post.withdraw();
        if !self.object.has_finalizer {
            return self.metadata.rest();
        }
        if !self.metadata.may_try() {
            return;
        }
        let context = self.context.clone();
        let overdue = self
            .object
            .deleted
            .is_some_and(|time| clock::between(time, clock::now()) > GIVE_UP_AFTER);
        let restored = context.gates.scales.run(|| self.restore()).await;
        if restored.is_ok() || overdue {
            self.release_marks().await;
        }
        let cleaned =
            restored.and_then(|()| self.guard.chore.failure().cloned().map_or(Ok(()), Err));
        match cleaned {
            Err(failure) if !overdue => _ = self.metadata.finish::<()>(Err(failure)),
            cleaned => {
                if let Err(failure) = cleaned {
                    self.announcer.warning(
                        &*self.object.whole(),
                        "ScaledObjectUpdateFailed",
                        &failure.message,
                    );
                }
                self.write_metadata(false).await;
            }
        }
    }

    async fn restore(&mut self) -> Result<(), Failure> {
        let stored = self.object.original_count;
        // In a conflict the target is somebody else's to scale.
        self.find_conflict();
        let Some(original) =
            stored.filter(|_| self.plan.restore && self.autoscaler.conflict.is_none())
        else {
            return Ok(());
        };
        // The garbage collector would take the HPA only later, and it could undo the restore.
        self.delete_hpas(&Vec::from_iter(self.owned_hpas().cloned())).await?;
        let Some(target) = unless_gone(self.follow(&self.plan.target).await)? else {
            return Ok(());
        };
        let patch = Patch::Merge(json!({"spec": {"replicas": original}}));
        let restored = unless_gone(
            target.api().patch_scale(target.name(), &PatchParams::default(), &patch).await,
        );
        let scale = restored
            .map_err(|failure| failure.context(format!("cannot restore {}", self.plan.target)))?;
        // The marks choose which pods a lower count takes, so they stay until those are gone.
        match self.guard.may_have_marks()
            && scale.is_some_and(|scale| super::target::counted(&scale) > original)
        {
            true => {
                Err(Failure { message: "the surplus pods have not gone".into(), code: Some(409) })
            }
            false => Ok(()),
        }
    }

    /// The object is gone, perhaps without its finalizer having held it.
    pub(super) async fn forget(&mut self) {
        self.triggers.stop_polling();
        self.post.withdraw();
        self.release_marks().await;
        self.announcer.normal(
            &*self.object.whole(),
            "KEDAScalersStopped",
            "Stopped polling the triggers",
        );
        self.announcer.warning(
            &*self.object.whole(),
            "ScaledObjectDeleted",
            "The ScaledObject was deleted",
        );
    }
}
