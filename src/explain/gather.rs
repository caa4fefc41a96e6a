//! Reading what an explanation needs, with the user's own rights. It only reads.

use std::collections::{HashMap, HashSet};
use std::fmt::Debug;

use anyhow::{Result, anyhow, bail};
use futures::{StreamExt, stream};
use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::autoscaling::v2::HorizontalPodAutoscaler;
use k8s_openapi::api::core::v1::Pod;
use kube::api::ListParams;
use kube::core::PartialObjectMeta;
use kube::{Api, Client, Resource};
use serde::de::DeserializeOwned;
use upswell_scaler::text::closest;

use super::serve::{self, Item, List};
use super::{Explanation, ObjectKind, Subject, Surroundings};
use crate::controller::ObjectKey;
use crate::lookup::{self, Refusal, call};
use crate::plan::annotations::JOB_NAME_LABEL;
use crate::resources::{ScaledJob, ScaledObject};

const CALLS_AT_ONCE: usize = 8;
const UNSCHEDULED: &str = "spec.nodeName=,status.phase=Pending";

/// What to explain.
#[derive(Clone, Debug)]
pub struct Query {
    /// A namespace, or all.
    pub namespace: Option<String>,
    /// A kind, or both.
    pub kind: Option<ObjectKind>,
    /// A name, or all.
    pub name: Option<String>,
}

/// The explanations that `query` selects, problems first.
pub async fn gather(client: &Client, query: &Query) -> Result<Vec<Explanation>> {
    let reader = Reader { client, namespace: query.namespace.as_deref() };
    let subjects = reader.subjects(query.kind, query.name.as_deref()).await?;
    let only = match (&subjects[..], &query.name) {
        ([], Some(name)) => return Err(reader.not_found(query.kind, name).await),
        ([], None) => return Ok(Vec::new()),
        ([only], Some(_)) => Some(only),
        _ => None,
    };
    let (mut live, hpas, crowded) =
        tokio::join!(reader.live(only), reader.hpas(only), reader.crowded());

    let explain = subjects.iter().map(|subject| {
        let key = ObjectKey::new(&subject.namespace, &subject.name);
        let explanation = match live.as_mut().map(|live| live.remove(&(subject.kind, key))) {
            Ok(Some(explanation)) => explanation,
            Ok(None) => Explanation::stored(subject, NOT_HANDLED),
            Err(refusal) => Explanation::stored(subject, &why_silent(refusal)),
        };
        let hpa = subject
            .plan
            .as_ref()
            .zip(hpas.as_ref().ok())
            .map(|(plan, hpas)| hpas.get(&ObjectKey::new(&subject.namespace, &plan.hpa_name)));
        let is_crowded = crowded.contains(&subject.namespace);
        async move {
            let mut around = Surroundings { hpa, ..Surroundings::default() };
            if is_crowded || explanation.replicas.is_none() {
                reader.look_at_target(subject, is_crowded, &mut around).await;
            }
            explanation.conclude(subject, &around)
        }
    });
    let mut all: Vec<_> = stream::iter(explain).buffered(CALLS_AT_ONCE).collect().await;
    all.sort_by_cached_key(|one| (!one.has_problem(), one.namespace.clone(), one.name.clone()));
    Ok(all)
}

const NOT_HANDLED: &str = "Whatever serves external metrics does not know this object. It may be \
    new, or outside upswell's --watch-namespace, or KEDA may be serving.";

fn why_silent(refusal: &Refusal) -> String {
    match refusal.code {
        Some(401 | 403) => format!(
            "You may not read explanations.external.metrics.k8s.io, which the chart adds to the \
             role view ({refusal})."
        ),
        Some(404) => format!("{NOT_HANDLED} Or nothing serves them ({refusal})."),
        _ => format!("upswell is down, or cannot be reached through its APIService ({refusal})."),
    }
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    client: &'a Client,
    namespace: Option<&'a str>,
}

