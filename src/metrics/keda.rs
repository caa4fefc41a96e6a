//! The metrics of KEDA's operator, with its names and labels, for dashboards and alerts that exist.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::env::consts::{ARCH, OS};
use std::fmt::Result;

use prometheus_client::encoding::{EncodeLabelValue, LabelValueEncoder};
use upswell_scaler::http::StatusCode;

use super::census::Census;
use super::page::{Labels, Page};
use crate::controller::{Entry, ObjectKind, Tally};
use crate::decide::{Activity, Observation, TriggerFacts, Value};
use crate::plan::COMPOSITE_METRIC;

pub(super) fn write(page: &mut Page, entries: &[Entry], authentications: &Census) -> Result {
    page.gauge("keda_build_info", "The running version of upswell", [(build(), 1.0)])?;
    write_scalers(page, entries)?;
    write_requests(page, entries)?;
    write_objects(page, entries)?;
    write_totals(page, entries, authentications)
}

fn build() -> Labels<'static> {
    let architecture = match ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    };
    let version = concat!("upswell-", env!("CARGO_PKG_VERSION"));
    vec![("version", version.into()), ("goos", OS.into()), ("goarch", architecture.into())]
}

/// One metric of one trigger.
#[derive(Clone, Copy)]
struct Scaler<'a> {
    entry: &'a Entry,
    index: usize,
    trigger: &'a TriggerFacts,
    tally: &'a Tally,
    position: usize,
}

fn scalers(entries: &[Entry]) -> impl Iterator<Item = Scaler<'_>> {
    entries.iter().flat_map(|entry| {
        let triggers = entry.triggers().iter().zip(&entry.record.triggers).enumerate();
        triggers.flat_map(move |(index, (trigger, tally))| {
            let positions = 0..trigger.metrics.len().max(1);
            positions.map(move |position| Scaler { entry, index, trigger, tally, position })
        })
    })
}

impl<'a> Scaler<'a> {
    fn metric(self) -> &'a str {
        self.trigger.metrics.get(self.position).map_or(&self.tally.type_, |metric| &metric.name)
    }

    /// The trigger's `name`, or nothing.
    fn stated_name(self) -> &'a str {
        if self.tally.named { &self.trigger.label } else { "" }
    }

    fn labels(self) -> Labels<'a> {
        let name = match self.tally.named {
            true => self.trigger.label.as_str().into(),
            false => go_type(&self.tally.type_),
        };
        scaler_labels(self.entry, name, self.index, self.metric())
    }
}

fn scaler_labels<'a>(
    entry: &'a Entry,
    name: Cow<'a, str>,
    index: usize,
    metric: &'a str,
) -> Labels<'a> {
    vec![
        ("namespace", entry.key.namespace.as_str().into()),
        ("scaledObject", entry.key.name.as_str().into()),
        ("scaler", name),
        ("triggerIndex", index.to_string().into()),
        ("metric", metric.into()),
        ("type", entry.kind().as_str().to_lowercase().into()),
    ]
}

/// What KEDA calls a trigger that has no name: the Go type of its scaler.
fn go_type(type_: &str) -> Cow<'static, str> {
    let stem = match type_ {
        "cpu" | "memory" => "cpuMemory",
        "metrics-api" => "metricsAPI",
        "mysql" => "mySQL",
        "nats-jetstream" => "natsJetStream",
        "postgresql" => "postgreSQL",
        "rabbitmq" => "rabbitMQ",
        "redis-cluster" | "redis-sentinel" => "redis",
        "redis-cluster-streams" | "redis-sentinel-streams" => "redisStreams",
        regular => regular,
    };
    let mut words = stem.split('-').chain(["scaler"]);
    let mut name = words.next().unwrap_or_default().to_owned();
    for mut letters in words.map(str::chars) {
        name.extend(
            letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters),
        );
    }
    name.into()
}

fn write_scalers(page: &mut Page, entries: &[Entry]) -> Result {
    let formulas = entries.iter().filter_map(|entry| {
        let demand = &entry.report()?.decision.demand;
        let signal = demand.signals.first().filter(|s| s.metric.name == COMPOSITE_METRIC)?;
        let Value::Read(milli) = signal.value else { return None };
        let labels = scaler_labels(entry, COMPOSITE_METRIC.into(), 0, COMPOSITE_METRIC);
        Some((labels, milli as f64 / 1000.0, demand.activity == Activity::Active))
    });

    let values =
        scalers(entries).filter_map(|s| s.trigger.value(s.position).map(|v| (s.labels(), v)));
    let values = values.chain(formulas.clone().map(|(labels, value, _)| (labels, value)));
    page.gauge("keda_scaler_metrics_value", "The latest value of each trigger's metric", values)?;

    let active = scalers(entries).map(|scaler| {
        let seen = &scaler.trigger.observation;
        let active = *seen == Observation::Resource || seen.reading().is_some_and(|r| r.active);
        (scaler.labels(), active.into())
    });
    let active = active.chain(formulas.map(|(labels, _, active)| (labels, active.into())));
    page.gauge("keda_scaler_active", "Whether each trigger is active", active)?;

    let latencies = scalers(entries).filter_map(|scaler| match scaler.trigger.observation {
        Observation::Fetched { took, .. } => Some((scaler.labels(), took.as_secs_f64())),
        _ => None,
    });
    page.gauge(
        "keda_scaler_metrics_latency_seconds",
        "How long the latest reading took",
        latencies,
    )?;

    let errors = scalers(entries).map(|scaler| (scaler.labels(), scaler.tally.errors));
    page.counter("keda_scaler_detail_errors", "Failed readings of each trigger", errors)?;

    let empty = scalers(entries).filter(|scaler| scaler.tally.empty > 0).map(|scaler| {
        let Scaler { entry, tally, .. } = scaler;
        let labels = vec![
            ("namespace", entry.key.namespace.as_str().into()),
            ("scaledResource", entry.key.name.as_str().into()),
            ("triggerName", scaler.stated_name().into()),
            ("metricName", scaler.metric().into()),
            ("resourceType", entry.kind().as_str().into()),
            // Otherwise an empty result is an error, and is counted as one.
            ("ignoreNullValues", "true".into()),
        ];
        (labels, tally.empty)
    });
    page.counter("keda_scaler_empty_upstream_responses", "Readings with no data", empty)
}

