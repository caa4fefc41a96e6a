//! Calls on objects of any kind, each with a deadline and an error that names the object.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use kube::api::{
    ApiResource, DeleteParams, DynamicObject, ListParams, Patch, PatchParams, PostParams, TypeMeta,
};
use kube::{Api, Client, ResourceExt};
use serde_json::Value;

use crate::lookup::{self, call, unless_missing};
use crate::watched::Watched;

/// The client retries a 503, which is just what a broken APIService gives.
const METRICS_WAIT: Duration = Duration::from_secs(5);
const METRICS: &str = "/apis/external.metrics.k8s.io/v1beta1";
const MANAGER: &str = "upswell-migrate";

/// An `apiVersion` and a `kind`.
#[derive(Clone, Copy, Debug)]
pub struct Kind<'a>(pub &'a str, pub &'a str);

impl Kind<'_> {
    pub const API_SERVICE: Self = Self("apiregistration.k8s.io/v1", "APIService");
    pub const CONFIG_MAP: Self = Self("v1", "ConfigMap");
    pub const CRD: Self = Self("apiextensions.k8s.io/v1", "CustomResourceDefinition");
    pub const DEPLOYMENT: Self = Self("apps/v1", "Deployment");
    pub const HPA: Self = Self("autoscaling/v2", "HorizontalPodAutoscaler");
    pub const LEASE: Self = Self("coordination.k8s.io/v1", "Lease");
    pub const POD: Self = Self("v1", "Pod");
    pub const SECRET: Self = Self("v1", "Secret");
    pub const WEBHOOKS: Self =
        Self("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration");
    pub const SCALING: [Self; 4] = [
        Self("keda.sh/v1alpha1", "ClusterTriggerAuthentication"),
        Self("keda.sh/v1alpha1", "TriggerAuthentication"),
        Self("keda.sh/v1alpha1", "ScaledObject"),
        Self("keda.sh/v1alpha1", "ScaledJob"),
    ];
    pub const EVENTING: [Self; 2] = [
        Self("eventing.keda.sh/v1alpha1", "CloudEventSource"),
        Self("eventing.keda.sh/v1alpha1", "ClusterCloudEventSource"),
    ];

    /// Whether `kind` is one of [`Self::SCALING`].
    pub fn is_scaling(kind: &str) -> bool {
        Self::SCALING.iter().any(|each| each.1 == kind)
    }

    pub(super) fn resource(self) -> ApiResource {
        lookup::resource(self.0, self.1, None)
    }
}

/// The kind of an object that [`Cluster`] has read.
pub fn kind_of(object: &DynamicObject) -> Kind<'_> {
    object.types.as_ref().map_or(Kind("", ""), |types| Kind(&types.api_version, &types.kind))
}

/// Such as `ScaledObject shop/web`.
pub fn describe(object: &DynamicObject) -> String {
    let namespace = object.namespace().map(|namespace| namespace + "/").unwrap_or_default();
    format!("{} {namespace}{}", kind_of(object).1, object.name_any())
}

/// The items of an array, or none if it is absent.
pub fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

/// A string, or an empty one if it is absent.
pub fn text(string: &Value) -> &str {
    string.as_str().unwrap_or_default()
}

/// The cluster, as the user who runs the command.
#[derive(Clone)]
pub struct Cluster {
    client: Client,
    dry_run: bool,
}

impl Cluster {
    pub fn new(client: Client) -> Self {
        Self { client, dry_run: false }
    }

    /// The same cluster, where a write is authorized and admitted but not stored.
    pub fn rehearsal(&self) -> Self {
        Self { dry_run: true, ..self.clone() }
    }

    pub fn client(&self) -> Client {
        self.client.clone()
    }

    pub async fn get(
        &self,
        kind: Kind<'_>,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<DynamicObject>> {
        let found = lookup::get(self.api(kind, namespace), name).await;
        found.with_context(|| format!("cannot read the {} {name}", kind.1))
    }

    /// Every object of a kind, or none if the kind is not installed.
    pub async fn list_all(&self, kind: Kind<'_>) -> Result<Vec<DynamicObject>> {
        self.list(kind, None, ListParams::default(), |_| true).await
    }

