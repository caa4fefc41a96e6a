//! upswell against a real control plane. Tests share one sandbox, unless they disturb it.

mod admission_service;
mod availability;
mod busy_pods;
mod chart;
mod check;
mod crds;
mod credentials;
mod explain;
mod fallback;
mod fast_scale_up;
mod faults;
mod hpa;
mod manual;
mod metrics;
mod metrics_api;
mod pause;
mod pod_settings;
mod probe;
mod scaled_jobs;
mod scaling;
mod support;
mod switch;
mod webhook;

use tokio::sync::OnceCell;
use upswell_sandbox::Sandbox;

const CRDS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/crds");

/// A cluster with our CRDs. Give each test a fresh namespace in it.
async fn shared_sandbox() -> &'static Sandbox {
    static SANDBOX: OnceCell<Sandbox> = OnceCell::const_new();
    SANDBOX.get_or_init(async || support::own_sandbox().await.expect("the sandbox starts")).await
}
