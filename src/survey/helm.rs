//! Helm's records of a release.
//!
//! `helm uninstall` deletes whatever the last revision's stored manifest lists. It looks for
//! `helm.sh/resource-policy: keep` in that manifest, and never on the live object. `helm rollback`
//! makes any earlier manifest the last. So an object is safe only once no revision lists it.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::io::{Read, Write};

use anyhow::{Context, Result, anyhow};
use base64::prelude::{BASE64_STANDARD as BASE64, Engine};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use kube::ResourceExt;
use kube::api::{DynamicObject, ListParams};
use serde::Deserialize;
use serde_json::{Value, json};
use serde_saphyr::DuplicateKeyPolicy;

use super::{API_SERVICE, CRDS, Cluster, Kind, describe, text};
use crate::plan::is_object_name;

const NAME: &str = "meta.helm.sh/release-name";
const NAMESPACE: &str = "meta.helm.sh/release-namespace";
/// A Secret holds 1 MiB, which unpacks to a few.
const MAX_RECORD_BYTES: u64 = 64 << 20;

/// Names a release.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ReleaseName {
    pub namespace: String,
    pub name: String,
}

impl ReleaseName {
    /// The release that owns `object`. Its names go into requests, and into commands to paste.
    pub fn of(object: &DynamicObject) -> Option<Self> {
        let annotation =
            |key| object.annotations().get(key).filter(|name| is_object_name(name)).cloned();
        Some(Self { namespace: annotation(NAMESPACE)?, name: annotation(NAME)? })
    }

    /// The `metadata` that lets this release adopt an object.
    pub fn ownership(&self) -> Value {
        json!({
            "labels": {"app.kubernetes.io/managed-by": "Helm"},
            "annotations": {NAME: self.name, NAMESPACE: self.namespace},
        })
    }
}

impl Display for ReleaseName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

/// A release, with the revisions that Helm keeps in Secrets.
pub struct Release {
    pub name: ReleaseName,
    pub revisions: Vec<Revision>,
}

/// One stored revision.
pub struct Revision {
    pub secret: DynamicObject,
    /// The Secret's `release` without the CRDs and the APIService, if it lists any of them.
    pub pruned: Option<String>,
    /// Whether it lists `keda.sh` objects too, as a chart does that has KEDA for a dependency.
    pub has_objects: bool,
}

impl Release {
    /// Whether Helm is at work on it, and so may write a record after we have read it.
    pub fn is_busy(&self) -> bool {
        let status = self.last().and_then(|last| last.secret.labels().get("status"));
        status.is_some_and(|status| status.starts_with("pending") || status == "uninstalling")
    }

    /// Whether uninstalling it would delete `keda.sh` objects that its chart made.
    pub fn has_objects(&self) -> bool {
        self.last().is_some_and(|last| last.has_objects)
    }

    fn last(&self) -> Option<&Revision> {
        let number = |each: &Revision| each.secret.labels().get("version")?.parse::<u64>().ok();
        self.revisions.iter().max_by_key(|revision| number(revision))
    }
}

pub(super) async fn read(
    cluster: &Cluster,
    names: impl Iterator<Item = ReleaseName>,
) -> Result<Vec<Release>> {
    let mut releases = Vec::new();
    for name in names.collect::<BTreeSet<_>>() {
        let params = ListParams::default().labels(&format!("owner=helm,name={}", name.name));
        let secrets = cluster.list(Kind::SECRET, Some(&name.namespace), params, |_| true).await?;
        let revision = |secret: DynamicObject| {
            let which = describe(&secret);
            Revision::parse(secret).with_context(|| format!("cannot read Helm's record in {which}"))
        };
        let revisions = secrets.into_iter().map(revision).collect::<Result<_>>()?;
        releases.push(Release { name, revisions });
    }
    Ok(releases)
}

impl Revision {
    fn parse(secret: DynamicObject) -> Result<Self> {
        let mut record = decode(text(&secret.data["data"]["release"]))?;
        let manifest = text(&record["manifest"]);
        let (rest, has_objects) = prune(manifest)?;
        let mut pruned = None;
        if rest != manifest {
            record["manifest"] = rest.into();
            pruned = Some(encode(&record)?);
        }
        Ok(Self { secret, pruned, has_objects })
    }
}

/// Helm gzips its JSON and encodes that in base64, and so does a Secret once more.
fn decode(stored: &str) -> Result<Value> {
    let packed = BASE64.decode(BASE64.decode(stored)?)?;
    let mut json = Vec::new();
    GzDecoder::new(&packed[..]).take(MAX_RECORD_BYTES).read_to_end(&mut json)?;
    serde_json::from_slice(&json).context("it is too large, or not JSON")
}

