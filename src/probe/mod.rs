//! Reads a manifest's triggers once, and says what count they would give. It changes nothing.
//!
//! ```text
//! input ─▶ credentials ─▶ overrides ─▶ plan ─▶ readings ─▶ decide ─▶ explain
//! ```
//!
//! The steps are the controller's own, so the two agree: pools in one input share a Grid's queue.

mod input;
mod overrides;
mod verdict;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use futures::future::{FutureExt, join_all, ready};
use kube::Client;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Notify;
use upswell_scaler::net::Address;
use upswell_scaler::params::Value as _;
use upswell_scaler::text::printable;
use upswell_scaler::{Catalog, Host, Inputs};

pub use input::Input;
use input::Layers;
pub use overrides::Overrides;

use crate::clock;
use crate::controller::ClusterStore;
use crate::decide::{Observation, TriggerFacts};
use crate::explain::Explanation;
use crate::plan::credentials::{CredentialError, Credentials, Policy, Resolver, VaultClient};
use crate::plan::{Owner, Plan, Problem, TriggerPlan};
use crate::readings::{Budget, Registry, Subscriber, Subscription};
use crate::resources::{ScaledJob, ScaledObject, Trigger};

const CREDENTIALS_WITHIN: Duration = Duration::from_secs(20);
/// A polling interval that no probe outlives.
const ONCE: Option<Duration> = Some(Duration::from_secs(3600));

/// What a probe works with.
pub struct Prober<'a> {
    /// The trigger types.
    pub catalog: &'a Catalog,
    /// What scalers are given.
    pub host: Arc<Host>,
    /// The cluster, for what the input lacks.
    pub client: Option<Client>,
    /// Where a ClusterTriggerAuthentication's Secrets are.
    pub cluster_namespace: &'a str,
    /// Changes to the triggers.
    pub overrides: &'a Overrides,
    /// The Ready replicas that a `Value` target multiplies by.
    pub ready: i32,
}

enum Object {
    Scaled(Box<ScaledObject>),
    Job(Box<ScaledJob>),
}

impl Object {
    fn parse(value: &Value) -> Option<Result<Self>> {
        let kind = value["kind"].as_str()?;
        let object = match kind {
            "ScaledObject" => Deserialize::deserialize(value).map(Self::Scaled),
            "ScaledJob" => Deserialize::deserialize(value).map(Self::Job),
            _ => return None,
        };
        // The parser's message could quote a secret, and does not name the field.
        let name = printable(value["metadata"]["name"].as_str().unwrap_or_default(), 253);
        Some(object.map_err(|_| anyhow!("{kind} {name} is not valid; `upswell check` says where")))
    }

    fn triggers(&self) -> &[Trigger] {
        match self {
            Self::Scaled(object) => &object.spec.triggers,
            Self::Job(job) => &job.spec.triggers,
        }
    }
}

