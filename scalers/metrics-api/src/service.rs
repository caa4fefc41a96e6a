//! Asking every endpoint of a Kubernetes Service.
//!
//! The Service may be in another namespace, which upswell reads with its own rights. That gives a
//! tenant nothing that the Service's own address does not: only the Service's ports are asked, and
//! errors about another namespace name no endpoint.

use std::{collections::BTreeMap, net::IpAddr, sync::Arc, time::Duration};

use futures::{StreamExt, stream};
use serde::Deserialize;
use upswell_scaler::{
    ConfigError, Host, ReadError, Source, Step, Trigger, Url, text::is_dns_label,
};

use crate::parameters::Aggregation;

const MAX_ENDPOINTS: usize = 1000;
const CONCURRENT_REQUESTS: usize = 8;
/// The deadline of a whole reading, in request timeouts. It has to outlast an endpoint that hangs.
const TIMEOUTS_PER_READING: u32 = 3;

pub(crate) struct Service {
    name: String,
    namespace: String,
    /// It is not in the namespace of the trigger's object.
    foreign: bool,
    aggregation: Aggregation,
    host: Arc<Host>,
}

/// A value, which may leave out an endpoint.
pub(crate) struct Tally {
    pub value: f64,
    /// The failure of an endpoint that could have raised it.
    pub doubt: Option<ReadError>,
}

#[derive(Deserialize)]
struct EndpointSlice {
    endpoints: Option<Vec<SliceEndpoint>>,
    ports: Option<Vec<Port>>,
}

#[derive(Deserialize)]
struct SliceEndpoint {
    addresses: Vec<String>,
    conditions: Option<Conditions>,
    #[serde(rename = "targetRef")]
    target: Option<Target>,
}

#[derive(Deserialize)]
struct Conditions {
    ready: Option<bool>,
}

#[derive(Deserialize)]
struct Target {
    name: Option<String>,
}

#[derive(Deserialize)]
struct Port {
    #[serde(default)]
    name: String,
    port: Option<u16>,
    protocol: Option<String>,
}

#[derive(Deserialize)]
struct ServiceObject {
    spec: ServiceSpec,
}

#[derive(Deserialize)]
struct ServiceSpec {
    #[serde(default)]
    ports: Vec<Port>,
}

impl Service {
    /// The Service whose name and namespace are the first two labels of the URL's host.
    pub fn named_by(
        url: &Url,
        aggregation: Aggregation,
        trigger: &Trigger,
    ) -> Result<Self, ConfigError> {
        let mut labels = url.domain().unwrap_or_default().split('.');
        match (labels.next(), labels.next()) {
            (Some(name), Some(namespace)) if is_dns_label(name) && is_dns_label(namespace) => {
                Ok(Self {
                    name: name.into(),
                    namespace: namespace.into(),
                    foreign: namespace != trigger.namespace,
                    aggregation,
                    host: Arc::clone(&trigger.host),
                })
            }
            _ => Err(ConfigError::invalid(
                "url",
                "with aggregateFromKubeServiceEndpoints, its host must start with SERVICE.NAMESPACE",
            )),
        }
    }

    /// What a reading costs, given the URL's server and the timeout of one request.
    pub fn source(&self, server: Source, timeout: Duration) -> Source {
        // Errors differ by who asks, so the two kinds of asker must not share a fetch.
        let scope = if self.foreign { "foreign" } else { "own" };
        server.costly().scope(scope).timeout(Some(timeout.saturating_mul(TIMEOUTS_PER_READING)))
    }

