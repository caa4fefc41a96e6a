//! Short ways to work in one namespace.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::{self as core, Event, Pod};
use kube::api::{DeleteParams, GetParams, ListParams, Patch, PatchParams};
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};
use upswell_testkit::{DEADLINE, background, wait_for};

use crate::nodes::{Simulation, set_pod_state};
use crate::objects::{Objects, items, text};
use crate::{Account, PodState, Sandbox, Usage, manifests};

/// A namespace, seen as the administrator. Cluster-wide kinds work here too.
pub struct Namespace {
    name: String,
    objects: Objects,
    admin: Account,
    simulation: Arc<Simulation>,
    delete_on_drop: bool,
}

/// One of an object's `status.conditions`. What is absent is empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condition {
    /// `True`, `False` or `Unknown`.
    pub status: String,
    /// The cause, for programs.
    pub reason: String,
    /// The cause, for people.
    pub message: String,
}

impl Condition {
    /// Reads the condition `type_` from an object.
    pub fn of(object: &Value, type_: &str) -> Result<Self> {
        let conditions = &object["status"]["conditions"];
        let found = items(conditions)
            .find(|condition| condition["type"] == type_)
            .with_context(|| format!("no {type_} condition in {conditions}"))?;
        Ok(Self {
            status: text(&found["status"]),
            reason: text(&found["reason"]),
            message: text(&found["message"]),
        })
    }

    /// Whether its status is `True`.
    pub fn is_true(&self) -> bool {
        self.status == "True"
    }
}

impl Namespace {
    pub(crate) async fn create(sandbox: &Sandbox, name: &str) -> Result<Self> {
        let namespace = Self {
            name: name.to_owned(),
            objects: sandbox.objects(),
            admin: sandbox.admin().clone(),
            simulation: sandbox.nodes.simulation(),
            delete_on_drop: false,
        };
        let object =
            json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": name } });
        namespace.apply_json(&object).await?;
        // Pods are refused until it exists.
        namespace.wait_for_object("ServiceAccount", "default").await?;
        Ok(namespace)
    }

    pub(crate) fn deleted_on_drop(mut self) -> Self {
        self.delete_on_drop = true;
        self
    }

    /// The namespace's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The administrator's client.
    pub fn client(&self) -> Client {
        self.objects.client.clone()
    }

    /// Runs kubectl in this namespace.
    pub async fn kubectl(&self, args: &[&str]) -> Result<String> {
        self.admin.kubectl(&[&["--namespace", &self.name], args].concat()).await
    }

    /// Applies YAML documents on the server, in order. An unknown field is an
    /// error, a CRD is waited for, and an object that names a namespace goes there.
    pub async fn apply(&self, yaml: &str) -> Result<()> {
        self.apply_all(manifests::parse(yaml)?).await
    }

    /// As [`Self::apply`], for a file or the files directly in a folder.
    pub(crate) async fn apply_path(&self, path: impl AsRef<Path>) -> Result<()> {
        self.apply_all(manifests::read(path.as_ref())?).await
    }

    /// As [`Self::apply`], for one object.
    pub async fn apply_json(&self, object: &Value) -> Result<()> {
        self.objects.apply(&self.name, object).await
    }

    async fn apply_all(&self, objects: Vec<Value>) -> Result<()> {
        for object in &objects {
            self.apply_json(object).await?;
        }
        Ok(())
    }

    /// An object, or `None` if there is none.
    pub async fn find(&self, kind: &str, name: &str) -> Result<Option<Value>> {
        let request = self.requests(kind).await?.get(name, &GetParams::default())?;
        match self.objects.client.request(request).await {
            Err(kube::Error::Api(status)) if status.is_not_found() => Ok(None),
            reply => Ok(Some(reply?)),
        }
    }

    /// An object that must exist.
    pub async fn get(&self, kind: &str, name: &str) -> Result<Value> {
        let found = self.find(kind, name).await?;
        found.with_context(|| format!("there is no {kind} {name} in {}", self.name))
    }

    /// All objects of a kind.
    pub async fn list(&self, kind: &str) -> Result<Vec<Value>> {
        let request = self.requests(kind).await?.list(&ListParams::default())?;
        Ok(items(&self.send(request).await?["items"]).cloned().collect())
    }

    /// Sends a JSON merge patch, and returns the object as it is then.
    pub async fn patch(&self, kind: &str, name: &str, patch: Value) -> Result<Value> {
        let (requests, params) = (self.requests(kind).await?, PatchParams::default());
        self.send(requests.patch(name, &params, &Patch::Merge(patch))?).await
    }

    /// Asks for an object's deletion. See [`Self::wait_until_gone`].
    pub async fn delete(&self, kind: &str, name: &str) -> Result<()> {
        let request = self.requests(kind).await?.delete(name, &DeleteParams::background())?;
        self.send(request).await.map(drop)
    }

    /// A workload's `spec.replicas`, through `/scale`.
    pub async fn replicas(&self, kind: &str, name: &str) -> Result<u32> {
        let scale = self.scale_of(kind, name).await?;
        Ok(scale["spec"]["replicas"].as_u64().unwrap_or(0).try_into()?)
    }

    /// Sets a workload's `spec.replicas`, through `/scale`.
    pub async fn scale(&self, kind: &str, name: &str, replicas: u32) -> Result<()> {
        let (requests, params) = (self.requests(kind).await?, PatchParams::default());
        let patch = Patch::Merge(json!({ "spec": { "replicas": replicas } }));
        self.send(requests.patch_subresource("scale", name, &params, &patch)?).await.map(drop)
    }

