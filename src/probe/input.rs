//! The objects in a probe's input, which stand in front of the cluster's.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use async_trait::async_trait;
use k8s_openapi::api::core::v1::{ConfigMap, PodSpec, Secret, ServiceAccount};
use kube::Client;
use serde::de::DeserializeOwned;
use serde_json::Value;
use upswell_scaler::text::printable;

use crate::controller::ClusterStore;
use crate::lookup;
use crate::manifests::{self, Lines, Source};
use crate::plan::Target;
use crate::plan::credentials::{
    CredentialError, Data, Holder, Policy, Store, TokenOrder, VaultClient, VaultData, VaultRead,
};
use crate::resources::{AuthenticationSpec, ClusterTriggerAuthentication, TriggerAuthentication};
use crate::watched::drop_managed_fields;

/// The objects of some manifests, in order.
pub struct Input(Vec<Value>);

impl Input {
    /// Reads manifests. An object that names no namespace goes in `namespace`.
    pub fn read(sources: &[Source], namespace: &str) -> Result<Self> {
        let mut objects = Vec::new();
        for source in sources {
            let locate = |error: manifests::Error| {
                let line = Lines::new(&source.text).excerpt(error.offset..error.offset).line;
                anyhow!(printable(&format!("{}:{line}: {error}", source.name), 1000))
            };
            for document in manifests::documents(&source.text) {
                for object in document.map_err(locate)?.objects() {
                    let mut object = object.to_value().map_err(locate)?;
                    drop_managed_fields(&mut object);
                    if let Some(metadata) = object["metadata"].as_object_mut() {
                        let own = metadata.entry("namespace").or_insert(Value::Null);
                        if own.as_str().is_none_or(str::is_empty) {
                            *own = namespace.into();
                        }
                        objects.push(object);
                    }
                }
            }
        }
        Ok(Self(objects))
    }

    pub(super) fn objects(&self) -> &[Value] {
        &self.0
    }

    /// The last of that name, as `kubectl apply` would leave it.
    fn find(&self, kind: &str, namespace: Option<&str>, name: &str) -> Option<&Value> {
        self.0.iter().rfind(|object| {
            let metadata = &object["metadata"];
            object["kind"] == kind
                && metadata["name"] == name
                && namespace.is_none_or(|namespace| metadata["namespace"] == namespace)
        })
    }

    fn parsed<K: DeserializeOwned>(
        &self,
        kind: &str,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<K>, CredentialError> {
        // The parser's message could quote a secret.
        let invalid =
            |_| CredentialError::Invalid(format!("{kind} {name} in the input is not valid"));
        self.find(kind, namespace, name).map(K::deserialize).transpose().map_err(invalid)
    }
}

/// Credentials from the input, or else from the cluster.
pub(super) struct Layers<'a> {
    pub input: &'a Input,
    pub cluster: Option<(Client, ClusterStore)>,
    pub vault: VaultClient,
    pub policy: Policy,
}

impl Layers<'_> {
    fn cluster(&self, what: String) -> Result<&(Client, ClusterStore), CredentialError> {
        let absent = || {
            CredentialError::Invalid(format!(
                "{what} is not in the input, and there is no cluster to ask"
            ))
        };
        self.cluster.as_ref().ok_or_else(absent)
    }

    /// The pod template of a ScaledObject's target.
    pub async fn pod_spec(
        &self,
        namespace: &str,
        target: &Target,
    ) -> Result<Arc<PodSpec>, CredentialError> {
        let invalid = |cause: &str| {
            CredentialError::Invalid(format!("cannot read variables from {target}: {cause}"))
        };
        let workload = match self.input.find(&target.kind, Some(namespace), &target.name) {
            Some(workload) => workload.clone(),
            None => {
                let (client, _) = self.cluster(target.to_string())?;
                let api = lookup::target_api(client, namespace, target, None);
                let api = api.ok_or_else(|| invalid("not a valid name"))?;
                let found = lookup::get(api, &target.name).await;
                let found = found.map_err(|refusal| invalid(&refusal.to_string()))?;
                found.ok_or_else(|| invalid("it does not exist"))?.data
            }
        };
        let spec = serde::Deserialize::deserialize(&workload["spec"]["template"]["spec"]);
        spec.map(Arc::new).map_err(|_| invalid("it has no valid spec.template"))
    }
}

