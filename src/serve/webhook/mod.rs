//! The admission webhook.
//!
//! ```text
//! AdmissionReview ─▶ is anything at stake? ─▶ plan::validate_… ─┬─▶ verdict
//!                                             the cluster ──────┘
//! ```
//!
//! It refuses only the faults that a write adds. The controller repeats every check, so nothing
//! depends on the webhook being up.

mod cluster;
mod requests;
mod scaled_object;
#[cfg(test)]
mod tests;
mod verdict;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::body::{Body, HttpBody, to_bytes};
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::post;
use axum::{Json, Router};
use kube::Client;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio::time::timeout;
use upswell_scaler::Catalog;

use super::ApiError;
use crate::controller::Settings;
use crate::metrics::Metrics;
use crate::plan::{self, Problem};
use crate::pod_settings::{self, Metadata, Record, Surroundings, Workload};
use crate::resources::{AuthenticationSpec, ScaledJob};
use crate::watched::drop_managed_fields;
use verdict::Verdict;

/// An object and its earlier version, each as large as etcd allows.
const MAX_BODY_BYTES: usize = 4 << 20;
const BODY_DEADLINE: Duration = Duration::from_secs(2);
/// The bytes of all the reviews under way. Each counts for [`LEAST_SHARE`] at least, which bounds
/// their number, and so their calls to the API server.
const BUDGET_BYTES: usize = 2 * MAX_BODY_BYTES;
const LEAST_SHARE: usize = BUDGET_BYTES / 32;

/// Judges writes of the four `keda.sh` kinds.
pub struct Webhook {
    client: Client,
    catalog: Arc<Catalog>,
    settings: Settings,
    budget: Semaphore,
    standing_aside: Arc<AtomicBool>,
    metrics: Arc<Metrics>,
}

#[derive(Clone, Copy)]
enum Kind {
    ScaledObject,
    ScaledJob,
    Authentication,
    ClusterAuthentication,
}

#[derive(Deserialize)]
struct Review {
    request: Write,
}

/// The part of an `AdmissionRequest` that matters. Its objects stay JSON, so that one which our
/// types cannot hold can still be deleted.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Write {
    uid: String,
    namespace: String,
    dry_run: bool,
    object: Value,
    old_object: Value,
}

impl Webhook {
    /// A webhook that agrees with a controller of the same catalog and settings.
    pub fn new(
        client: Client,
        catalog: Arc<Catalog>,
        settings: Settings,
        metrics: Arc<Metrics>,
    ) -> Self {
        Self {
            client,
            catalog,
            settings,
            metrics,
            budget: Semaphore::new(BUDGET_BYTES),
            standing_aside: Arc::default(),
        }
    }

    /// Admits everything while `keda_runs` is true, since KEDA serves what upswell may lack.
    #[must_use]
    pub fn standing_aside_while(self, keda_runs: Arc<AtomicBool>) -> Self {
        Self { standing_aside: keda_runs, ..self }
    }

    /// Its routes, at KEDA's paths.
    pub fn routes(self) -> Router {
        let kinds = [
            ("scaledobject", Kind::ScaledObject),
            ("scaledjob", Kind::ScaledJob),
            ("triggerauthentication", Kind::Authentication),
            ("clustertriggerauthentication", Kind::ClusterAuthentication),
        ];
        let router = kinds.into_iter().fold(Router::new(), |router, (name, kind)| {
            let answer = async move |State(webhook): State<Arc<Self>>, body: Body| {
                webhook.answer(kind, body).await
            };
            router.route(&format!("/validate-keda-sh-v1alpha1-{name}"), post(answer))
        });
        router.with_state(Arc::new(self))
    }

