//! The trigger types that one binary knows.

use std::collections::BTreeMap;

use crate::Kind;

/// The trigger types of KEDA 2.20. One that a binary lacks is no misspelling.
const KEDA_TYPES: &str = "\
    activemq apache-kafka arangodb artemis-queue aws-cloudwatch aws-dynamodb aws-dynamodb-streams \
    aws-kinesis-stream aws-sqs-queue azure-app-insights azure-blob azure-data-explorer \
    azure-eventhub azure-log-analytics azure-monitor azure-pipelines azure-queue azure-servicebus \
    beanstalkd cassandra couchdb cpu cron datadog dynatrace elastic-forecast elasticsearch etcd \
    external external-push forgejo-runner gcp-cloudtasks gcp-pubsub gcp-stackdriver gcp-storage \
    github-runner graphite huawei-cloudeye ibmmq influxdb kafka kubernetes-resource \
    kubernetes-workload liiklus loki memory metrics-api mongodb mssql mysql nats-jetstream \
    new-relic nsq opensearch openstack-metric openstack-swift postgresql predictkube prometheus \
    pulsar rabbitmq redis redis-cluster redis-cluster-streams redis-sentinel \
    redis-sentinel-streams redis-streams selenium-grid solace-direct-messaging solace-event-queue \
    solarwinds solr splunk splunk-observability sumologic temporal";

/// Trigger types by name.
#[derive(Default)]
pub struct Catalog {
    kinds: BTreeMap<&'static str, Kind>,
}

impl Catalog {
    /// Adds trigger types. One with a known name replaces the earlier.
    #[must_use]
    pub fn with(mut self, kinds: impl IntoIterator<Item = Kind>) -> Self {
        self.kinds.extend(kinds.into_iter().map(|kind| (kind.name, kind)));
        self
    }

    /// The type called `name`.
    pub fn get(&self, name: &str) -> Option<&Kind> {
        self.kinds.get(name)
    }

    /// Every type, by name.
    pub fn kinds(&self) -> impl Iterator<Item = &Kind> {
        self.kinds.values()
    }

    /// The type that a misspelt `name` most likely stands for.
    pub fn closest(&self, name: &str) -> Option<&'static str> {
        crate::text::closest(name, self.kinds.keys().copied()).filter(|_| !is_kedas(name))
    }

    /// What to tell a user who asked for `name`, which is not among the types.
    pub fn hint(&self, name: &str) -> String {
        match self.closest(name) {
            Some(meant) => format!("did you mean {meant}?"),
            None if is_kedas(name) => "KEDA has it, and this build of upswell does not".into(),
            None => "`upswell scalers` lists the types".into(),
        }
    }
}

fn is_kedas(name: &str) -> bool {
    KEDA_TYPES.split(' ').any(|known| known == name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ConfigError, tls::TlsParameters};

    #[test]
    fn a_type_that_only_keda_has_is_not_taken_for_a_misspelling() {
        let kind = |name| {
            Kind::resource(name, "", |_: TlsParameters, _| Err(ConfigError::invalid("type", "")))
        };
        let catalog = Catalog::default().with(["mysql", "prometheus"].map(kind));
        for (name, want) in [
            ("mssql", "KEDA has it, and this build of upswell does not"),
            ("temporal", "KEDA has it, and this build of upswell does not"),
            ("mysq", "did you mean mysql?"),
            ("Prometheus", "did you mean prometheus?"),
            ("sql", "`upswell scalers` lists the types"),
            ("", "`upswell scalers` lists the types"),
        ] {
            assert_eq!(catalog.hint(name), want, "{name}");
        }
    }
}
