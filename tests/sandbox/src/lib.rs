//! A real Kubernetes control plane with simulated nodes, on loopback. It needs
//! no root and no containers, and leaves no process or file behind.
//!
//! ```text
//! let sandbox = Sandbox::start(Options { crds: vec!["crds".into()], ..Options::default() }).await?;
//! let upswell = Upswell::start(&sandbox, env!("CARGO_BIN_EXE_upswell")).await?;
//! let prometheus = ScriptedPrometheus::start()?;
//!
//! let ns = sandbox.fresh_namespace("wakes").await?;
//! ns.apply(&deployment("web", 0)).await?;
//! ns.apply(&scaled_object_that_reads(prometheus.url())).await?;
//! prometheus.set("queue_length", 3.0);
//! ns.wait_for_replicas("deployment", "web", 3).await?;
//! ```
//!
//! | type | what it is for |
//! |---|---|
//! | [`Sandbox`] | the cluster: accounts, namespaces, APIServices, API server outages |
//! | [`Namespace`] | apply, read and wait; make pods unready, finished or Pending; script their [`Usage`] |
//! | [`Account`] | one user's kubeconfig, client and kubectl |
//! | [`AuditLog`] | who wrote what |
//! | [`Chart`] | render or install the Helm chart, or get an account with just its rights |
//! | [`Upswell`] | the product, run as a child process |
//! | [`ScriptedPrometheus`], [`ScriptedGrid`] | sources whose answers a test sets |
//!
//! A kind is named as for kubectl: `"deployment"`, `"ScaledObject"`, `"hpa"`.
//! `upswell-testkit` has `eventually`, `holds` and a real Prometheus.
//!
//! # Sharing one sandbox
//!
//! Keep it in a `static` [`tokio::sync::OnceCell`] and give each test a fresh
//! namespace. The sandbox outlives the runtime that started it. A
//! [`kube::Client`] does not, and so neither does a [`Namespace`].
//!
//! The compiler cannot prove these futures `Send`. Run them side by side with
//! `tokio::join!` or `join_all`, and give spawned tasks a [`kube::Client`].
//!
//! # What is real
//!
//! etcd, the API server (RBAC, admission, aggregation), the scheduler, and the
//! controllers for workloads, HPAs, quotas, namespaces and garbage collection.
//! No container runs: a pod is Ready as soon as it is scheduled, and gone as
//! soon as it is deleted. Pods, nodes and Services all have addresses in
//! 127.0.0.0/8. Endpoints may not, so Services have none.

#![warn(missing_docs)]

mod account;
mod api_service;
mod audit;
mod chart;
mod control_plane;
mod manifests;
mod namespace;
mod nodes;
mod objects;
mod sandbox;
mod scripted;
mod upswell;

pub use account::Account;
pub use audit::{AuditLog, Write};
pub use chart::{Chart, HELM};
pub use control_plane::{KUBERNETES_SERVER, install_programs};
pub use manifests::deployment;
pub use namespace::{Condition, Namespace};
pub use nodes::{PodState, Usage};
pub use sandbox::{Options, Sandbox};
pub use scripted::{Answer, GridNode, ScriptedGrid, ScriptedPrometheus};
pub use upswell::{API_SERVICE, Upswell, UpswellOptions};

/// A client for plain HTTP on loopback, which ignores proxy settings.
pub fn http_client() -> reqwest::Result<reqwest::Client> {
    // reqwest panics unless the process has a provider, even if it never uses TLS.
    let _ = tls_provider().install_default();
    reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .timeout(upswell_testkit::DEADLINE)
        .build()
}

#[expect(deprecated, reason = "ring is the workspace's only TLS provider")]
fn tls_provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}