/// The `status_code` label of an HTTP request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Status(pub Option<StatusCode>);

impl Status {
    fn as_str(&self) -> &str {
        self.0.as_ref().map_or("error", StatusCode::as_str)
    }
}

impl EncodeLabelValue for Status {
    fn encode(&self, encoder: &mut LabelValueEncoder) -> Result {
        EncodeLabelValue::encode(&self.as_str(), encoder)
    }
}

fn write_requests(page: &mut Page, entries: &[Entry]) -> Result {
    // These labels hold no kind, so a ScaledJob and a ScaledObject of one name share their series.
    let mut sums = BTreeMap::<Labels, u32>::new();
    let requests = scalers(entries).flat_map(|scaler| {
        let Scaler { entry, tally, .. } = scaler;
        tally.requests().into_iter().map(move |(status, count)| {
            let labels = vec![
                ("namespace", entry.key.namespace.as_str().into()),
                ("scaled_resource", entry.key.name.as_str().into()),
                ("scaler", Cow::from(&*tally.type_)),
                ("trigger_name", scaler.stated_name().into()),
                ("metric_name", scaler.metric().into()),
                ("status_code", Status(status).as_str().to_owned().into()),
            ];
            (labels, count)
        })
    });
    for (labels, count) in requests {
        let sum = sums.entry(labels).or_default();
        *sum = sum.wrapping_add(count);
    }
    page.counter("keda_scaler_http_requests", "HTTP requests behind each trigger's readings", sums)
}

fn write_objects(page: &mut Page, entries: &[Entry]) -> Result {
    let of_kind = |kind, label| {
        entries.iter().filter(move |entry| entry.kind() == kind).map(
            move |Entry { key, record, .. }| {
                (
                    vec![
                        ("namespace", key.namespace.as_str().into()),
                        (label, key.name.as_str().into()),
                    ],
                    record,
                )
            },
        )
    };
    let objects = of_kind(ObjectKind::ScaledObject, "scaledObject");
    let paused = objects.clone().map(|(labels, record)| (labels, record.paused.into()));
    page.gauge("keda_scaled_object_paused", "Whether each ScaledObject is paused", paused)?;
    let errors = objects.map(|(labels, record)| (labels, record.errors));
    page.counter("keda_scaled_object_errors", "Errors of each ScaledObject", errors)?;
    let jobs = of_kind(ObjectKind::ScaledJob, "scaledJob");
    let errors = jobs.map(|(labels, record)| (labels, record.errors));
    page.counter("keda_scaled_job_errors", "Errors of each ScaledJob", errors)?;

    let lags = entries.iter().map(|entry @ Entry { key, record, .. }| {
        let labels = vec![
            ("namespace", key.namespace.as_str().into()),
            ("type", entry.kind().as_str().to_lowercase().into()),
            ("resource", key.name.as_str().into()),
        ];
        (labels, record.lag.as_secs_f64())
    });
    let help = "How long the latest reading waited to be acted on";
    page.gauge("keda_internal_scale_loop_latency_seconds", help, lags)
}

fn write_totals(page: &mut Page, entries: &[Entry], authentications: &Census) -> Result {
    let authentications = authentications.counts();
    let (mut triggers, mut resources) = (BTreeMap::new(), BTreeMap::new());
    for entry @ Entry { key, record, .. } in entries {
        let type_ = match entry.kind() {
            ObjectKind::ScaledObject => "scaled_object",
            ObjectKind::ScaledJob => "scaled_job",
        };
        *resources.entry((key.namespace.as_str(), type_)).or_insert(0.0) += 1.0;
        for tally in &record.triggers {
            *triggers.entry(&*tally.type_).or_insert(0.0) += 1.0;
        }
    }
    for (namespace, count) in &authentications {
        let type_ = match namespace.is_empty() {
            true => "cluster_trigger_authentication",
            false => "trigger_authentication",
        };
        resources.insert((&**namespace, type_), f64::from(*count));
    }
    let triggers = triggers.into_iter().map(|(type_, count)| (vec![("type", type_.into())], count));
    page.gauge("keda_trigger_registered_total", "Triggers of each type", triggers)?;
    let resources = resources.into_iter().map(|((namespace, type_), count)| {
        (vec![("namespace", namespace.into()), ("type", type_.into())], count)
    });
    page.gauge(
        "keda_resource_registered_total",
        "Objects of each kind in each namespace",
        resources,
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_trigger_without_a_name_has_the_name_that_keda_gives_it() {
        for (type_, name) in [
            ("prometheus", "prometheusScaler"),
            ("selenium-grid", "seleniumGridScaler"),
            ("aws-sqs-queue", "awsSqsQueueScaler"),
            ("external-push", "externalPushScaler"),
            ("redis-sentinel-streams", "redisStreamsScaler"),
            ("memory", "cpuMemoryScaler"),
            ("postgresql", "postgreSQLScaler"),
        ] {
            assert_eq!(super::go_type(type_), name);
        }
    }
}
