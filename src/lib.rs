//! An event-driven autoscaler for Kubernetes that serves KEDA's API.
//!
//! ```text
//! ScaledObject ─▶ controller ─▶ plan ─▶ readings ◀── scalers ◀── Grid, Prometheus, …
//!                     │                  │
//!                     ▼                  ▼
//!                    HPA              decide ─▶ serve ─▶ the HPA controller
//!                                        │
//!                                        ▼
//!                     pod marks, /scale, Jobs, status, events
//! ```
//!
//! To build a binary with a scaler of your own, pass [`main`] a catalog that has it.

pub mod certificates;
pub mod check;
mod cli;
mod clock;
pub mod controller;
pub mod decide;
mod doctor;
pub mod explain;
pub mod formula;
pub mod leader;
mod lookup;
pub mod manifests;
pub mod metrics;
mod migrate;
pub mod plan;
pub mod pod_settings;
pub mod probe;
pub mod readings;
pub mod resources;
pub mod scalers;
pub mod serve;
mod survey;
mod watched;

pub use cli::main;

/// The settings of a property test that is quick, and the same on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
