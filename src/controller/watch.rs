//! Following a kind of object without keeping a copy of each.

use std::collections::HashSet;
use std::fmt::{self, Debug, Display};

use backon::BackoffBuilder;
use futures::StreamExt;
use k8s_openapi::NamespaceResourceScope;
use kube::core::ObjectMeta;
use kube::runtime::watcher::{self, Event};
use kube::{Api, Client, Resource};
use serde::de::DeserializeOwned;
use upswell_scaler::text::printable;

use super::calls::RETRY;
use crate::watched::Watched;

/// Small pages keep the memory of a list small.
const PAGE_SIZE: u32 = 100;

/// The namespace and name of an object.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectKey {
    /// Its namespace, or nothing for an object of the whole cluster.
    pub namespace: String,
    /// Its name.
    pub name: String,
}

impl ObjectKey {
    /// The key of the object called `name` in `namespace`.
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }

    /// The key of an object.
    pub fn of(metadata: &ObjectMeta) -> Self {
        let ObjectMeta { namespace, name, .. } = metadata;
        Self::new(namespace.as_deref().unwrap_or_default(), name.as_deref().unwrap_or_default())
    }
}

impl Display for ObjectKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

/// What one watch covers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Scope {
    Cluster,
    Namespace(String),
}

impl Scope {
    pub fn api<K>(&self, client: &Client) -> Api<K>
    where
        K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>,
    {
        match self {
            Self::Cluster => Api::all(client.clone()),
            Self::Namespace(namespace) => Api::namespaced(client.clone(), namespace),
        }
    }

    pub fn covers(&self, namespace: &str) -> bool {
        matches!(self, Self::Cluster) || matches!(self, Self::Namespace(own) if own == namespace)
    }
}

/// The `resourceVersion` of an object, to tell a late watch event from the reply to our own write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Version(Option<u64>);

impl Version {
    pub fn of(metadata: &ObjectMeta) -> Self {
        Self(metadata.resource_version.as_ref().and_then(|version| version.parse().ok()))
    }

    pub fn is_before(self, other: Self) -> bool {
        self.0.zip(other.0).is_some_and(|(own, other)| own < other)
    }
}

pub(super) enum Change<K> {
    Applied(K),
    Deleted(K),
    /// A full list has ended. What is not in it was deleted, perhaps unseen.
    Listed(HashSet<ObjectKey>),
    /// The API server does not allow this watch. It is tried again, from a new list.
    Refused,
}

/// Reports every change to the objects that `labels` selects, for ever.
pub(super) async fn follow<K>(api: Api<K>, labels: Option<&str>, mut report: impl FnMut(Change<K>))
where
    K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
{
    let api = Watched::api(api);
    let url = api.resource_url().to_owned();
    let config =
        watcher::Config { label_selector: labels.map(str::to_owned), ..Default::default() };
    let start = move || watcher::watcher(api.clone(), config.clone().page_size(PAGE_SIZE)).boxed();
    let mut events = start();
    let mut listed = HashSet::new();
    let (mut backoff, mut refused) = (None, false);
    while let Some(event) = events.next().await {
        // `Init` comes before the list is tried, so it proves nothing. Nor does a list after a
        // refusal, since an account may be allowed to list and not to watch.
        let listed_freely = matches!(event, Ok(Event::InitDone)) && !refused;
        if listed_freely || matches!(event, Ok(Event::Apply(_) | Event::Delete(_))) {
            (backoff, refused) = (None, false);
        }
        match event {
            Ok(Event::Init) => listed.clear(),
            Ok(Event::InitApply(object)) => {
                listed.insert(ObjectKey::of(object.meta()));
                readable(object, &url)
                    .into_iter()
                    .for_each(|object| report(Change::Applied(object)));
            }
            Ok(Event::InitDone) => report(Change::Listed(std::mem::take(&mut listed))),
            Ok(Event::Apply(object)) => readable(object, &url)
                .into_iter()
                .for_each(|object| report(Change::Applied(object))),
            Ok(Event::Delete(Watched::Read(object))) => report(Change::Deleted(*object)),
            // Only a new list can tell the reader that this one has gone.
            Ok(Event::Delete(Watched::Unreadable { .. })) => events = start(),
            Err(error) => {
                if backoff.is_none() && code(&error) != Some(410) {
                    tracing::warn!("cannot watch {url}, and will keep trying: {}", cause(&error));
                }
                if matches!(code(&error), Some(403..=405)) {
                    report(Change::Refused);
                    // A watch that merely resumed would never say that it works again.
                    (events, refused) = (start(), true);
                }
                let wait = backoff.get_or_insert_with(|| RETRY.build()).next();
                tokio::time::sleep(wait.unwrap_or_default()).await;
            }
        }
    }
}

fn readable<K>(object: Watched<K>, url: &str) -> Option<K> {
    match object {
        Watched::Read(object) => Some(*object),
        Watched::Unreadable { identity, cause } => {
            let (key, cause) = (ObjectKey::of(&identity), printable(&cause, 200));
            tracing::warn!("{key} in {url} cannot be read, so its last change is ignored: {cause}");
            None
        }
    }
}

fn cause(error: &watcher::Error) -> String {
    match code(error) {
        // The API server's own text for this is `404 page not found`.
        Some(404) => "the cluster does not serve this kind; is its CRD installed?".into(),
        _ => error.to_string(),
    }
}

fn code(error: &watcher::Error) -> Option<u16> {
    use watcher::Error::*;
    match error {
        WatchError(status)
        | InitialListFailed(kube::Error::Api(status))
        | WatchStartFailed(kube::Error::Api(status)) => Some(status.code),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering};
    use std::time::Duration;

    use axum::http::{StatusCode, Uri};
    use k8s_openapi::api::core::v1::Pod;

    use super::*;

    #[tokio::test]
    async fn a_kind_that_is_not_served_points_at_its_crd() {
        let server = axum::Router::new()
            .fallback(|| async { (StatusCode::NOT_FOUND, "404 page not found\n") });
        let api = Api::<Pod>::all(Client::new(server, "default"));
        let error = api.list(&Default::default()).await.unwrap_err();
        let cause = cause(&watcher::Error::InitialListFailed(error));
        assert!(cause.ends_with("is its CRD installed?"), "{cause}");
    }

    #[tokio::test(start_paused = true)]
    async fn a_watch_that_was_refused_says_when_it_works_again() {
        let allowed = Arc::new(AtomicBool::new(false));
        let server = axum::Router::new().fallback(move |uri: Uri| {
            let allowed = allowed.clone();
            async move {
                if !uri.to_string().contains("watch=true") {
                    return (StatusCode::OK, r#"{"metadata":{"resourceVersion":"1"},"items":[]}"#);
                }
                if allowed.swap(true, Ordering::SeqCst) {
                    std::future::pending::<()>().await;
                }
                (
                    StatusCode::FORBIDDEN,
                    r#"{"status":"Failure","message":"no","reason":"Forbidden","code":403}"#,
                )
            }
        });
        let mut works = Vec::new();
        let api = Api::<Pod>::all(Client::new(server, "default"));
        let watch = follow(api, None, |change| works.push(matches!(change, Change::Listed(_))));
        tokio::time::timeout(Duration::from_secs(60), watch).await.unwrap_err();
        assert_eq!(works, [true, false, true]);
    }
}
