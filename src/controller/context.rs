//! What the workers of one term of leadership share.

use std::ops::Deref;
use std::sync::Arc;

use super::authentications::Authentications;
use super::calls::Gates;
use super::events::Events;
use super::hpa::HpaIndex;
use super::scaled_job::JobIndex;
use super::targets::Targets;
use super::{ClusterStore, Controller};
use crate::readings::Registry;

pub(super) struct Context {
    controller: Arc<Controller>,
    pub authentications: Authentications,
    pub gates: Gates,
    pub events: Events,
    pub hpas: HpaIndex,
    pub jobs: JobIndex,
    pub readings: Arc<Registry>,
    pub store: ClusterStore,
    pub targets: Targets,
}

impl Context {
    /// The context, and the future that delivers its events.
    pub fn new(controller: Arc<Controller>) -> (Arc<Self>, impl Future<Output = ()>) {
        let (events, delivery) = Events::new(controller.client.clone());
        let context = Self {
            authentications: Authentications::default(),
            gates: Gates::default(),
            events,
            hpas: HpaIndex::default(),
            jobs: JobIndex::default(),
            readings: Registry::new(controller.settings.budget(), controller.metrics.clone()),
            store: ClusterStore::new(
                controller.client.clone(),
                controller.settings.credentials.clone(),
                controller.host.clone(),
            ),
            targets: Targets::new(controller.client.clone()),
            controller,
        };
        (Arc::new(context), delivery)
    }

    /// Where a ClusterTriggerAuthentication's Secrets and ConfigMaps are.
    pub fn cluster_namespace(&self) -> &str {
        self.settings.cluster_object_namespace.as_deref().unwrap_or(self.client.default_namespace())
    }
}

impl Deref for Context {
    type Target = Controller;

    fn deref(&self) -> &Controller {
        &self.controller
    }
}
