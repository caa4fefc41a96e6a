//! A scrape target whose numbers a test sets.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use parking_lot::Mutex;

use crate::HttpServer;

/// Serves `/metrics`. A series is named as on that page: `jobs{queue="mail"}`.
#[derive(Debug)]
pub struct Exporter {
    server: HttpServer,
    series: Arc<Mutex<BTreeMap<String, Series>>>,
}

#[derive(Debug)]
struct Series {
    base: f64,
    per_second: f64,
    since: Instant,
}

impl Series {
    fn value(&self) -> f64 {
        self.base + self.per_second * self.since.elapsed().as_secs_f64()
    }
}

impl Exporter {
    /// Starts with no series.
    pub fn start() -> Result<Self> {
        let series = Arc::<Mutex<BTreeMap<String, Series>>>::default();
        let shown = series.clone();
        let page = async move || {
            let line = |(name, series): (&String, &Series)| format!("{name} {}\n", series.value());
            let text: String = shown.lock().iter().map(line).collect();
            ([(CONTENT_TYPE, "text/plain; version=0.0.4")], text)
        };
        let server = HttpServer::start(Router::new().route("/metrics", get(page)))?;
        Ok(Self { server, series })
    }

    /// The address to scrape.
    pub fn address(&self) -> SocketAddr {
        self.server.address()
    }

    /// Sets a gauge.
    pub fn set(&self, series: &str, value: f64) {
        self.update(series, |_| value, 0.0);
    }

    /// Makes a counter grow steadily from its present value.
    pub fn set_rate(&self, series: &str, per_second: f64) {
        self.update(series, |value| value, per_second);
    }

    fn update(&self, name: &str, base: impl FnOnce(f64) -> f64, per_second: f64) {
        let mut all = self.series.lock();
        let base = base(all.get(name).map_or(0.0, Series::value));
        all.insert(name.to_owned(), Series { base, per_second, since: Instant::now() });
    }
}
