//! What the webhook reads from the cluster, afresh for each review.
//!
//! Anybody may call the webhook and name any object, so it reads only autoscalers, LimitRanges,
//! Namespaces and the known kinds of workload.

use std::fmt::Debug;
use std::time::Duration;

use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::core::v1::Namespace;
use kube::api::ListParams;
use kube::core::PartialObjectMeta;
use kube::{Api, Client, Resource};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::lookup::{self, Refusal};
use crate::plan::is_object_name;
use crate::pod_settings::{Kind, Metadata};

/// At most three look-ups follow one another, and the API server waits 10 s by default.
const DEADLINE: Duration = Duration::from_secs(2);

/// A look-up failed. The cause goes to the log, not to the caller.
#[derive(Clone, Copy, Debug)]
pub(super) struct Unknown;

/// What `keep` makes of the objects in a namespace. One that cannot be read is passed over.
pub(super) async fn list<K, T>(
    client: &Client,
    namespace: &str,
    keep: impl Fn(K) -> Option<T>,
) -> Result<Vec<T>, Unknown>
where
    K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>,
    K: Clone + Debug + DeserializeOwned,
{
    let api = Api::namespaced(client.clone(), namespace);
    look_up(namespace, lookup::collect(api, ListParams::default(), keep)).await
}

/// A whole workload, if it exists.
pub(super) async fn workload(
    client: &Client,
    namespace: &str,
    kind: Kind,
    name: &str,
) -> Result<Option<Value>, Unknown> {
    let (api_version, kind, plural) = kind.resource();
    let resource = lookup::resource(api_version, kind, Some(plural));
    let read = lookup::get(lookup::api(client, Some(namespace), &resource), name);
    Ok(look_up(namespace, read).await?.map(|object| json!(object)))
}

/// A Namespace's labels and annotations, if they can be read.
pub(super) async fn namespace(client: &Client, name: &str) -> Option<Metadata> {
    let api = Api::<PartialObjectMeta<Namespace>>::all(client.clone());
    let namespace = look_up(name, lookup::get(api, name)).await.ok()??;
    Some(Metadata::from(&namespace.metadata))
}

async fn look_up<T>(
    namespace: &str,
    read: impl Future<Output = Result<T, Refusal>>,
) -> Result<T, Unknown> {
    // The caller chose the name, and it becomes part of a URL.
    if !is_object_name(namespace) {
        return Err(Unknown);
    }
    let cause = match timeout(DEADLINE, read).await {
        Ok(Ok(found)) => return Ok(found),
        Ok(Err(error)) => error.to_string(),
        Err(elapsed) => elapsed.to_string(),
    };
    tracing::debug!(namespace, "the webhook could not read the cluster: {cause}");
    Err(Unknown)
}
