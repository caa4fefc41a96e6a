//! The worker of one ScaledObject. A pass gathers the facts, decides, and writes what differs.

mod autoscaler;
mod conditions;
mod lifecycle;
mod protection;
mod record;
mod requests;
mod scaling;
mod statement;
mod status;
mod stored;
mod target;
mod template;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use futures::FutureExt;
use kube::{Api, ResourceExt};
use tokio::sync::Notify;

use super::board::Post;
use super::calls::{Chore, fingerprint};
use super::events::Announcer;

use super::status::StatusWriter;
use super::triggers::{Sources, Triggers};
use super::watch::Version;
use super::workers::{Worker, slim};
use super::{Context, ObjectKey, ObjectKind};
use crate::clock;
use crate::decide::State;
use crate::plan::annotations::NAME_LABEL;
use crate::plan::{FastScaleUp, Owner, Plan};
use crate::resources::ScaledObject;
use stored::Stored;

const RECOUNT_AFTER: Duration = Duration::from_millis(200);

pub(super) struct ObjectWorker {
    context: Arc<Context>,
    key: ObjectKey,
    object: Stored,
    /// Changes with the spec, the labels and the annotations.
    edition: u64,
    plan: Plan,
    state: State,
    triggers: Triggers,
    target: target::ScaleTarget,
    template: template::Template,
    autoscaler: autoscaler::Autoscaler,
    guard: protection::Guard,
    requests: requests::Requests,
    status: StatusWriter,
    /// Writing our finalizer and label.
    metadata: Chore,
    /// Writing `/scale`.
    scaling: Chore,
    post: Post,
    announcer: Announcer,
    wake: Arc<Notify>,
}

#[async_trait]
impl Worker for ObjectWorker {
    type Object = ScaledObject;

    fn new(context: Arc<Context>, mut object: Box<ScaledObject>, wake: Arc<Notify>) -> Self {
        slim(&mut *object);
        let key = ObjectKey::of(&object.metadata);
        let plan = plan(&context, &object);
        let (edition, state) = (edition(&object), status::resume(&object));
        let object = Stored::new(object);
        let mut worker = Self {
            edition,
            state,
            triggers: Triggers::default(),
            target: target::ScaleTarget::default(),
            template: template::Template::default(),
            autoscaler: autoscaler::Autoscaler::default(),
            guard: protection::Guard::new(object.has_finalizer),
            requests: requests::Requests::default(),
            status: StatusWriter::new(),
            metadata: Chore::default(),
            scaling: Chore::default(),
            post: context.board.post(key.clone()),
            announcer: Announcer::new(&context.events),
            context,
            key,
            object,
            plan,
            wake,
        };
        worker.start_over();
        worker
    }

    fn update(&mut self, mut object: Box<ScaledObject>) {
        if Version::of(&object.metadata).is_before(self.object.version) {
            return;
        }
        slim(&mut *object);
        let edition = edition(&object);
        if edition != std::mem::replace(&mut self.edition, edition) {
            let plan = plan(&self.context, &object);
            if (&plan.target, plan.pause) != (&self.plan.target, self.plan.pause) {
                self.state.forget_pause();
            }
            if plan.target != self.plan.target {
                self.target = target::ScaleTarget::default();
                self.template = template::Template::default();
                self.guard.abandon_pods();
            }
            self.plan = plan;
            self.state.forget_scale_up();
            self.start_over();
            // The reply to our own write can bring an edit in the middle of a pass.
            self.wake.notify_one();
        }
        self.object = Stored::new(object);
    }

    fn authentication_changed(&mut self) {
        self.triggers.chore.ask();
    }

    async fn pass(&mut self) -> Option<SystemTime> {
        let started = clock::now();
        if self.object.deleted.is_some() {
            Box::pin(self.finalize()).await;
            return self.metadata.due();
        }

        self.read_target().await;
        self.build_triggers().await;
        self.prepare_to_scale().await;
        let report = self.scale().await;
        self.record_pass(&report);
        if report.decision.recount {
            self.target.chore.ask_within(RECOUNT_AFTER);
        }
        self.check_requests().await;
        self.write_status(&report).await;
        self.tidy_metadata().await;

        let chores = [
            &self.target.chore,
            &self.triggers.chore,
            &self.template.chore,
            &self.autoscaler.chore,
            &self.guard.chore,
            &self.requests.chore,
            &self.status.chore,
            &self.metadata,
            &self.scaling,
        ];
        // What was due before this pass has either been done or become needless.
        let alarms = chores.iter().filter_map(|chore| chore.due()).filter(|due| *due > started);
        alarms.chain(report.decision.wake_at).min()
    }

    async fn gone(&mut self) {
        self.forget().await;
    }
}

impl ObjectWorker {
    fn api(&self) -> Api<ScaledObject> {
        Api::namespaced(self.context.client.clone(), &self.key.namespace)
    }

    /// Has everything that follows from the object worked out again.
    fn start_over(&mut self) {
        self.target.chore.ask();
        self.triggers.chore.ask();
        self.autoscaler.chore.rest();
    }

    /// Why the object can neither be polled nor scaled, unless it is merely paused.
    fn obstacle(&self) -> Option<String> {
        if !self.plan.is_valid() {
            return Some(crate::plan::Problem::join(
                self.plan.problems.iter().filter(|p| p.is_error()),
            ));
        }
        let target = self.target.chore.failure().filter(|_| self.target.scale.is_none());
        target.map(ToString::to_string).or_else(|| self.autoscaler.conflict.clone())
    }

    async fn build_triggers(&mut self) {
        let Self { context, object, triggers, target, guard, plan, .. } = self;
        let Some(handle) = target.handle.as_ref().filter(|_| plan.pause.is_none()) else { return };
        if triggers.chore.is_due() {
            let object = &object.whole();
            let sources = Sources {
                specs: &object.spec.triggers,
                owner: Owner::scaled_object(object, &context.catalog, &context.host),
                pod: target::pod_spec(handle).boxed().shared(),
                container: object.spec.scale_target_ref.env_source_container_name.as_ref(),
                may_have_marks: guard.may_have_marks(),
            };
            Box::pin(triggers.build(context, sources)).await;
        }
    }

    /// Starts or stops the polling and the pod watch, and stores what must outlive a crash.
    async fn prepare_to_scale(&mut self) {
        self.find_conflict();
        let running = self.plan.pause.is_none() && self.obstacle().is_none();
        if running {
            let Self { context, key, plan, triggers, wake, .. } = self;
            triggers.poll(context, ObjectKind::ScaledObject, key, plan.polling, wake);
        } else {
            self.triggers.stop_polling();
        }
        self.follow_pods(running).await;
        self.add_finalizer().await;
        self.store_original_count().await;
    }
}

/// The object's plan, under the operator's flags.
fn plan(context: &Context, object: &ScaledObject) -> Plan {
    let mut plan = Plan::new(object);
    plan.protect_busy &= context.settings.protect_busy;
    if !context.settings.fast_scale_up {
        plan.fast_scale_up = FastScaleUp::Off;
    }
    plan
}

fn edition(object: &ScaledObject) -> u64 {
    let labels: Vec<_> = object.labels().iter().filter(|(key, _)| *key != NAME_LABEL).collect();
    fingerprint(&(object.metadata.generation, labels, object.annotations()))
}