impl Reader<'_> {
    fn api<K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>>(self) -> Api<K> {
        match self.namespace {
            Some(namespace) => Api::namespaced(self.client.clone(), namespace),
            None => Api::all(self.client.clone()),
        }
    }

    /// The objects with this name, or all. A list leaves out one that cannot be read.
    async fn read<K>(self, name: Option<&str>) -> Result<Vec<K>, Refusal>
    where
        K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>
            + Clone
            + Debug
            + DeserializeOwned,
    {
        if let Some(name) = name.filter(|_| self.namespace.is_some()) {
            return Ok(lookup::get(self.api(), name).await?.into_iter().collect());
        }
        let field_selector = name.map(|name| format!("metadata.name={name}"));
        lookup::collect(self.api(), ListParams { field_selector, ..Default::default() }, Some).await
    }

    /// A user who may read only one of the kinds gets that one.
    async fn subjects(self, kind: Option<ObjectKind>, name: Option<&str>) -> Result<Vec<Subject>> {
        let (mut subjects, mut refusals) = (Vec::new(), Vec::new());
        if kind != Some(ObjectKind::ScaledJob) {
            match self.read::<ScaledObject>(name).await {
                Ok(objects) => subjects.extend(objects.into_iter().map(Subject::from)),
                Err(refusal) if refusal.code == Some(403) => refusals.push(refusal),
                Err(refusal) => return Err(unreadable(&refusal)),
            }
        }
        if kind != Some(ObjectKind::ScaledObject) {
            match self.read::<ScaledJob>(name).await {
                Ok(jobs) => subjects.extend(jobs.into_iter().map(Subject::from)),
                Err(refusal) if matches!(refusal.code, Some(403 | 404)) => refusals.push(refusal),
                Err(refusal) => return Err(unreadable(&refusal)),
            }
        }
        match refusals.first() {
            Some(refusal) if subjects.is_empty() => bail!(unreadable(refusal)),
            _ => Ok(subjects),
        }
    }

    async fn not_found(self, kind: Option<ObjectKind>, name: &str) -> anyhow::Error {
        let others = self.subjects(kind, None).await.unwrap_or_default();
        let hint = closest(name, others.iter().map(|other| other.name.as_str()));
        let hint = hint.map(|other| format!("; did you mean {other}?")).unwrap_or_default();
        let kind = kind.map_or("ScaledObject or ScaledJob".into(), |kind| kind.to_string());
        let place =
            self.namespace.map_or("any namespace".into(), |name| format!("namespace {name}"));
        anyhow!("there is no {kind} {name} in {place}{hint}")
    }

    async fn live(
        self,
        only: Option<&Subject>,
    ) -> Result<HashMap<(ObjectKind, ObjectKey), Explanation>, Refusal> {
        let items = match only {
            Some(Subject { kind, namespace, name, .. }) => {
                let path = format!("{}/{name}?kind={kind}", serve::path(Some(namespace)));
                vec![self.get::<Item>(&path).await?]
            }
            None => self.get::<List>(&serve::path(self.namespace)).await?.items,
        };
        let keyed = |Item { status, .. }| {
            ((status.kind, ObjectKey::new(&status.namespace, &status.name)), status)
        };
        Ok(items.into_iter().map(keyed).collect())
    }

    async fn get<T: DeserializeOwned>(self, path: &str) -> Result<T, Refusal> {
        let request = hyper::Request::get(path).body(Vec::new()).map_err(kube::Error::HttpError);
        call(async { self.client.request(request?).await }).await
    }

    async fn hpas(
        self,
        only: Option<&Subject>,
    ) -> Result<HashMap<ObjectKey, HorizontalPodAutoscaler>, Refusal> {
        let name = only.and_then(|only| only.plan.as_ref()).map(|plan| plan.hpa_name.as_str());
        let hpas = self.read::<HorizontalPodAutoscaler>(name).await?;
        Ok(hpas.into_iter().map(|hpa| (ObjectKey::of(&hpa.metadata), hpa)).collect())
    }

    /// The namespaces that have pods without a node. Elsewhere no pods need be listed.
    async fn crowded(self) -> HashSet<String> {
        let params = ListParams::default().fields(UNSCHEDULED);
        let namespace = |pod: PartialObjectMeta<Pod>| pod.metadata.namespace;
        lookup::collect(self.api(), params, namespace).await.into_iter().flatten().collect()
    }

    /// What the user may not read is left out.
    async fn look_at_target(
        self,
        subject: &Subject,
        is_crowded: bool,
        around: &mut Surroundings<'_>,
    ) {
        let mut selector = Some(format!("{JOB_NAME_LABEL}={}", subject.name));
        if let Some(plan) = &subject.plan {
            let plural = subject.plural.as_deref();
            let api = lookup::target_api(self.client, &subject.namespace, &plan.target, plural);
            let Some(api) = api else { return };
            let Ok(scale) = call(api.get_scale(&plan.target.name)).await else { return };
            around.replicas = Some(scale.spec.and_then(|spec| spec.replicas).unwrap_or(0));
            selector = scale.status.and_then(|status| status.selector);
        }
        if let Some(selector) = selector.filter(|selector| is_crowded && !selector.is_empty()) {
            let pods = Api::<Pod>::namespaced(self.client.clone(), &subject.namespace);
            let params = ListParams::default().labels(&selector).fields(UNSCHEDULED);
            around.unscheduled = lookup::collect(pods, params, Some).await.unwrap_or_default();
        }
    }
}

fn unreadable(refusal: &Refusal) -> anyhow::Error {
    match refusal.code {
        Some(404) => anyhow!("the cluster lacks the keda.sh CRDs"),
        _ => anyhow!("cannot read the cluster: {refusal}"),
    }
}
