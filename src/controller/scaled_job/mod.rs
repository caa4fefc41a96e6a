//! The worker of one ScaledJob. A pass counts its Jobs, decides, and creates and deletes Jobs.

mod blueprint;
mod index;
mod names;
mod record;
mod report;
mod status;
mod writes;

use std::sync::Arc;
use std::time::SystemTime;

use async_trait::async_trait;
use futures::{FutureExt, future};
use kube::core::{ObjectMeta, TypeMeta};
use kube::{Api, Resource, ResourceExt};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::Notify;

use super::authentications::{HasTriggers, SCALED_JOBS};
use super::calls::{Chore, fingerprint};
use super::events::Announcer;
use super::status::StatusWriter;
use super::triggers::{Sources, Triggers};
use super::watch::{Scope, Version};
use super::workers::{Worker, Workers, slim};
use super::{Context, ObjectKey, ObjectKind};
use crate::clock;
use crate::decide::jobs::{JobDecision, JobFacts, JobState, decide_jobs, outdated_jobs};
use crate::plan::credentials::CredentialError;
use crate::plan::{JobPlan, Owner, Problem};
use crate::resources::{AuthenticationRef, ScaledJob, ScaledJobStatus};
use blueprint::Blueprint;
pub(super) use index::JobIndex;
use report::JobPost;
pub use report::JobReport;
pub(super) use report::JobReports;

/// Looks after the ScaledJobs of one namespace, or of all.
pub(super) async fn control(context: &Arc<Context>, scope: &Scope) {
    let workers = Workers::<JobWorker>::new(context.clone());
    let answered = Notify::new();
    let wake = |owner: Option<&ObjectKey>| match owner {
        Some(owner) => workers.wake(owner),
        None => workers.wake_all(),
    };
    tokio::join!(context.jobs.follow(&context.client, scope, &answered, wake), async {
        // Until the Jobs are known, the demand that they serve would look unmet.
        answered.notified().await;
        workers.follow(scope).await;
    });
}

/// A ScaledJob as it is stored. The typed spec would drop pod fields that are newer than our types.
#[derive(Clone, Debug, Deserialize, Serialize, Resource)]
#[resource(inherit = ScaledJob)]
struct Stored {
    #[serde(flatten)]
    types: Option<TypeMeta>,
    metadata: ObjectMeta,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    spec: Value,
    status: Option<ScaledJobStatus>,
}

impl HasTriggers for Stored {
    const FIELD: &'static str = SCALED_JOBS;

    fn references(&self) -> Vec<AuthenticationRef> {
        let triggers = self.spec["triggers"].as_array().into_iter().flatten();
        triggers.filter_map(|t| Deserialize::deserialize(&t["authenticationRef"]).ok()).collect()
    }
}

struct JobWorker {
    context: Arc<Context>,
    key: ObjectKey,
    object: Box<ScaledJob>,
    /// Changes with the spec, the labels and the annotations.
    edition: u64,
    plan: JobPlan,
    blueprint: Blueprint,
    /// `None` while the triggers are not polled.
    state: Option<JobState>,
    last_active: Option<SystemTime>,
    triggers: Triggers,
    names: names::Names,
    status: StatusWriter,
    creating: Chore,
    /// Deleting outdated Jobs.
    rollout: Chore,
    /// Deleting Jobs beyond the history limits.
    history: Chore,
    /// Looking for Jobs of ours that the watch has not shown.
    verifying: Chore,
    /// Removing KEDA's finalizer.
    finalizer: Chore,
    post: JobPost,
    announcer: Announcer,
    wake: Arc<Notify>,
}

#[async_trait]
impl Worker for JobWorker {
    type Object = Stored;

    fn new(context: Arc<Context>, mut stored: Box<Stored>, wake: Arc<Notify>) -> Self {
        slim(&mut *stored);
        let (key, edition) = (ObjectKey::of(&stored.metadata), edition(&stored));
        let (object, plan, blueprint) = parse(&context, *stored);
        let mut triggers = Triggers::default();
        triggers.chore.ask();
        Self {
            state: None,
            last_active: None,
            names: names::Names::default(),
            status: StatusWriter::new(),
            creating: Chore::default(),
            rollout: Chore::default(),
            history: Chore::default(),
            verifying: Chore::default(),
            finalizer: Chore::default(),
            post: JobPost {
                board: context.board.clone(),
                key: key.clone(),
                record: Arc::default(),
            },
            announcer: Announcer::new(&context.events),
            context,
            key,
            object,
            edition,
            plan,
            blueprint,
            triggers,
            wake,
        }
    }

    fn update(&mut self, mut stored: Box<Stored>) {
        if Version::of(&stored.metadata).is_before(Version::of(&self.object.metadata)) {
            return;
        }
        slim(&mut *stored);
        if edition(&stored) == std::mem::replace(&mut self.edition, edition(&stored)) {
            (self.object.metadata, self.object.status) = (stored.metadata, stored.status);
            return;
        }
        if stored.metadata.generation != self.object.metadata.generation {
            self.state = None;
        }
        (self.object, self.plan, self.blueprint) = parse(&self.context, *stored);
        self.triggers.chore.ask();
        self.creating.rest();
        // The reply to our own write can bring an edit in the middle of a pass.
        self.wake.notify_one();
    }

    fn authentication_changed(&mut self) {
        self.triggers.chore.ask();
    }

