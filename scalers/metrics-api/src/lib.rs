//! The `metrics-api` trigger: a number in the reply of any HTTP API.
//!
//! `parameters` declares what users write, `format` finds the number in a reply, and `service` asks
//! every endpoint of a Kubernetes Service.

#![warn(missing_docs)]

mod format;
mod parameters;
mod service;

use std::time::Duration;

use upswell_scaler::{
    ConfigError, Kind, Metric, Pools, ReadError, Reading, Scaler, Source, Trigger, Url,
    async_trait,
    http::{Endpoint, Method, StatusCode},
};

use crate::{
    format::Location,
    parameters::MetricsApiParameters,
    service::{Service, Tally},
};

/// The trigger types of this crate.
pub fn kinds() -> Vec<Kind> {
    vec![Kind::new::<MetricsApi>("metrics-api", "A number in the reply of an HTTP API")]
}

struct MetricsApi {
    endpoint: Endpoint,
    location: Location,
    service: Option<Box<Service>>,
    metric: Metric,
    activation: f64,
    /// Of one request.
    timeout: Duration,
}

#[async_trait]
impl Scaler for MetricsApi {
    type Parameters = MetricsApiParameters;
    type Snapshot = Tally;

    fn build(parameters: MetricsApiParameters, trigger: &Trigger) -> Result<Self, ConfigError> {
        let MetricsApiParameters { url, location, aggregation, timeout, .. } = parameters;
        let target = trigger.target("targetValue", parameters.target)?;
        let service = parameters.aggregate.then(|| Service::named_by(&url, aggregation, trigger));
        Ok(Self {
            endpoint: parameters.auth.endpoint("url", url, &trigger.host)?,
            location: Location::parse(parameters.format, &location)
                .map_err(|cause| ConfigError::invalid("valueLocation", cause))?,
            service: service.transpose()?.map(Box::new),
            metric: Metric::new(&format!("metric-api-{location}"), target),
            activation: parameters.activation,
            timeout: timeout.filter(|it| !it.is_zero()).unwrap_or(trigger.host.timeout),
        })
    }

    fn metric(&self) -> Metric {
        self.metric.clone()
    }

    fn source(&self) -> Source {
        let source = self.endpoint.source();
        match &self.service {
            None => source.timeout(Some(self.timeout)),
            Some(service) => service.source(source, self.timeout),
        }
    }

    async fn fetch(&self) -> Result<Tally, ReadError> {
        let url = self.endpoint.url();
        match &self.service {
            None => Ok(Tally { value: self.ask(url.clone()).await?, doubt: None }),
            Some(service) => {
                Box::pin(service.aggregate(url, self.timeout, |url| self.ask(url))).await
            }
        }
    }

    fn read(&self, tally: &Tally, _: &Pools<Self>) -> Result<Reading, ReadError> {
        match tally {
            // All the work may be at the endpoint that failed, so this must not lead to zero.
            Tally { value, doubt: Some(failure) } if *value <= self.activation => {
                Err(failure.clone())
            }
            Tally { value, .. } if value.is_finite() => Ok(Reading::value(*value, self.activation)),
            _ => Ok(Reading::no_data()),
        }
    }
}

impl MetricsApi {
    async fn ask(&self, url: Url) -> Result<f64, ReadError> {
        let request = self.endpoint.request(Method::GET, url).limit(self.location.reply_limit());
        let reply = request.send().await?;
        if reply.status != StatusCode::OK {
            return Err(reply.error(None));
        }
        self.location.find(reply.text()?)
    }
}
