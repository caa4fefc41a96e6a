//! Reading users' objects once, with no watch.
//!
//! Every request has a deadline, no object spoils its list, and no name can steer a request to
//! another path.

use std::fmt::Debug;
use std::time::Duration;

use kube::api::{ApiResource, DynamicObject, ListParams};
use kube::core::GroupVersionKind;
use kube::{Api, Client, Resource};
use serde::de::DeserializeOwned;
use upswell_scaler::text::printable;

use crate::plan::{Target, is_object_name};
use crate::watched::Watched;

const LONGEST_WAIT: Duration = Duration::from_secs(30);
const PAGE: u32 = 250;
const MAX_PAGES: u32 = 4000;

/// Why a request gave nothing, in words that are safe to print.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    /// The HTTP status, if the API server gave one.
    pub code: Option<u16>,
    message: String,
}

impl Refusal {
    fn new(code: Option<u16>, message: &str) -> Self {
        Self { code, message: printable(message, 1000) }
    }
}

/// Makes one request.
pub async fn call<T>(request: impl Future<Output = kube::Result<T>>) -> Result<T, Refusal> {
    let (code, message) = match tokio::time::timeout(LONGEST_WAIT, request).await {
        Ok(Ok(reply)) => return Ok(reply),
        Ok(Err(kube::Error::Api(status))) => (Some(status.code), status.message),
        // The message could quote a value, and the object could be a Secret.
        Ok(Err(kube::Error::SerdeError(_))) => {
            (None, "the API server's reply could not be read".into())
        }
        Ok(Err(error)) => (None, anyhow::Error::new(error).root_cause().to_string()),
        Err(_) => (None, format!("no answer came within {LONGEST_WAIT:?}")),
    };
    Err(Refusal::new(code, &message))
}

/// Turns "not found" into `None`.
pub fn unless_missing<T>(outcome: Result<T, Refusal>) -> Result<Option<T>, Refusal> {
    match outcome {
        Err(Refusal { code: Some(404), .. }) => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// One object, if it exists.
pub async fn get<K>(api: Api<K>, name: &str) -> Result<Option<K>, Refusal>
where
    K: Resource + Clone + Debug + DeserializeOwned,
{
    if !is_object_name(name) {
        return Ok(None);
    }
    unless_missing(call(Watched::api(api).get(name)).await)?.map(readable).transpose()
}

/// Gives `visit` each object, or why it cannot be read. Only one page is ever in memory.
pub async fn list<K>(
    api: Api<K>,
    params: ListParams,
    mut visit: impl FnMut(Result<K, Refusal>),
) -> Result<(), Refusal>
where
    K: Resource + Clone + Debug + DeserializeOwned,
{
    let (api, mut params) = (Watched::api(api), params.limit(PAGE));
    for _ in 0..MAX_PAGES {
        let page = call(api.list(&params)).await?;
        page.items.into_iter().map(readable).for_each(&mut visit);
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return Ok(());
        }
    }
    Err(Refusal::new(None, &format!("there are over {MAX_PAGES} pages of {PAGE}")))
}

/// What `keep` makes of the objects. One that cannot be read is passed over.
pub async fn collect<K, T>(
    api: Api<K>,
    params: ListParams,
    keep: impl Fn(K) -> Option<T>,
) -> Result<Vec<T>, Refusal>
where
    K: Resource + Clone + Debug + DeserializeOwned,
{
    let mut kept = Vec::new();
    list(api, params, |object| kept.extend(object.ok().and_then(&keep))).await?;
    Ok(kept)
}

fn readable<K>(object: Watched<K>) -> Result<K, Refusal> {
    match object {
        Watched::Read(object) => Ok(*object),
        Watched::Unreadable { identity, cause } => {
            let namespace = identity.namespace.map(|name| name + "/").unwrap_or_default();
            let name = identity.name.unwrap_or_default();
            Err(Refusal::new(None, &format!("{namespace}{name} cannot be read: {cause}")))
        }
    }
}

/// A kind of object. Without a `plural`, it has the usual one.
pub fn resource(api_version: &str, kind: &str, plural: Option<&str>) -> ApiResource {
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    let usual = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind));
    ApiResource { plural: plural.map_or(usual.plural, Into::into), ..usual }
}

/// The objects of a kind in one namespace, or in all.
pub fn api(client: &Client, namespace: Option<&str>, resource: &ApiResource) -> Api<DynamicObject> {
    match namespace {
        Some(namespace) => Api::namespaced_with(client.clone(), namespace, resource),
        None => Api::all_with(client.clone(), resource),
    }
}

/// The objects of a target's kind, unless a part of its path is no name. Whoever wrote the
/// ScaledObject chose those parts, and the request has the rights of whoever reads it.
pub fn target_api(
    client: &Client,
    namespace: &str,
    target: &Target,
    plural: Option<&str>,
) -> Option<Api<DynamicObject>> {
    let resource = resource(&target.api_version, &target.kind, plural);
    let group = Some(resource.group.as_str()).filter(|group| !group.is_empty());
    let parts = [namespace, &resource.version, &resource.plural, &target.name];
    let is_plain = parts.into_iter().chain(group).all(is_object_name);
    is_plain.then(|| api(client, Some(namespace), &resource))
}

#[cfg(test)]
mod tests;