fn encode(record: &Value) -> Result<String> {
    let mut packer = GzEncoder::new(Vec::new(), Compression::default());
    packer.write_all(&serde_json::to_vec(record)?)?;
    Ok(BASE64.encode(BASE64.encode(packer.finish()?)))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Head {
    kind: String,
    metadata: Metadata,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    name: String,
}

/// The manifest without the shared CRDs and the APIService, and whether it has `keda.sh` objects.
fn prune(manifest: &str) -> Result<(String, bool)> {
    let (mut rest, mut has_objects) = (String::new(), false);
    for document in documents(manifest) {
        let Head { kind, metadata: Metadata { name } } = head(document)?;
        has_objects |= Kind::is_scaling(&kind);
        let is_shared = kind == Kind::CRD.1 && CRDS.contains(&name.as_str())
            || kind == Kind::API_SERVICE.1 && name == API_SERVICE;
        if !is_shared {
            rest += document;
        }
    }
    Ok((rest, has_objects))
}

/// Splits as Helm does, before each line that starts with `---`.
fn documents(manifest: &str) -> impl Iterator<Item = &str> {
    let ends = manifest.match_indices("\n---").map(|(at, _)| at + 1).chain([manifest.len()]);
    ends.scan(0, |start, end| Some(&manifest[std::mem::replace(start, end)..end]))
}

fn head(document: &str) -> Result<Head> {
    if !document.contains("keda.sh") && !document.contains(API_SERVICE) {
        return Ok(Head::default());
    }
    let options = serde_saphyr::options! { duplicate_keys: DuplicateKeyPolicy::LastWins };
    let head: Result<Option<Head>, _> = serde_saphyr::from_str_with_options(document, options);
    // The parser's error quotes the text, which can be a Secret's.
    Ok(head.map_err(|_| anyhow!("a document of its manifest is not YAML"))?.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn document(kind: &str, name: &str) -> String {
        format!(
            "---\n# Source: keda/{name}.yaml\nkind: {kind}\nmetadata:\n  labels: {{a: b, a: c}}\n  \
             name: \"{name}\"\nspec:\n  text: |\n    ---\n    kind: APIService\n"
        )
    }

    #[test]
    fn only_the_shared_objects_leave_a_manifest() {
        let crd = Kind::CRD.1;
        let kept = [
            document(crd, "cloudeventsources.eventing.keda.sh"),
            document("ClusterRole", "scaledobjects.keda.sh"),
            document("APIService", "v1beta1.metrics.k8s.io"),
            "---\n# Source: keda.sh/empty.yaml\n".into(),
        ];
        let shared = [CRDS[0], CRDS[3]].map(|name| document(crd, name));
        let api_service = document("APIService", API_SERVICE);
        let all = [&shared[0], &kept[0], &shared[1], &kept[1], &kept[2], &kept[3], &api_service];
        let manifest = all.map(String::as_str).concat();
        assert_eq!(prune(&manifest).unwrap(), (kept.concat(), false));
        assert_eq!(prune(&kept.concat()).unwrap().0, kept.concat());
        assert!(prune(&document("ScaledObject", "keda.sh")).unwrap().1);
    }

    #[test]
    fn a_doubtful_document_is_an_error_that_quotes_nothing() {
        let error = prune("---\nname: scaledobjects.keda.sh\npassword: [hunter2\n").unwrap_err();
        assert!(!format!("{error:?}").contains("hunter2"));
    }

    #[test]
    fn only_plain_names_name_a_release() {
        for (namespace, name, is_release) in
            [("keda", "keda-2.20", true), ("keda/pods", "keda", false), ("keda", "a; b", false)]
        {
            let object = json!({"metadata": {"annotations": {NAMESPACE: namespace, NAME: name}}});
            let found = ReleaseName::of(&serde_json::from_value(object).unwrap());
            assert_eq!(found.is_some(), is_release, "{namespace} {name}");
        }
    }

    #[test]
    fn the_rest_of_a_record_stays() {
        let record = |manifest| json!({"version": 3, "config": {"a": 1.5}, "manifest": manifest});
        let stored = encode(&record(document("APIService", API_SERVICE))).unwrap();
        let secret = json!({"metadata": {}, "data": {"release": stored}});
        let revision = Revision::parse(serde_json::from_value(secret).unwrap()).unwrap();
        assert_eq!(decode(&revision.pruned.unwrap()).unwrap(), record(String::new()));
    }
}
