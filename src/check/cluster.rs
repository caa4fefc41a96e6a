//! Checks the objects in a cluster. It only reads.

use kube::Client;
use kube::api::{ApiResource, DynamicObject, ListParams};
use serde_json::json;

use super::inventory::Inventory;
use super::relations::Stage;
use super::report::Origin;
use super::{Checker, Failure, Report, keda};
use crate::lookup::{self, Refusal};
use crate::pod_settings::Kind;

/// A type of object: its `apiVersion`, `kind` and plural.
type Resource = (&'static str, &'static str, &'static str);

const SCALERS: [Resource; 3] = [
    (keda::API_VERSION, "ScaledObject", "scaledobjects"),
    (keda::API_VERSION, "TriggerAuthentication", "triggerauthentications"),
    ("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers"),
];
const CLUSTER_AUTHENTICATIONS: Resource =
    (keda::API_VERSION, "ClusterTriggerAuthentication", "clustertriggerauthentications");

impl Checker<'_> {
    /// Checks the workloads and `keda.sh` objects of one namespace, or of all.
    pub async fn cluster(self, client: Client, namespace: Option<&str>) -> Report {
        let (inventory, failures) = Default::default();
        let mut reader = Reader { checker: self, client, namespace, inventory, failures, read: 0 };
        if let Err(failure) = reader.namespaces().await {
            return Report { failures: vec![failure], ..Report::default() };
        }
        let unchecked = reader.read;
        let everywhere = namespace.is_none().then_some(CLUSTER_AUTHENTICATIONS);
        for resource in Kind::ALL.map(Kind::resource).into_iter().chain(SCALERS).chain(everywhere) {
            if let Err(cause) = reader.list_if_served(resource).await {
                reader.failures.push(Failure::new(resource.2, cause));
            }
        }
        let Reader { inventory, failures, read, .. } = reader;
        let mut findings = inventory.into_findings(self.options, Stage::Live);
        findings.iter_mut().for_each(|finding| finding.repair = None);
        findings.sort_by(|a, b| a.object.namespace.cmp(&b.object.namespace));
        Report { findings, failures, objects: read - unchecked, ..Report::default() }
    }
}

struct Reader<'a> {
    checker: Checker<'a>,
    client: Client,
    namespace: Option<&'a str>,
    inventory: Inventory,
    failures: Vec<Failure>,
    read: usize,
}

impl Reader<'_> {
    /// Namespaces only spare some false alarms, so a user who may not read them is still served.
    async fn namespaces(&mut self) -> Result<(), Failure> {
        let resource = lookup::resource("v1", "Namespace", None);
        let failure = |cause: String| Failure::new("the cluster", cause);
        let result = match self.namespace {
            Some(name) => {
                let found = lookup::get(lookup::api(&self.client, None, &resource), name).await;
                let missing = || failure(format!("there is no namespace {name}"));
                found.transpose().ok_or_else(missing)?.map(|found| self.add(&resource, found))
            }
            None => self.list(&resource).await,
        };
        match result {
            Ok(()) | Err(Refusal { code: Some(403), .. }) => Ok(()),
            Err(cause) => Err(failure(cause.to_string())),
        }
    }

    /// Asks discovery first, since a kind that is not installed is forbidden to most users.
    async fn list_if_served(&mut self, (version, kind, plural): Resource) -> Result<(), Refusal> {
        let served = lookup::call(self.client.list_api_group_resources(version)).await;
        match lookup::unless_missing(served)? {
            Some(served) if served.resources.iter().any(|each| each.name == plural) => {
                self.list(&lookup::resource(version, kind, Some(plural))).await
            }
            _ => Ok(()),
        }
    }

    async fn list(&mut self, resource: &ApiResource) -> Result<(), Refusal> {
        let api = lookup::api(&self.client, self.namespace, resource);
        let visit = |object| match object {
            Ok(object) => self.add(resource, object),
            Err(cause) => self.failures.push(Failure::new(&resource.plural, cause)),
        };
        lookup::list(api, ListParams::default(), visit).await
    }

    fn add(&mut self, resource: &ApiResource, object: DynamicObject) {
        let mut object = json!(object);
        object["apiVersion"] = resource.api_version.as_str().into();
        object["kind"] = resource.kind.as_str().into();
        let origin = Origin { position: self.read, ..Origin::default() };
        self.inventory.add(self.checker, origin, object);
        self.read += 1;
    }
}
