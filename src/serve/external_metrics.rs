//! Answers the HPA controller's queries.

use std::sync::Arc;

use async_trait::async_trait;
use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{ApiError, GROUP_VERSION};

pub(super) const KIND: &str = "ExternalMetricValueList";
const NAME_LABEL: &str = "scaledobject.keda.sh/name";

/// Gives the values that the external metrics API serves. Only the leader's source is asked.
#[async_trait]
pub trait MetricSource: Send + Sync {
    /// The metric's value now. A slow answer holds one of the cluster's few HPA workers.
    async fn metric(&self, query: &MetricQuery) -> Result<MetricValue, MetricError>;
}

/// One metric of one ScaledObject.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MetricQuery {
    /// The ScaledObject's namespace.
    pub namespace: String,
    /// The ScaledObject's name.
    pub scaled_object: String,
    /// The metric's name, which client-go sends in lower case.
    pub metric: String,
}

/// A metric's value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MetricValue {
    /// The metric's name, in its own case.
    pub name: String,
    /// The value, in thousandths.
    pub milli: i64,
}

/// Why there is no value. The text reaches the HPA's events.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MetricError {
    /// There is no such ScaledObject or metric.
    #[error("{0}")]
    NotFound(String),
    /// The metric cannot be read now.
    #[error("{0}")]
    Unavailable(String),
}

impl From<MetricError> for ApiError {
    fn from(error: MetricError) -> Self {
        match error {
            MetricError::NotFound(message) => Self::new(StatusCode::NOT_FOUND, message),
            MetricError::Unavailable(message) => Self::unavailable(message),
        }
    }
}

pub(super) fn routes(source: Arc<dyn MetricSource>) -> Router {
    let path = format!("/apis/{GROUP_VERSION}/namespaces/{{namespace}}/{{metric}}");
    Router::new().route(&path, get(list)).with_state(source)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ListOptions {
    #[serde(default)]
    label_selector: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct List {
    kind: &'static str,
    api_version: &'static str,
    metadata: NoMetadata,
    items: [Item; 1],
}

#[derive(Serialize)]
struct NoMetadata {}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Item {
    metric_name: String,
    metric_labels: (),
    timestamp: String,
    value: String,
}

async fn list(
    State(source): State<Arc<dyn MetricSource>>,
    path: Result<Path<(String, String)>, PathRejection>,
    options: Result<Query<ListOptions>, QueryRejection>,
) -> Result<Json<List>, ApiError> {
    let bad_request = |message| ApiError::new(StatusCode::BAD_REQUEST, message);
    let Path((namespace, metric)) = path.map_err(|error| bad_request(error.body_text()))?;
    let Query(options) = options.map_err(|error| bad_request(error.body_text()))?;
    let scaled_object = selected_name(&options.label_selector).ok_or_else(|| {
        bad_request(format!("labelSelector must name one ScaledObject: {NAME_LABEL}=NAME"))
    })?;
    let query = MetricQuery { namespace, scaled_object: scaled_object.into(), metric };
    let value = source.metric(&query).await?;
    let item = Item {
        metric_name: value.name,
        metric_labels: (),
        timestamp: format!("{:.0}", Timestamp::now()),
        value: format!("{}m", value.milli),
    };
    Ok(Json(List {
        kind: KIND,
        api_version: GROUP_VERSION,
        metadata: NoMetadata {},
        items: [item],
    }))
}

/// The ScaledObject that a label selector names. Metrics have no other labels to select by.
fn selected_name(selector: &str) -> Option<&str> {
    let mut names = selector.split(',').filter_map(|requirement| {
        let (label, value) = requirement.split_once('=')?;
        (label.trim() == NAME_LABEL).then(|| value.strip_prefix('=').unwrap_or(value).trim())
    });
    let name = names.next()?;
    (!name.is_empty() && names.all(|other| other == name)).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_selector_names_exactly_one_object() {
        for (selector, name) in [
            ("LABEL=web", Some("web")),
            ("LABEL == web", Some("web")),
            ("team=a,LABEL=web", Some("web")),
            ("LABEL=web,LABEL=api", None),
            ("LABEL!=web", None),
            ("LABEL=", None),
            ("LABEL", None),
            ("", None),
        ] {
            let selector = selector.replace("LABEL", NAME_LABEL);
            assert_eq!(selected_name(&selector), name, "{selector}");
        }
    }
}
