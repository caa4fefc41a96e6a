//! Scales on the number that a SQL query gives.
//!
//! ```text
//! postgresql, mysql   parameters ─▶ dsn ─▶ database: connect, ask, cancel
//! pool                shares connections, and keeps slow queries away from quick ones
//! answer              from a result to one number
//! ```

mod answer;
mod mysql;
mod pool;
mod postgresql;

use std::sync::Arc;

use parking_lot::Mutex;
use upswell_scaler::{
    ConfigError, Kind, Metric, Parameters, Pools, ReadError, Reading, Scaler, Secret, Source,
    Trigger, async_trait, net::Address,
};

use crate::pool::{Database, Pace, Pool};

/// The `postgresql` and `mysql` trigger types.
pub fn kinds() -> Vec<Kind> {
    vec![
        Kind::new::<Query<postgresql::Postgres>>(
            "postgresql",
            "The number that a PostgreSQL query gives",
        )
        .lacking_identities(&["azure-workload"]),
        Kind::new::<Query<mysql::MySql>>("mysql", "The number that a MySQL query gives"),
    ]
}

/// A kind of database, as a trigger names it.
trait Dialect: Database + Sized {
    /// The trigger's parameters.
    type Parameters: Parameters;

    /// Validates them.
    fn query(parameters: Self::Parameters, trigger: &Trigger) -> Result<Query<Self>, ConfigError>;

    /// The server, or the first of several.
    fn address(&self) -> &Address;

    /// The password in use.
    fn password(&self) -> Option<&Secret>;
}

/// A trigger on a database of type `D`.
struct Query<D: Database> {
    pool: Arc<Pool<D>>,
    text: String,
    metric: Metric,
    activation: f64,
    pace: Mutex<Pace>,
}

impl<D: Database> Query<D> {
    fn new(pool: Arc<Pool<D>>, text: String, metric: Metric, activation: f64) -> Self {
        Self { pool, text, metric, activation, pace: Mutex::default() }
    }
}

#[async_trait]
impl<D: Dialect> Scaler for Query<D> {
    type Parameters = D::Parameters;
    type Snapshot = f64;

    fn build(parameters: D::Parameters, trigger: &Trigger) -> Result<Self, ConfigError> {
        D::query(parameters, trigger)
    }

    fn metric(&self) -> Metric {
        self.metric.clone()
    }

    fn source(&self) -> Source {
        Source::new(self.pool.database.address().to_string()).costly()
    }

    async fn fetch(&self) -> Result<f64, ReadError> {
        let outcome = self.pool.run(&self.text, &self.pace).await;
        // upswell hides a whole connection string, but cannot know which part is the password.
        outcome.map_err(|error| match self.pool.database.password().map(Secret::expose) {
            Some(password) if password.len() >= SHORTEST_HIDDEN => {
                ReadError { message: error.message.replace(password, "***"), ..error }
            }
            _ => error,
        })
    }

    fn read(&self, value: &f64, _: &Pools<Self>) -> Result<Reading, ReadError> {
        Ok(Reading::value(*value, self.activation))
    }
}

/// A shorter password would match all over an innocent message.
const SHORTEST_HIDDEN: usize = 4;

/// Undoes the `%XX` escapes in a part of a connection string.
fn unescape(text: &str) -> Result<String, String> {
    let decoded = percent_encoding::percent_decode_str(text).decode_utf8();
    decoded.map(Into::into).map_err(|_| "has a % escape that is not UTF-8".into())
}
