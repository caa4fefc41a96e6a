//! A ScaledObject as its worker keeps it.

use std::time::SystemTime;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;

use crate::controller::metadata::has_finalizer;
use crate::controller::watch::Version;
use crate::plan::annotations::NAME_LABEL;
use crate::resources::{ScaledObject, ScaledObjectStatus};

/// The few fields that every pass reads, and the rest as text, which takes a third of the memory.
pub(super) struct Stored {
    pub uid: Option<String>,
    pub version: Version,
    /// When its deletion was asked for.
    pub deleted: Option<SystemTime>,
    pub has_finalizer: bool,
    /// It has KEDA's label with its own name.
    pub is_labelled: bool,
    pub hpa_name: Option<String>,
    pub original_count: Option<i32>,
    /// Not part of the text, since some times that can be read cannot be written.
    pub last_active_time: Option<Time>,
    /// The digest of a statement that this version's status needs no write for.
    pub agrees_with: Option<u64>,
    json: Box<str>,
}

impl Stored {
    pub fn new(mut object: Box<ScaledObject>) -> Self {
        let last_active_time = object.status.as_mut().and_then(|s| s.last_active_time.take());
        let (metadata, status) = (&object.metadata, object.status.as_ref());
        let json = serde_json::to_string(&object).expect("a ScaledObject has only text keys");
        Self {
            uid: object.uid(),
            version: Version::of(metadata),
            deleted: metadata.deletion_timestamp.as_ref().map(|time| time.0.into()),
            has_finalizer: has_finalizer(&*object),
            is_labelled: object.labels().get(NAME_LABEL) == metadata.name.as_ref(),
            hpa_name: status.and_then(|status| status.hpa_name.clone()),
            original_count: status.and_then(|status| status.original_replica_count),
            last_active_time,
            agrees_with: None,
            json: json.as_str().into(),
        }
    }

    /// The whole object. A steady pass has no need of it.
    pub fn whole(&self) -> Box<ScaledObject> {
        let mut object: Box<ScaledObject> =
            serde_json::from_str(&self.json).expect("the text was made from a ScaledObject");
        if let Some(status) = &mut object.status {
            status.last_active_time.clone_from(&self.last_active_time);
        }
        object
    }

    pub fn status(&self) -> ScaledObjectStatus {
        self.whole().status.unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn nothing_is_lost() {
        let behavior = json!({"scaleUp": {"tolerance": "50m", "policies": []}});
        let spec = json!({
            "scaleTargetRef": {"name": "web"},
            "advanced": {"horizontalPodAutoscalerConfig": {"behavior": behavior}},
            "triggers": [{"type": "x", "metadata": {"query": "\"\u{0}\u{1b}é\\"}}],
        });
        let times = ["2026-01-02T03:04:05Z", "0000-01-01T00:00:00+01:00"];
        let statuses = times.map(|time| json!({"lastActiveTime": time, "hpaName": ""}));
        for status in statuses.into_iter().chain([json!(null), json!({})]) {
            let metadata = json!({"name": "web", "labels": {}, "finalizers": ["a"]});
            let object = json!({"metadata": metadata, "spec": spec, "status": status});
            let object: Box<ScaledObject> = serde_json::from_value(object).unwrap();
            assert_eq!(Stored::new(object.clone()).whole(), object);
        }
    }
}