    /// The objects that pass `keep`. Only one page of the others is ever in memory.
    pub async fn list(
        &self,
        kind: Kind<'_>,
        namespace: Option<&str>,
        params: ListParams,
        keep: impl Fn(&DynamicObject) -> bool,
    ) -> Result<Vec<DynamicObject>> {
        let mut kept = Vec::new();
        let visit = |object: Result<_, _>| {
            if object.as_ref().map_or(true, &keep) {
                kept.push(object);
            }
        };
        let listed = unless_missing(lookup::list(self.api(kind, namespace), params, visit).await);
        let types = Some(TypeMeta { api_version: kind.0.into(), kind: kind.1.into() });
        let typed = |object| DynamicObject { types: types.clone(), ..object };
        // A switch must not overlook an object, so one that cannot be read is a failure.
        let all = listed.and_then(|_| kept.into_iter().map(|object| object.map(typed)).collect());
        all.with_context(|| format!("cannot list every {}", kind.1))
    }

    /// Sends a JSON merge patch.
    pub async fn patch(&self, object: &DynamicObject, patch: Value) -> Result<()> {
        let params = PatchParams { force: false, ..self.patch_params() };
        let (api, name) = (self.api_of(object), object.name_any());
        let outcome = call(api.patch(&name, &params, &Patch::Merge(patch))).await;
        outcome.map(drop).with_context(|| format!("cannot change the {}", describe(object)))
    }

    /// Applies on the server.
    pub async fn apply(&self, object: Value) -> Result<()> {
        let object: DynamicObject = serde_json::from_value(object)?;
        let (api, name) = (self.api_of(&object), object.name_any());
        let outcome = call(api.patch(&name, &self.patch_params(), &Patch::Apply(&object))).await;
        outcome.map(drop).with_context(|| format!("cannot apply the {}", describe(&object)))
    }

    /// Deletes an object, unless it is gone.
    pub async fn delete(&self, object: &DynamicObject) -> Result<()> {
        let params = DeleteParams { dry_run: self.dry_run, ..DeleteParams::default() };
        let outcome =
            unless_missing(call(self.api_of(object).delete(&object.name_any(), &params)).await);
        outcome.map(drop).with_context(|| format!("cannot delete the {}", describe(object)))
    }

    /// Whether RBAC allows what a SubjectAccessReview's `spec` asks.
    pub(super) async fn allows(&self, spec: Value) -> Result<bool> {
        let kind = Kind("authorization.k8s.io/v1", "SubjectAccessReview");
        let review = DynamicObject::new("", &kind.resource());
        let review = review.data(serde_json::json!({"spec": spec}));
        let reply = call(self.api(kind, None).create(&PostParams::default(), &review)).await;
        Ok(reply.context("cannot review upswell's rights")?.data["status"]["allowed"] == true)
    }

    /// Succeeds if the provider of external metrics answers at all.
    pub(super) async fn metrics_discovery(&self) -> Result<()> {
        self.ask_metrics("").await?.context("its API is not found")
    }

    /// Succeeds if a query reaches upswell's leader, which alone says that an object is not found.
    pub async fn leader_answers(&self) -> Result<()> {
        self.metrics_discovery().await?;
        let query = "/namespaces/default/s0-none?labelSelector=scaledobject.keda.sh%2Fname%3Dno-such-object";
        self.ask_metrics(query).await.map(drop)
    }

    async fn ask_metrics(&self, path: &str) -> Result<Option<()>> {
        let query = hyper::Request::get(format!("{METRICS}{path}")).body(Vec::new())?;
        let answer = call(self.client.request_text(query));
        match tokio::time::timeout(METRICS_WAIT, answer).await {
            Ok(answer) => Ok(unless_missing(answer)?.map(drop)),
            Err(_) => bail!("no good answer came within {METRICS_WAIT:?}"),
        }
    }

    fn patch_params(&self) -> PatchParams {
        PatchParams { dry_run: self.dry_run, ..PatchParams::apply(MANAGER).force() }
    }

    fn api_of(&self, object: &DynamicObject) -> Api<Watched<DynamicObject>> {
        Watched::api(self.api(kind_of(object), object.metadata.namespace.as_deref()))
    }

    fn api(&self, kind: Kind<'_>, namespace: Option<&str>) -> Api<DynamicObject> {
        lookup::api(&self.client, namespace, &kind.resource())
    }
}