impl Prober<'_> {
    /// Probes every ScaledObject and ScaledJob of the input, or those called `name`.
    pub async fn probe(&self, input: &Input, name: Option<&str>) -> Result<Vec<Explanation>> {
        let named = |value: &&Value| name.is_none_or(|name| value["metadata"]["name"] == name);
        let objects = input.objects().iter().filter(named).filter_map(Object::parse);
        let objects = objects.collect::<Result<Vec<_>>>()?;
        let which = name.map(|name| format!(" named {}", printable(name, 253))).unwrap_or_default();
        ensure!(!objects.is_empty(), "the input holds no ScaledObject or ScaledJob{which}");
        let triggers = objects.iter().flat_map(|object| object.triggers().iter().enumerate());
        let triggers = triggers.map(|(index, spec)| (index, spec, self.catalog.get(&spec.type_)));
        self.overrides.check(&triggers.collect::<Vec<_>>()).map_err(anyhow::Error::msg)?;

        let store =
            |client: Client| ClusterStore::new(client, Policy::default(), self.host.clone());
        let layers = Layers {
            input,
            cluster: self.client.clone().map(|client| (client.clone(), store(client))),
            vault: VaultClient::new(self.host.clone()),
            policy: Policy::default(),
        };
        let plans = join_all(objects.iter().map(|object| self.build(object, &layers))).await;

        // Rivals must all have joined before the first of them is read.
        let registry = Registry::new(Budget { rate: 1.0, busy_share: 1.0 }, Arc::new(()));
        let subscribe = |(object, plans): (&Object, &Vec<TriggerPlan>)| {
            let Owner { namespace, name, .. } = self.owner(object);
            let kind = if matches!(object, Object::Job(_)) { "ScaledJob" } else { "ScaledObject" };
            let each = plans.iter().map(|plan| {
                let (id, wake) =
                    (format!("{kind}/{name}/{}", plan.index), Arc::<Notify>::default());
                let subscriber = Subscriber { namespace, id, interval: ONCE, wake: wake.clone() };
                Some((registry.subscribe(plan.instance()?.clone(), subscriber), wake))
            });
            each.collect::<Vec<_>>()
        };
        let polled: Vec<_> = objects.iter().zip(&plans).map(subscribe).collect();

        let mut found = Vec::new();
        for ((object, plans), polled) in objects.into_iter().zip(&plans).zip(&polled) {
            let facts =
                join_all(plans.iter().zip(polled).map(|(plan, own)| read(plan, own.as_ref())));
            let problems = plans.iter().flat_map(|plan| &plan.problems);
            found.push(verdict::explain(object, facts.await, problems, self.ready));
        }
        Ok(found)
    }

    fn owner<'a>(&'a self, object: &'a Object) -> Owner<'a> {
        match object {
            Object::Scaled(object) => Owner::scaled_object(object, self.catalog, &self.host),
            Object::Job(job) => Owner::scaled_job(job, self.catalog, &self.host),
        }
    }

    async fn build(&self, object: &Object, layers: &Layers<'_>) -> Vec<TriggerPlan> {
        let owner = self.owner(object);
        let (pod, container) = match object {
            Object::Scaled(object) => {
                let target = Plan::new(object).target;
                let pod = async move { layers.pod_spec(owner.namespace, &target).await };
                (pod.boxed(), &object.spec.scale_target_ref.env_source_container_name)
            }
            Object::Job(job) => {
                let pod = job.spec.job_target_ref.template.spec.clone().unwrap_or_default();
                (ready(Ok(Arc::new(pod))).boxed(), &job.spec.env_source_container_name)
            }
        };
        let resolver = Resolver {
            store: layers,
            catalog: self.catalog,
            namespace: owner.namespace,
            cluster_namespace: self.cluster_namespace,
            pod: pod.shared(),
            container: container.as_ref(),
        };
        let mut plans = Vec::new();
        for (index, spec) in object.triggers().iter().enumerate() {
            let late = |_| Err(CredentialError::Unavailable("the cluster gave no answer".into()));
            let credentials =
                tokio::time::timeout(CREDENTIALS_WITHIN, resolver.resolve(spec)).await;
            let plan = match credentials.unwrap_or_else(late) {
                Ok(credentials) => self.plan(index, spec, owner, credentials),
                Err(error) => Err(error.to_string()),
            };
            plans.push(
                plan.unwrap_or_else(|cause| TriggerPlan::without_credentials(index, spec, &cause)),
            );
        }
        plans
    }

    /// Builds a trigger with its overrides.
    fn plan(
        &self,
        index: usize,
        spec: &Trigger,
        owner: Owner,
        credentials: Credentials,
    ) -> Result<TriggerPlan, String> {
        let build = |Inputs { metadata, auth, env }| {
            let credentials = Credentials { auth, env, ..credentials.clone() };
            TriggerPlan::new(index, &Trigger { metadata, ..spec.clone() }, owner, Some(credentials))
        };
        let Credentials { auth, env, .. } = credentials.clone();
        let mut inputs = Inputs { metadata: spec.metadata.clone(), auth, env };
        let Some(kind) = self.catalog.get(&spec.type_) else { return Ok(build(inputs)) };
        self.overrides.set(index, spec, kind, &mut inputs);
        let plan = build(inputs.clone());

        let server = |plan: &TriggerPlan| Address::parse(&plan.instance()?.source.server).ok();
        let Some((from, to)) = server(&plan).zip(self.overrides.address(index, spec)) else {
            return Ok(plan);
        };
        overrides::redirect(kind, &mut inputs, &from, to);
        // Asking the server that the user meant to avoid would be worse than failing.
        Some(build(inputs))
            .filter(|moved| {
                server(moved).is_some_and(|at| at.to_string().eq_ignore_ascii_case(&to.to_string()))
            })
            .ok_or_else(|| format!("--address cannot move this trigger from {from}; use --set"))
    }
}

async fn read(plan: &TriggerPlan, polled: Option<&(Subscription, Arc<Notify>)>) -> TriggerFacts {
    let observation = match polled {
        None if plan.built.is_some() => Observation::Resource,
        None => Observation::Broken { cause: Problem::join(&plan.problems), at: clock::now() },
        Some((subscription, wake)) => loop {
            match subscription.read(None) {
                None => wake.notified().await,
                Some(timed) => {
                    let outcome = timed.outcome.map_err(|error| error.to_string());
                    break Observation::Fetched { outcome, at: timed.at, took: timed.took };
                }
            }
        },
    };
    TriggerFacts {
        label: plan.label.clone(),
        metrics: plan
            .metrics(observation.reading())
            .unwrap_or_else(|| vec![plan.stand_in_metric()]),
        cached: false,
        names_busy_pods: false,
        observation,
    }
}
