//! Decoding the objects of a list or a watch one by one, so that none can make a whole list unreadable.

use std::borrow::Cow;

use kube::core::ObjectMeta;
use kube::{Api, Resource};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// Drops an object's `managedFields`. They are most of its size, and any client can put a time in
/// them that our types cannot hold.
pub fn drop_managed_fields(object: &mut Value) {
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.remove("managedFields");
    }
}

/// An object that the API server sent, without its `managedFields`.
#[derive(Clone, Debug)]
pub enum Watched<K> {
    Read(Box<K>),
    /// All that is known of it is which object it is.
    Unreadable {
        identity: Box<ObjectMeta>,
        cause: String,
    },
}

impl<K: Resource> Watched<K> {
    /// The same collection as `api`.
    pub fn api(api: Api<K>) -> Api<Self> {
        let url = api.resource_url().to_owned();
        Api::all_with(api.into_client(), &url)
    }
}

impl<'de, K: DeserializeOwned> Deserialize<'de> for Watched<K> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut object = Value::deserialize(deserializer)?;
        drop_managed_fields(&mut object);
        Ok(K::deserialize(&object).map_or_else(
            |error| {
                let text = |field| object["metadata"][field].as_str().map(str::to_owned);
                let identity = ObjectMeta {
                    name: text("name"),
                    namespace: text("namespace"),
                    resource_version: text("resourceVersion"),
                    ..ObjectMeta::default()
                };
                Self::Unreadable { identity: Box::new(identity), cause: error.to_string() }
            },
            |object| Self::Read(Box::new(object)),
        ))
    }
}

/// It is known by its collection's URL alone, which is all that a request needs.
impl<K: Resource> Resource for Watched<K> {
    type DynamicType = String;
    type Scope = K::Scope;

    fn kind(_: &String) -> Cow<'_, str> {
        Cow::default()
    }

    fn group(_: &String) -> Cow<'_, str> {
        Cow::default()
    }

    fn version(_: &String) -> Cow<'_, str> {
        Cow::default()
    }

    fn plural(_: &String) -> Cow<'_, str> {
        Cow::default()
    }

    fn url_path(url: &String, _: Option<&str>) -> String {
        url.clone()
    }

    fn metadata_api() -> bool {
        K::metadata_api()
    }

    fn meta(&self) -> &ObjectMeta {
        match self {
            Self::Read(object) => object.meta(),
            Self::Unreadable { identity, .. } => identity,
        }
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        match self {
            Self::Read(object) => object.meta_mut(),
            Self::Unreadable { identity, .. } => identity,
        }
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::Pod;
    use serde_json::json;

    use super::*;

    #[test]
    fn no_object_spoils_its_list() {
        let far_future = json!([{"time": "9999-12-31T23:59:59Z"}]);
        let list = json!([
            {"metadata": {"name": "a", "managedFields": far_future}},
            {"metadata": {"name": "b"}, "spec": {"containers": "none"}},
        ]);
        let list: Vec<Watched<Pod>> = serde_json::from_value(list).unwrap();
        assert!(matches!(list[..], [Watched::Read(_), Watched::Unreadable { .. }]));
        assert_eq!(list[1].meta().name.as_deref(), Some("b"));
    }
}