    /// An error here is no refusal: the API server goes by the webhook's `failurePolicy`.
    async fn answer(&self, kind: Kind, body: Body) -> Result<Json<Value>, ApiError> {
        let stated = body.size_hint().upper().and_then(|size| size.try_into().ok());
        let size = stated.unwrap_or(MAX_BODY_BYTES).clamp(LEAST_SHARE, MAX_BODY_BYTES);
        let _share = self.budget.acquire_many(size as u32).await;
        let body = timeout(BODY_DEADLINE, to_bytes(body, size)).await;
        let body = body.ok().and_then(Result::ok).ok_or_else(|| {
            let limits = format!("at most {MAX_BODY_BYTES} bytes, within {BODY_DEADLINE:?}");
            ApiError::new(StatusCode::BAD_REQUEST, format!("the body must be {limits}"))
        })?;
        let Review { request: mut write } = serde_json::from_slice(&body).map_err(|_| {
            ApiError::new(StatusCode::BAD_REQUEST, "the body is not an AdmissionReview")
        })?;
        drop(body);
        drop_managed_fields(&mut write.object);
        drop_managed_fields(&mut write.old_object);

        let is_ours = write.namespace.is_empty() || self.settings.watches(&write.namespace);
        let verdict = match is_ours
            && write.changes_settings()
            && !self.standing_aside.load(Ordering::Relaxed)
        {
            true => self.judge(kind, &write).await,
            false => Verdict::default(),
        };
        Ok(Json(json!({
            "apiVersion": "admission.k8s.io/v1",
            "kind": "AdmissionReview",
            "response": verdict.into_response(&write.uid),
        })))
    }

    async fn judge(&self, kind: Kind, write: &Write) -> Verdict {
        let authentication = |validate: fn(&AuthenticationSpec) -> Vec<Problem>| {
            let problems = |object: &Value| match parse(&object["spec"]) {
                Ok(spec) => validate(&spec),
                Err(problem) => vec![problem],
            };
            Verdict::new(problems(&write.object), &write.old().map(problems).unwrap_or_default())
        };
        match kind {
            Kind::ScaledObject => {
                let verdict = self.judge_scaled_object(write).await;
                self.metrics.validated(&write.namespace, write.old().is_some(), verdict.refusal());
                verdict
            }
            Kind::ScaledJob => self.judge_scaled_job(write).await,
            Kind::Authentication => authentication(plan::validate_authentication),
            Kind::ClusterAuthentication => authentication(plan::validate_cluster_authentication),
        }
    }

    async fn judge_scaled_job(&self, write: &Write) -> Verdict {
        let (new, old) = (parse::<ScaledJob>(&write.object), write.old().map(parse::<ScaledJob>));
        let problems = |job: &Result<ScaledJob, Problem>| match job {
            Ok(job) => plan::validate_scaled_job(job, &self.catalog),
            Err(problem) => vec![problem.clone()],
        };
        let mut verdict =
            Verdict::new(problems(&new), &old.as_ref().map(problems).unwrap_or_default());
        if let (Some(Ok(old)), Ok(new)) = (&old, &new) {
            verdict.warn(plan::job_edit_warning(old, new));
        }
        if let Some(workload) = Workload::from_value(&write.object) {
            verdict.warn(self.check_pod_settings(workload, None, &write.namespace).await);
        }
        verdict
    }

    /// The findings that will be left once the controller has propagated what it is asked to.
    async fn check_pod_settings(
        &self,
        mut workload: Workload,
        scaled_object: Option<&Metadata>,
        namespace: &str,
    ) -> Vec<pod_settings::Finding> {
        let options = &self.settings.pod_settings;
        if self.settings.propagate {
            let asker = scaled_object.unwrap_or(workload.metadata());
            pod_settings::propagate(&workload, asker, options, &Record::of(&workload))
                .apply(&mut workload);
        }
        let check = |namespace: Option<&Metadata>| {
            pod_settings::check(&workload, Surroundings { scaled_object, namespace }, options)
        };
        match check(None).is_empty() {
            true => Vec::new(),
            false => check(cluster::namespace(&self.client, namespace).await.as_ref()),
        }
    }
}

impl Write {
    fn old(&self) -> Option<&Value> {
        Some(&self.old_object).filter(|old| !old.is_null())
    }

    /// Deletions, and writes of labels, finalizers or the status, are never judged.
    fn changes_settings(&self) -> bool {
        let Self { object: new, old_object: old, .. } = self;
        if new.is_null() || !new["metadata"]["deletionTimestamp"].is_null() {
            return false;
        }
        let finalizers =
            |object: &Value| object["metadata"]["finalizers"].as_array().map_or(0, Vec::len);
        let annotated = new["metadata"]["annotations"] != old["metadata"]["annotations"];
        new["spec"] != old["spec"] || (annotated && finalizers(new) >= finalizers(old))
    }
}

/// The controller would ignore an object that cannot be read, so that is a fault too.
fn parse<T: DeserializeOwned>(object: &Value) -> Result<T, Problem> {
    T::deserialize(object).map_err(|error| Problem::error("spec", format!("unreadable: {error}")))
}
