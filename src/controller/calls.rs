//! Calling the API server gently: few calls at once, a deadline on each, and back-off between tries.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, SystemTime};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use serde::Serialize;
use tokio::sync::{Notify, Semaphore};
use upswell_scaler::text::printable;

use super::subject;
use crate::clock;
use crate::lookup::Refusal;

/// The longest that one step may take, the client's own retries on 429 included.
const DEADLINE: Duration = Duration::from_secs(20);

/// The wait after a failure. Jitter adds up to as much again.
pub(super) const RETRY: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(200))
    .with_max_delay(Duration::from_secs(5))
    .with_jitter()
    .without_max_times();

/// A gate for each kind of work, so that a thousand status writes never stand before a scale-up.
#[derive(Default)]
pub(super) struct Gates {
    pub cleanup: Gate<6>,
    pub credentials: Gate<8>,
    pub hpas: Gate<6>,
    pub jobs: Gate<16>,
    pub marks: Gate<8>,
    pub scales: Gate<16>,
    pub statuses: Gate<6>,
    pub targets: Gate<6>,
}

/// Lets `N` steps run at once.
pub(super) struct Gate<const N: usize>(Semaphore);

impl<const N: usize> Default for Gate<N> {
    fn default() -> Self {
        Self(Semaphore::new(N))
    }
}

impl<const N: usize> Gate<N> {
    /// Runs a step in its turn. Its future is made only then, so a long queue takes little memory.
    pub async fn run<T, F>(&self, step: impl FnOnce() -> F) -> Result<T, Failure>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        let _permit = self.0.acquire().await;
        Self::within_deadline(step).await
    }

    /// Like [`Self::run`], but leaves the queue when `wake` asks for a pass, which may be more urgent.
    pub async fn run_unless<T, F>(
        &self,
        wake: &Notify,
        step: impl FnOnce() -> F,
    ) -> Option<Result<T, Failure>>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        let _permit = tokio::select! {
            biased;
            permit = self.0.acquire() => permit,
            () = wake.notified() => {
                wake.notify_one();
                return None;
            }
        };
        Some(Self::within_deadline(step).await)
    }

    async fn within_deadline<T, F>(step: impl FnOnce() -> F) -> Result<T, Failure>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        let step = Box::pin(tokio::time::timeout(DEADLINE, step()));
        step.await
            .unwrap_or_else(|_| Err(Failure::new(format!("no answer came within {DEADLINE:?}"))))
    }
}

/// A step that failed, in words fit for a condition.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub(super) struct Failure {
    pub message: String,
    /// The API server's status code, if it answered.
    pub code: Option<u16>,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), code: None }
    }

    /// Says what was being tried.
    pub fn context(self, what: impl std::fmt::Display) -> Self {
        Self { message: format!("{what}: {}", self.message), ..self }
    }

    pub fn is_not_found(&self) -> bool {
        self.code == Some(404)
    }

    pub fn is_conflict(&self) -> bool {
        self.code == Some(409)
    }

    /// Whether the same request would be refused again.
    pub fn is_refusal(&self) -> bool {
        matches!(self.code, Some(400 | 403..=405 | 422))
    }
}

impl From<kube::Error> for Failure {
    fn from(error: kube::Error) -> Self {
        let (message, code) = match error {
            kube::Error::Api(status) => (status.message, Some(status.code)),
            kube::Error::BuildRequest(error) => (error.to_string(), Some(400)),
            // The message could quote a value, and the object could be a Secret.
            kube::Error::SerdeError(_) => ("the API server's reply could not be read".into(), None),
            error => (error.to_string(), None),
        };
        Self { message: printable(&message, 500), code }
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self { message: refusal.to_string(), code: refusal.code }
    }
}

/// Treats an object that is already gone as done.
pub(super) fn unless_gone<T>(result: Result<T, impl Into<Failure>>) -> Result<Option<T>, Failure> {
    match result.map_err(Into::into) {
        Err(failure) if failure.is_not_found() => Ok(None),
        result => result.map(Some),
    }
}

/// When a recurring step should next run, and why it last failed.
#[derive(Default)]
pub(super) struct Chore {
    due: Option<SystemTime>,
    failing: Option<Box<(Failure, ExponentialBackoff)>>,
}

impl Chore {
    /// Makes it due at once.
    pub fn ask(&mut self) {
        self.due = Some(SystemTime::UNIX_EPOCH);
    }

    /// Makes it due within `wait`.
    pub fn ask_within(&mut self, wait: Duration) {
        let time = clock::now() + wait;
        self.due = Some(self.due.map_or(time, |due| due.min(time)));
    }

    pub fn due(&self) -> Option<SystemTime> {
        self.due
    }

    pub fn is_due(&self) -> bool {
        self.due.is_some_and(|due| due <= clock::now())
    }

    /// Whether it is not waiting out a back-off.
    pub fn may_try(&self) -> bool {
        self.failing.is_none() || self.is_due()
    }

    /// Why its last try failed.
    pub fn failure(&self) -> Option<&Failure> {
        self.failing.as_ref().map(|failing| &failing.0)
    }

    /// Notes that there is nothing to do.
    pub fn rest(&mut self) {
        *self = Self::default();
    }

    /// Notes how a try went. A failure makes it due again after a back-off.
    pub fn finish<T>(&mut self, result: Result<T, Failure>) -> Option<T> {
        let failure = match result {
            Ok(value) => return Some(value).inspect(|_| self.rest()),
            Err(failure) => failure,
        };
        if self.failure() != Some(&failure) && !failure.is_conflict() {
            subject::span().in_scope(|| tracing::warn!("{failure}"));
        }
        let mut backoff = self.failing.take().map_or_else(|| RETRY.build(), |failing| failing.1);
        self.due = backoff.next().map(|wait| clock::now() + wait);
        self.failing = Some(Box::new((failure, backoff)));
        None
    }
}

/// A digest of a value, to notice a change without keeping a copy.
pub(super) fn digest(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The [`digest`] of a value's JSON.
pub(super) fn fingerprint(value: &impl Serialize) -> u64 {
    digest(&serde_json::to_vec(value).unwrap_or_default())
}

/// Remembers what the API server made of our last write. A field that it prunes, or that a webhook
/// changes, then does not start a write loop.
#[derive(Default)]
pub(super) struct LastWrite(Option<(u64, u64)>);

impl LastWrite {
    pub fn note(&mut self, sent: u64, stored: u64) {
        self.0 = Some((sent, stored));
    }

    /// Whether sending `wanted` is known to leave `stored` as it is.
    pub fn is_futile(&self, wanted: u64, stored: u64) -> bool {
        self.0 == Some((wanted, stored))
    }
}