    /// One of an object's conditions.
    pub async fn condition(&self, kind: &str, name: &str, type_: &str) -> Result<Condition> {
        Condition::of(&self.get(kind, name).await?, type_)
    }

    /// The pods that match a label selector (`""` for all), except those being deleted.
    pub async fn pods(&self, selector: &str) -> Result<Vec<Pod>> {
        let mut pods = self.pod_api().list(&ListParams::default().labels(selector)).await?.items;
        pods.retain(|pod| pod.metadata.deletion_timestamp.is_none());
        Ok(pods)
    }

    /// The events about objects called `name`.
    pub async fn events(&self, name: &str) -> Result<Vec<Event>> {
        let about = ListParams::default().fields(&format!("involvedObject.name={name}"));
        Ok(Api::namespaced(self.client(), &self.name).list(&about).await?.items)
    }

    async fn requests(&self, kind: &str) -> Result<kube::core::Request> {
        self.objects.requests(&self.name, kind).await
    }

    async fn send(&self, request: http::Request<Vec<u8>>) -> Result<Value> {
        Ok(self.objects.client.request(request).await?)
    }

    async fn scale_of(&self, kind: &str, name: &str) -> Result<Value> {
        self.send(self.requests(kind).await?.get_subresource("scale", name)?).await
    }

    fn pod_api(&self) -> Api<Pod> {
        Api::namespaced(self.client(), &self.name)
    }
}

/// Waiting. Each wait fails after [`DEADLINE`], with what it last saw.
impl Namespace {
    /// Waits until an object exists, and returns it.
    pub async fn wait_for_object(&self, kind: &str, name: &str) -> Result<Value> {
        wait_for(&format!("{kind} {name}"), DEADLINE, async || self.get(kind, name).await).await
    }

    /// Waits until an object no longer exists.
    pub async fn wait_until_gone(&self, kind: &str, name: &str) -> Result<()> {
        wait_for(&format!("{kind} {name} to go"), DEADLINE, async || {
            let found = self.find(kind, name).await?;
            ensure!(found.is_none(), "{}", found.unwrap_or_default());
            Ok(())
        })
        .await
    }

    /// Waits until a workload's `spec.replicas` is `want`.
    pub async fn wait_for_replicas(&self, kind: &str, name: &str, want: u32) -> Result<()> {
        wait_for(&format!("{want} replicas of {kind} {name}"), DEADLINE, async || {
            let replicas = self.replicas(kind, name).await?;
            ensure!(replicas == want, "{replicas}");
            Ok(())
        })
        .await
    }

    /// Waits until [`Self::pods`] gives exactly `want` pods, all Ready, and returns them.
    pub async fn wait_for_ready_pods(&self, selector: &str, want: usize) -> Result<Vec<Pod>> {
        wait_for(&format!("{want} Ready pods of {selector:?}"), DEADLINE, async || {
            let pods = self.pods(selector).await?;
            let (all, ready) = (pods.len(), pods.iter().filter(|pod| is_ready(pod)).count());
            ensure!(all == want && ready == want, "{ready} of {all} Ready");
            Ok(pods)
        })
        .await
    }

    /// Waits until a condition's status is `status`, and returns the condition.
    pub async fn wait_for_condition(
        &self,
        kind: &str,
        name: &str,
        type_: &str,
        status: &str,
    ) -> Result<Condition> {
        wait_for(&format!("{type_}={status} on {kind} {name}"), DEADLINE, async || {
            let condition = self.condition(kind, name, type_).await?;
            ensure!(condition.status == status, "{condition:?}");
            Ok(condition)
        })
        .await
    }
}

/// What the simulated nodes do with this namespace's pods.
impl Namespace {
    /// Waits until a pod is running, then puts it in `state`, where it stays.
    pub async fn set_pod_state(&self, pod: &str, state: PodState) -> Result<()> {
        set_pod_state(&self.client(), &self.name, pod, state).await
    }

    /// While `true`, pods that have not started stay Pending.
    pub fn keep_pods_pending(&self, keep: bool) {
        self.simulation.keep_pending(&self.name, keep);
    }

    /// Sets what a workload uses in all. Its running pods share that evenly, so
    /// scaling up relieves each of them.
    pub async fn set_total_usage(&self, kind: &str, name: &str, usage: Usage) -> Result<()> {
        let scale = self.scale_of(kind, name).await?;
        let selector = scale["status"]["selector"].as_str();
        let selector = selector.with_context(|| format!("{kind} {name} shows no selector"))?;
        self.simulation.set_usage(&self.name, selector.parse()?, usage);
        Ok(())
    }

    /// The name and IP address of each of [`Self::pods`] that has an address.
    pub async fn pod_ips(&self, selector: &str) -> Result<Vec<(String, String)>> {
        let pods = self.pods(selector).await?.into_iter();
        Ok(pods.filter_map(|pod| Some((pod.name_any(), pod.status?.pod_ip?))).collect())
    }
}

impl Drop for Namespace {
    /// A finished test's objects would otherwise keep the controllers busy.
    fn drop(&mut self) {
        if self.delete_on_drop {
            let (admin, name) = (self.admin.clone(), self.name.clone());
            background().spawn(async move {
                let namespaces = Api::<core::Namespace>::all(admin.try_client()?);
                namespaces.delete(&name, &DeleteParams::default()).await
            });
        }
    }
}

fn is_ready(pod: &Pod) -> bool {
    let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
    conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True")
}
