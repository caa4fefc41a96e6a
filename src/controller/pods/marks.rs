//! Marking a busy pod, and putting back what was there before.
//!
//! The record of our marks is on the pod, and is written in the same patch, so it survives a
//! restart and cannot disagree with them.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Pod;

use kube::api::{Patch, PatchParams};
use kube::core::{ObjectMeta, PartialObjectMeta};
use kube::{Api, Resource};
use serde_json::{Value, json};

use crate::controller::calls::{Failure, unless_gone};
use crate::decide::Marks;
use crate::lookup;
use crate::plan::annotations::text;
use crate::watched::Watched;

/// The label of a marked pod. It names the ScaledObject, so that its marks can be found.
pub const BUSY_FOR: &str = "upswell.sh/busy-for";
/// The annotation that holds, as a JSON object, the value that each mark had before, or null.
const RECORD: &str = "upswell.sh/marks";

const MARKS: [(&str, &str); 3] = [
    ("controller.kubernetes.io/pod-deletion-cost", "2147483647"),
    ("karpenter.sh/do-not-disrupt", "true"),
    ("cluster-autoscaler.kubernetes.io/safe-to-evict", "false"),
];

/// The kubelet writes a pod's status often, and each write can defeat one try.
const TRIES: usize = 4;

/// A pod, as marks are read from it and written to it.
pub type PodMetadata = PartialObjectMeta<Pod>;

type Record = BTreeMap<String, Option<String>>;

fn record(pod: &ObjectMeta) -> Option<Record> {
    text(pod, RECORD).map(|json| serde_json::from_str(json).unwrap_or_default())
}

fn owner(pod: &ObjectMeta) -> Option<&str> {
    pod.labels.as_ref()?.get(BUSY_FOR).map(String::as_str)
}

/// The marks that a pod carries, as the ScaledObject called `object` sees them.
pub fn state(pod: &ObjectMeta, object: &str) -> Marks {
    let whole = MARKS.iter().all(|(key, value)| text(pod, key) == Some(value));
    match (text(pod, RECORD), owner(pod)) {
        (None, None) => Marks::Absent,
        (_, Some(owner)) if owner != object => Marks::Foreign,
        (Some(_), Some(_)) if whole => Marks::Stored,
        _ => Marks::Altered,
    }
}

fn marking(pod: &ObjectMeta, object: &str) -> Value {
    let earlier = record(pod).unwrap_or_default();
    let before = MARKS.iter().map(|&(key, ours)| {
        // A value that somebody set while the pod was marked is the one to put back.
        let current = text(pod, key);
        let recorded = earlier.get(key).filter(|_| current == Some(ours));
        (key, recorded.map_or(current, Option::as_deref))
    });
    let record = json!(before.collect::<BTreeMap<_, _>>()).to_string();
    let annotations: BTreeMap<_, _> =
        MARKS.into_iter().chain([(RECORD, record.as_str())]).collect();
    json!({"labels": {BUSY_FOR: object}, "annotations": annotations})
}

fn unmarking(pod: &ObjectMeta) -> Value {
    let record = record(pod).unwrap_or_default();
    let still_ours = MARKS.iter().filter(|(key, ours)| text(pod, key) == Some(ours));
    let restored = still_ours.filter_map(|(key, _)| Some((*key, record.get(*key)?.as_deref())));
    let annotations: BTreeMap<_, _> = restored.chain([(RECORD, None)]).collect();
    json!({"labels": {BUSY_FOR: null}, "annotations": annotations})
}

/// Marks a pod for `object`, or unmarks it.
pub async fn write(
    api: &Api<PodMetadata>,
    name: &str,
    object: &str,
    busy: bool,
) -> Result<(), Failure> {
    let wanted = if busy { Marks::Stored } else { Marks::Absent };
    let mut tries = 0;
    loop {
        let Some(pod) = lookup::get(api.clone(), name).await?.map(|pod| pod.metadata) else {
            return Ok(());
        };
        if [wanted, Marks::Foreign].contains(&state(&pod, object)) {
            return Ok(());
        }
        let mut metadata = if busy { marking(&pod, object) } else { unmarking(&pod) };
        metadata["resourceVersion"] = json!(pod.resource_version);
        let patch = Patch::Merge(json!({"metadata": metadata}));
        tries += 1;
        match unless_gone(
            Watched::api(api.clone()).patch(name, &PatchParams::default(), &patch).await,
        ) {
            Err(failure) if failure.is_conflict() && tries < TRIES => {}
            Err(failure) => {
                return Err(failure.context(format!("cannot write the marks of pod {name}")));
            }
            Ok(Some(pod)) if state(pod.meta(), object) != wanted => {
                return Err(Failure::new(format!(
                    "something changed the marks of pod {name} as they were written"
                )));
            }
            Ok(_) => return Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const COST: &str = MARKS[0].0;
    const KARPENTER: &str = MARKS[1].0;

    fn patched(pod: &ObjectMeta, patch: &Value) -> ObjectMeta {
        let mut pod = pod.clone();
        for (field, map) in [("labels", &mut pod.labels), ("annotations", &mut pod.annotations)] {
            let map = map.get_or_insert_default();
            for (key, value) in patch[field].as_object().into_iter().flatten() {
                match value.as_str() {
                    Some(value) => map.insert(key.clone(), value.into()),
                    None => map.remove(key),
                };
            }
        }
        pod
    }

    fn pod(annotations: Value) -> ObjectMeta {
        patched(&ObjectMeta::default(), &json!({"annotations": annotations}))
    }

    #[test]
    fn unmarking_puts_back_what_was_there() {
        for before in [json!({}), json!({COST: "-5", "other": "x"}), json!({KARPENTER: "true"})] {
            let before = pod(before);
            let marked = patched(&before, &marking(&before, "pool"));
            assert_eq!(state(&marked, "pool"), Marks::Stored);
            assert_eq!(state(&marked, "another"), Marks::Foreign);
            let twice = patched(&marked, &marking(&marked, "pool"));
            assert_eq!(patched(&twice, &unmarking(&twice)), before);
        }
    }

    #[test]
    fn a_value_set_by_somebody_else_meanwhile_is_kept() {
        let marked = patched(&pod(json!({})), &marking(&pod(json!({})), "pool"));
        let altered = patched(&marked, &json!({"annotations": {COST: "7"}}));
        assert_eq!(state(&altered, "pool"), Marks::Altered);
        assert_eq!(patched(&altered, &unmarking(&altered)), pod(json!({COST: "7"})));

        let remarked = patched(&altered, &marking(&altered, "pool"));
        assert_eq!(patched(&remarked, &unmarking(&remarked)), pod(json!({COST: "7"})));
    }

    #[test]
    fn marks_without_our_record_are_not_ours() {
        assert_eq!(state(&pod(json!(BTreeMap::from(MARKS))), "pool"), Marks::Absent);
    }
}