#[async_trait]
impl Store for Layers<'_> {
    async fn authentication(
        &self,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<Arc<AuthenticationSpec>>, CredentialError> {
        let (kind, given) = match namespace {
            Some(_) => {
                let kind = "TriggerAuthentication";
                (
                    kind,
                    self.input
                        .parsed::<TriggerAuthentication>(kind, namespace, name)?
                        .map(|own| own.spec),
                )
            }
            None => {
                let kind = "ClusterTriggerAuthentication";
                (
                    kind,
                    self.input
                        .parsed::<ClusterTriggerAuthentication>(kind, None, name)?
                        .map(|own| own.spec.into()),
                )
            }
        };
        match given {
            Some(spec) => Ok(Some(Arc::new(spec))),
            None => self.cluster(format!("{kind} {name}"))?.1.authentication(namespace, name).await,
        }
    }

    async fn data(
        &self,
        holder: Holder,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Data>, CredentialError> {
        let (kind, place) = (format!("{holder:?}"), Some(namespace));
        let given = match holder {
            Holder::Secret => self.input.parsed(&kind, place, name)?.map(secret_text),
            Holder::ConfigMap => self
                .input
                .parsed::<ConfigMap>(&kind, place, name)?
                .map(|map| map.data.unwrap_or_default()),
            Holder::ServiceAccount => {
                let account = self.input.parsed::<ServiceAccount>(&kind, place, name)?;
                account.map(|account| account.metadata.annotations.unwrap_or_default())
            }
        };
        match given {
            Some(data) => Ok(Some(Arc::new(data))),
            None => {
                self.cluster(format!("{kind} {namespace}/{name}"))?
                    .1
                    .data(holder, namespace, name)
                    .await
            }
        }
    }

    async fn token(&self, order: TokenOrder) -> Result<String, CredentialError> {
        let message = format!(
            "a probe makes no token of ServiceAccount {}; give one with --set",
            order.account
        );
        Err(CredentialError::Invalid(message))
    }

    async fn vault(&self, read: VaultRead) -> Result<VaultData, CredentialError> {
        self.vault.read(read).await
    }

    fn policy(&self) -> &Policy {
        &self.policy
    }
}

/// `stringData` wins over `data`, as on the API server.
fn secret_text(secret: Secret) -> BTreeMap<String, String> {
    let encoded = secret.data.into_iter().flatten();
    let decoded = encoded.map(|(key, bytes)| (key, String::from_utf8_lossy(&bytes.0).into_owned()));
    decoded.chain(secret.string_data.into_iter().flatten()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_s_name_cannot_steer_the_terminal() {
        let error = Input::read(&[Source::from_text("\x1b[2J.yaml", "[")], "shop").err().unwrap();
        assert!(error.to_string().starts_with("\u{fffd}[2J.yaml:"), "{error:?}");
        let missing = manifests::load(&["\x1b[2J.yaml".into()]).remove(0).unwrap_err();
        assert!(missing.to_string().starts_with("\u{fffd}[2J.yaml: "), "{missing:?}");
    }

    #[test]
    fn a_far_future_time_does_not_spoil_an_object() {
        let text = "apiVersion: v1\nkind: Secret\nmetadata: {name: a, managedFields: [{time: '9999-12-31T23:59:59Z'}]}";
        let input = Input::read(&[Source::from_text("a.yaml", text)], "shop").unwrap();
        assert!(input.parsed::<Secret>("Secret", Some("shop"), "a").unwrap().is_some());
    }
}