    async fn pass(&mut self) -> Option<SystemTime> {
        let started = clock::now();
        let mut wake_at = None;
        if self.object.metadata.deletion_timestamp.is_some() {
            self.stop_polling();
        } else {
            let report = self.scale().await;
            self.blueprint.check_pod_settings(&self.context, &self.key.namespace).await;
            self.record_pass(&report);
            self.write_status(&report).await;
            // A poll that waits for a back-off is woken by its end.
            wake_at = report.decision.wake_at.filter(|at| self.creating.may_try() || *at > started);
        }
        self.remove_finalizer().await;

        let chores = [
            &self.triggers.chore,
            &self.status.chore,
            &self.creating,
            &self.rollout,
            &self.history,
            &self.verifying,
            &self.finalizer,
        ];
        // What was due before this pass has either been done or become needless.
        let alarms = chores.iter().filter_map(|chore| chore.due()).filter(|due| *due > started);
        alarms.chain(wake_at).min()
    }

    async fn gone(&mut self) {
        self.announcer.normal(&*self.object, "KEDAScalersStopped", "Stopped polling the triggers");
        self.announcer.warning(&*self.object, "ScaledJobDeleted", "The ScaledJob was deleted");
    }
}

impl JobWorker {
    fn api(&self) -> Api<Stored> {
        Api::namespaced(self.context.client.clone(), &self.key.namespace)
    }

    fn census(&self) -> (Vec<JobFacts>, Option<u64>) {
        self.context.jobs.census(&self.key, &self.plan.pending_conditions)
    }

    /// Why the object cannot be acted on, unless it is merely paused.
    fn obstacle(&self) -> Option<String> {
        if !self.plan.is_valid() {
            return Some(Problem::join(self.plan.problems.iter().filter(|p| p.is_error())));
        }
        let scope = self.context.settings.scope_of(&self.key.namespace);
        let unknown = self.context.jobs.unlisted(&scope, self.plan.counts_pending())?;
        Some(format!("cannot list and watch {unknown}, so no Job is created or deleted"))
    }

    fn stop_polling(&mut self) {
        self.triggers.stop_polling();
        self.state = None;
    }

    async fn scale(&mut self) -> Arc<JobReport> {
        let refusal = self.obstacle();
        let Some(state) = self.start_polling(refusal.is_none() && !self.plan.paused).await else {
            let decision = JobDecision::at_rest(&self.plan, &self.census().0, clock::now());
            let plan = self.plan.clone();
            return self.post.show(JobReport { plan, triggers: Vec::new(), decision, refusal });
        };
        self.verify_unseen().await;
        // A trigger that an edit has broken could not replace the Jobs that the edit would delete.
        let broken = self.triggers.problems().any(Problem::is_error);
        let outdated =
            if broken { Vec::new() } else { outdated_jobs(&self.plan, &self.census().0) };
        self.roll_out(outdated).await;

        // The readings are taken first, so that the Jobs are no older than they are.
        let triggers = self.triggers.observe(None, &[]);
        let (jobs, highest_serial) = self.census();
        let now = clock::now();
        let decision = decide_jobs(&self.plan, &triggers, &jobs, &state, now);
        if let Some(since) = decision.refresh_since {
            self.triggers.feeds().iter().flatten().for_each(|feed| feed.refresh_since(since));
        }
        if decision.demand.active || self.plan.min > 0 {
            self.last_active = Some(now);
        }
        let report =
            self.post.show(JobReport { plan: self.plan.clone(), triggers, decision, refusal });
        // A poll that comes during a back-off waits for its end.
        if report.decision.is_poll && (self.creating.may_try() || report.decision.missing == 0) {
            self.state = Some(report.decision.state);
            self.create_jobs(report.decision.create(), highest_serial).await;
        }
        self.trim_history(&report.decision.surplus).await;
        report
    }

    /// Keeps the triggers built and polled if they are `wanted`, and then gives the state.
    async fn start_polling(&mut self, wanted: bool) -> Option<JobState> {
        if !wanted {
            self.stop_polling();
            return None;
        }
        let Self { context, object, triggers, key, .. } = self;
        if triggers.chore.is_due() {
            let pod = object.spec.job_target_ref.template.spec.clone().map(Arc::new);
            let missing = || CredentialError::Invalid("the Job has no pod spec".into());
            let sources = Sources {
                specs: &object.spec.triggers,
                owner: Owner::scaled_job(object, &context.catalog, &context.host),
                pod: future::ready(pod.ok_or_else(missing)).boxed().shared(),
                container: object.spec.env_source_container_name.as_ref(),
                may_have_marks: false,
            };
            Box::pin(triggers.build(context, sources)).await;
        }
        let state = *self.state.get_or_insert_with(|| JobState::starting(clock::now()));
        triggers.poll(context, ObjectKind::ScaledJob, key, self.plan.polling, &self.wake);
        Some(state)
    }
}

/// A spec that cannot be read gives an invalid plan, so that the status can say why.
fn parse(context: &Context, stored: Stored) -> (Box<ScaledJob>, JobPlan, Blueprint) {
    let Stored { metadata, spec: raw, status, .. } = stored;
    let spec = Deserialize::deserialize(&raw);
    let unreadable = spec.as_ref().err().map(|error| Problem::error("spec", error));
    let object = Box::new(ScaledJob { metadata, spec: spec.unwrap_or_default(), status });
    let mut plan = JobPlan::new(&object);
    if let Some(problem) = unreadable {
        plan.problems = vec![problem];
    }
    let settings = &context.settings;
    let blueprint = Blueprint::new(&object, &raw, &settings.pod_settings, settings.propagate);
    (object, plan, blueprint)
}

fn edition(stored: &Stored) -> u64 {
    fingerprint(&(stored.metadata.generation, stored.labels(), stored.annotations()))
}