    /// Asks `url` of every ready endpoint, and combines the values of those that answer.
    pub async fn aggregate<F: Future<Output = Result<f64, ReadError>>>(
        &self,
        url: &Url,
        timeout: Duration,
        ask: impl Fn(Url) -> F,
    ) -> Result<Tally, ReadError> {
        let answers = stream::iter(self.endpoints(url).await?)
            .map(|url| tokio::time::timeout(timeout, ask(url)))
            .buffer_unordered(CONCURRENT_REQUESTS);
        let (mut values, mut failure) = (Vec::new(), None);
        for answer in answers.collect::<Vec<_>>().await {
            let late = |_| Err(ReadError::new(Step::Timeout, format!("no answer in {timeout:?}")));
            match answer.unwrap_or_else(late) {
                Ok(value) => values.push(value),
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        // One NaN must not turn the others' work into no data.
        values.retain(|value| value.is_finite());
        let value = combine(self.aggregation, &values);
        match failure {
            Some(error) if values.is_empty() => {
                Err(self.explain(format!("no endpoint of {self} gave a value"), error))
            }
            // One more endpoint cannot raise a minimum.
            Some(error) if self.aggregation != Aggregation::Min => {
                let summary = format!("an endpoint of {self} failed, and the rest gave {value}");
                Ok(Tally { value, doubt: Some(self.explain(summary, error)) })
            }
            _ => Ok(Tally { value, doubt: None }),
        }
    }

    fn explain(&self, summary: String, error: ReadError) -> ReadError {
        // Errors of the other steps name the endpoint's address.
        let names_no_address = matches!(error.step, Step::Auth | Step::Query);
        let cause = match names_no_address || !self.foreign {
            true => error.message.as_str(),
            false => "the cause is shown only for a Service of the object's own namespace",
        };
        ReadError::new(error.step, format!("{summary}: {cause}"))
    }

    /// `url` as it is on each ready endpoint.
    async fn endpoints(&self, url: &Url) -> Result<Vec<Url>, ReadError> {
        let path =
            format!("/apis/discovery.k8s.io/v1/namespaces/{}/endpointslices", self.namespace);
        let selector = format!("kubernetes.io/service-name={}", self.name);
        let mut slices: Vec<EndpointSlice> =
            self.host.cluster()?.list(&path, &[("labelSelector", &selector)]).await?;
        slices.retain(|slice| slice.ready().next().is_some());
        if slices.is_empty() {
            return Err(ReadError::query(format!("{self} has no ready endpoint")));
        }

        let wanted = url.port_or_known_default().unwrap_or_default();
        let name = self.port_name(&slices, wanted).await?;
        // A pod is in two slices when it has two address families, or while it moves between them.
        let mut by_pod = BTreeMap::new();
        for slice in &slices {
            let Some(port) = slice.port(name.as_deref(), wanted) else { continue };
            for (pod, address) in slice.ready() {
                let known = by_pod.entry(pod).or_insert((address, port));
                *known = (address, port).min(*known);
            }
        }
        match by_pod.len() {
            0 => Err(ReadError::query(format!("{self} has no ready endpoint for port {wanted}"))),
            1..=MAX_ENDPOINTS => {
                Ok(by_pod.into_values().filter_map(|endpoint| moved(url, endpoint)).collect())
            }
            _ => Err(ReadError::query(format!("{self} has over {MAX_ENDPOINTS} ready endpoints"))),
        }
    }

    /// The name of port `wanted`, which is a port of the pods or else of the Service.
    async fn port_name(
        &self,
        slices: &[EndpointSlice],
        wanted: u16,
    ) -> Result<Option<String>, ReadError> {
        let of_pods = slices.iter().flat_map(|slice| slice.ports.iter().flatten());
        if let Some(port) = of_pods.into_iter().find(|port| port.is_tcp(wanted)) {
            return Ok(Some(port.name.clone()));
        }
        let path = format!("/api/v1/namespaces/{}/services/{}", self.namespace, self.name);
        let service: ServiceObject = self.host.cluster()?.object(&path).await?;
        Ok(service.spec.ports.into_iter().find(|port| port.is_tcp(wanted)).map(|port| port.name))
    }
}

impl std::fmt::Display for Service {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Service {}/{}", self.namespace, self.name)
    }
}

impl EndpointSlice {
    /// What tells each ready endpoint from the others, and its address.
    fn ready(&self) -> impl Iterator<Item = (&str, IpAddr)> {
        self.endpoints.iter().flatten().filter_map(|endpoint| {
            let ready = endpoint.conditions.as_ref().and_then(|it| it.ready).unwrap_or(true);
            // Kubernetes gives no meaning to further addresses.
            let address = endpoint.addresses.first().filter(|_| ready)?;
            let pod = endpoint.target.as_ref().and_then(|target| target.name.as_ref());
            Some((pod.unwrap_or(address).as_str(), address.parse().ok()?))
        })
    }

    /// The number of the port called `name`. A headless Service may list no ports, and serve any.
    fn port(&self, name: Option<&str>, wanted: u16) -> Option<u16> {
        match self.ports.as_deref().unwrap_or_default() {
            [] if name.is_none() => Some(wanted),
            ports => ports.iter().find(|port| Some(port.name.as_str()) == name)?.port,
        }
    }
}

impl Port {
    fn is_tcp(&self, number: u16) -> bool {
        self.port == Some(number) && self.protocol.as_deref().is_none_or(|name| name == "TCP")
    }
}

fn moved(url: &Url, (address, port): (IpAddr, u16)) -> Option<Url> {
    let mut url = url.clone();
    url.set_ip_host(address).and_then(|()| url.set_port(Some(port))).ok()?;
    Some(url)
}

/// `NaN` if there are no values.
fn combine(aggregation: Aggregation, values: &[f64]) -> f64 {
    let reduce =
        |step: fn(f64, f64) -> f64| values.iter().copied().reduce(step).unwrap_or(f64::NAN);
    match aggregation {
        Aggregation::Average => reduce(|a, b| a + b) / values.len() as f64,
        Aggregation::Sum => reduce(|a, b| a + b),
        Aggregation::Max => reduce(f64::max),
        Aggregation::Min => reduce(f64::min),
    }
}
