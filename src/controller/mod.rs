//! Watches the cluster, and makes every write to it.
//!
//! ```text
//! ScaledObjects ─▶ workers ─▶ one task an object ◀── readings, its target, its HPA, its pods
//!                                  │ decide
//!                                  ├─▶ board ─▶ the external metrics API
//!                                  └─▶ pod marks, HPA, /scale, status, events
//! ```
//!
//! A ScaledJob has such a task too, which writes Jobs in place of an HPA and `/scale`.
//!
//! An object's task owns all of its state and runs a pass whenever something that it depends on
//! changes, so there are no locks around decisions and one slow object delays no other. A pass of a
//! steady object makes no call to the API server.

mod authentications;
mod board;
mod calls;
mod conditions;
mod context;
mod entry;
mod events;
mod history;
mod hpa;
mod metadata;
mod pods;
mod record;
mod scaled_job;
mod scaled_object;
mod settings;
mod status;
mod store;
mod subject;
mod targets;
mod triggers;
mod watch;
mod workers;

use std::sync::Arc;

use anyhow::Result;
use futures::future::join_all;
use kube::Client;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use upswell_scaler::{Catalog, Host};

pub use board::{Board, Report};
use context::Context;
pub use entry::{Entry, Latest, ObjectKind};
pub use history::{Change, History, Level, Writer};
pub(crate) use hpa::HpaView;
pub use record::{Record, Tally};
pub use scaled_job::JobReport;
use scaled_object::ObjectWorker;
pub use settings::Settings;
pub use store::{ClusterReader, ClusterStore};
pub use watch::ObjectKey;
use watch::Scope;
use workers::Workers;

use crate::metrics::Metrics;

/// The part of upswell that acts. It runs only on the leader.
pub struct Controller {
    /// The cluster.
    pub client: Client,
    /// The operator's settings.
    pub settings: Settings,
    /// The trigger types.
    pub catalog: Arc<Catalog>,
    /// What scalers are given.
    pub host: Arc<Host>,
    /// Where each object's latest decision is shown.
    pub board: Arc<Board>,
    /// What `/metrics` counts.
    pub metrics: Arc<Metrics>,
}

impl Controller {
    /// Acts until `term` is cancelled. Every task that it starts ends with it.
    pub async fn run(self: Arc<Self>, term: CancellationToken) -> Result<()> {
        let (context, events) = Context::new(self);
        let scopes = context.settings.scopes().into_iter().map(|scope| control(&context, scope));
        term.run_until_cancelled(async {
            tokio::join!(events, authentications::control(&context), join_all(scopes))
        })
        .await;
        Ok(())
    }
}

/// Controls one namespace, or all of them.
async fn control(context: &Arc<Context>, scope: Scope) {
    let objects = Workers::<ObjectWorker>::new(context.clone());
    let hpas_listed = Notify::new();
    tokio::join!(
        context.hpas.follow(&context.client, &scope, &hpas_listed, |owner| objects.wake(owner)),
        async {
            // Until the HPAs are known, ours would look missing and a foreign one absent.
            hpas_listed.notified().await;
            objects.follow(&scope).await;
        },
        pods::sweep_orphans(context, &scope),
        scaled_job::control(context, &scope),
    );
}
