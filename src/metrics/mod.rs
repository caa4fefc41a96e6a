//! What upswell tells Prometheus about itself: KEDA's metrics under their names, and its own.
//!
//! The counters here have a bounded number of series. Whatever names an object is read from the board
//! at each scrape, so it takes no memory in between and goes away with its object.

mod census;
mod keda;
mod objects;
mod page;
mod validations;

use std::sync::Arc;
use std::time::Duration;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeLabelSet};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use upswell_scaler::http::StatusCode;
use upswell_scaler::{Instance, ReadError};

use crate::controller::Board;
use crate::decide::Cause;
use crate::leader::{Leader, Leadership};
use crate::readings::Observer;
use census::Census;
pub(crate) use census::Counted;
use page::Page;
use validations::Validations;

const SECONDS: [f64; 11] = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0];

type Labels<const N: usize> = [(&'static str, &'static str); N];

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct HttpLabels {
    scaler: &'static str,
    status_code: keda::Status,
}

/// The counters of the whole process.
pub struct Metrics {
    source_requests: Family<Labels<2>, Counter>,
    source_seconds: Family<Labels<1>, Histogram, fn() -> Histogram>,
    http_seconds: Family<HttpLabels, Histogram, fn() -> Histogram>,
    scale_writes: Family<Labels<1>, Counter>,
    reaction_seconds: Histogram,
    validations: Validations,
    authentications: Arc<Census>,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            source_requests: Family::default(),
            source_seconds: Family::new_with_constructor(|| Histogram::new(SECONDS)),
            http_seconds: Family::new_with_constructor(|| Histogram::new(SECONDS)),
            scale_writes: Family::default(),
            reaction_seconds: Histogram::new(SECONDS),
            validations: Validations::default(),
            authentications: Arc::default(),
        }
    }
}

impl Metrics {
    /// A registry that serves these counters, and what `board` shows.
    pub fn registry(&self, board: Arc<Board>, leadership: Leadership) -> Registry {
        let mut registry = Registry::default();
        let own = registry.sub_registry_with_prefix("upswell");
        own.register(
            "source_requests",
            "Fetches from sources, by result",
            self.source_requests.clone(),
        );
        own.register(
            "source_request_duration_seconds",
            "How long fetches took",
            self.source_seconds.clone(),
        );
        own.register(
            "scale_writes",
            "Replica counts that upswell wrote",
            self.scale_writes.clone(),
        );
        own.register(
            "reaction_seconds",
            "From asking a source to having scaled up on its answer",
            self.reaction_seconds.clone(),
        );
        registry.register(
            "keda_scaler_http_request_duration_seconds",
            "How long sources took to answer HTTP requests",
            self.http_seconds.clone(),
        );
        self.validations.register(&mut registry);
        let authentications = self.authentications.clone();
        registry.register_collector(Box::new(Scrape { board, leadership, authentications }));
        registry
    }

    pub(crate) fn scaled(&self, cause: Cause) {
        let cause = match cause {
            Cause::Activated => "activated",
            Cause::Deactivated => "deactivated",
            Cause::BelowMinimum => "below_minimum",
            Cause::FastScaleUp => "fast_scale_up",
            Cause::Paused => "paused",
        };
        self.scale_writes.get_or_create(&[("cause", cause)]).inc();
    }

    /// The webhook has judged a ScaledObject. `refusal` starts with the field at fault.
    pub(crate) fn validated(&self, namespace: &str, is_update: bool, refusal: Option<&str>) {
        self.validations.count(namespace, if is_update { "update" } else { "create" }, refusal);
    }

    /// Counts a TriggerAuthentication or, with no namespace, a ClusterTriggerAuthentication.
    pub(crate) fn authentication(&self, namespace: &str) -> Counted {
        self.authentications.add(namespace)
    }

    pub(crate) fn reacted(&self, took: Duration) {
        self.reaction_seconds.observe(took.as_secs_f64());
    }
}

impl Observer for Metrics {
    fn fetched(&self, instance: &Instance, took: Duration, error: Option<&ReadError>) {
        let result = error.map_or("ok", |error| error.step.as_str());
        self.source_requests.get_or_create(&[("type", instance.kind), ("result", result)]).inc();
        self.source_seconds.get_or_create(&[("type", instance.kind)]).observe(took.as_secs_f64());
    }

    fn requested(&self, kind: &'static str, status: Option<StatusCode>, took: Duration) {
        // These series outlive their objects, so a source may not invent statuses for them.
        if status.is_some_and(|status| status.canonical_reason().is_none()) {
            return;
        }
        let labels = HttpLabels { scaler: kind, status_code: keda::Status(status) };
        self.http_seconds.get_or_create(&labels).observe(took.as_secs_f64());
    }
}

/// What is worked out at each scrape.
struct Scrape {
    board: Arc<Board>,
    leadership: Leadership,
    authentications: Arc<Census>,
}

impl std::fmt::Debug for Scrape {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Scrape").finish_non_exhaustive()
    }
}

impl Collector for Scrape {
    fn encode(&self, encoder: DescriptorEncoder) -> std::fmt::Result {
        let mut page = Page(encoder);
        let version = vec![("version", env!("CARGO_PKG_VERSION").into())];
        page.gauge("upswell_build_info", "The running version", [(version, 1.0)])?;
        let leads = self.leadership.leader() == Leader::Me;
        page.gauge(
            "upswell_leader",
            "Whether this replica is the one that acts",
            [(vec![], leads.into())],
        )?;
        let entries = self.board.entries(|_, _| true);
        objects::write(&mut page, &entries)?;
        keda::write(&mut page, &entries, &self.authentications)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_cannot_add_series_by_inventing_statuses() {
        let metrics = Metrics::default();
        for (code, is_kept) in [(200, true), (503, true), (299, false), (999, false)] {
            let status = StatusCode::from_u16(code).ok();
            metrics.requested("metrics-api", status, Duration::ZERO);
            let labels = HttpLabels { scaler: "metrics-api", status_code: keda::Status(status) };
            assert_eq!(metrics.http_seconds.get(&labels).is_some(), is_kept, "{code}");
        }
    }
}
