//! Read once: the registry owns all polling, and holds the latest fetch of every trigger.
//!
//! ```text
//! Subscription ─┐
//! Subscription ─┼─▶ Feed ─▶ one task, one fetch at a time ─▶ the source
//! Subscription ─┘     └─ its share of the server's budget (schedule.rs)
//! ```
//!
//! Triggers with the same [`FetchKey`] share a [`Feed`]. Each feed has a task of its own, so a hung
//! source delays no other.

mod feed;
mod rivalry;
mod schedule;

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use tokio::sync::Notify;
use upswell_scaler::http::StatusCode;
use upswell_scaler::{FetchKey, Instance, Pod, ReadError, Reading, Rival};

pub use feed::Feed;
use rivalry::Rivalry;
pub use schedule::{Budget, DEFAULT_INTERVAL};

/// Hears of all traffic to sources, for metrics.
pub trait Observer: Send + Sync {
    /// A fetch has ended.
    fn fetched(&self, _instance: &Instance, _took: Duration, _error: Option<&ReadError>) {}

    /// An HTTP request of a trigger of this type has got its status, or has failed without one.
    fn requested(&self, _kind: &'static str, _status: Option<StatusCode>, _took: Duration) {}
}

impl Observer for () {}

/// Every trigger that is being polled.
pub struct Registry {
    budget: Budget,
    observer: Arc<dyn Observer>,
    feeds: InUse<FetchKey, Feed>,
    servers: InUse<String, schedule::Server>,
    rivalries: InUse<(String, &'static str, String), Rivalry>,
}

/// Who reads a trigger, and how often.
pub struct Subscriber<'a> {
    /// The namespace of the trigger's object. Only triggers of one namespace compete.
    pub namespace: &'a str,
    /// Names the trigger within the namespace. Rivals are ordered by it.
    pub id: String,
    /// A stated `pollingInterval`.
    pub interval: Option<Duration>,
    /// Notified after each fetch.
    pub wake: Arc<Notify>,
}

/// A trigger's latest reading, with its age.
#[derive(Clone, Debug, PartialEq)]
pub struct Timed {
    /// The reading, or why there is none.
    pub outcome: Result<Reading, ReadError>,
    /// When the fetch ended.
    pub at: SystemTime,
    /// How long the fetch took.
    pub took: Duration,
}

/// Keeps one trigger polled, until it is dropped.
pub struct Subscription {
    instance: Arc<Instance>,
    feed: Arc<Feed>,
    listener: Arc<feed::Listener>,
    seat: Option<rivalry::Seat>,
}

impl Registry {
    /// An empty registry that gives each server `budget`.
    pub fn new(budget: Budget, observer: Arc<dyn Observer>) -> Arc<Self> {
        let (feeds, servers, rivalries) = (InUse::new(), InUse::new(), InUse::new());
        Arc::new(Self { budget, observer, feeds, servers, rivalries })
    }

    /// Starts polling a trigger, or joins the polling of an equal fetch.
    pub fn subscribe(
        self: &Arc<Self>,
        instance: Arc<Instance>,
        subscriber: Subscriber,
    ) -> Subscription {
        let Subscriber { namespace, id, interval, wake } = subscriber;
        let seat = instance.competes_for.clone().map(|work| {
            let key = (namespace.to_owned(), instance.kind, work);
            self.rivalries.get_or(key, Arc::default).join(id, instance.clone())
        });
        let feed = self.feeds.get_or(instance.key, || {
            let server = self.servers.get_or(instance.source.server.clone(), Arc::default);
            Feed::start(instance.clone(), server.share(self.budget), self.clone())
        });
        let listener = feed.listen(interval, wake);
        Subscription { instance, feed, listener, seat }
    }
}

impl Subscription {
    /// The latest reading, or `None` before the first fetch ends. `pods` are the target's, where
    /// they are watched.
    pub fn read(&self, pods: Option<&Arc<[Pod]>>) -> Option<Timed> {
        self.show_pods(pods);
        let fetched = self.feed.latest()?;
        let outcome = fetched.outcome.and_then(|snapshot| match &self.seat {
            Some(seat) => {
                seat.with_rivals(|rivals, own| self.instance.read(&snapshot, rivals, own))
            }
            None => {
                let alone = Rival { instance: &self.instance, pods: pods.map(|pods| &**pods) };
                self.instance.read(&snapshot, &[alone], 0)
            }
        });
        Some(Timed { outcome, at: fetched.at, took: fetched.took })
    }

    /// Lets this trigger's rivals see which pods are its own.
    pub fn show_pods(&self, pods: Option<&Arc<[Pod]>>) {
        if let Some(seat) = &self.seat {
            seat.set_pods(pods.cloned());
        }
    }

    /// The feed behind this trigger, to ask it for a fresher fetch.
    pub fn feed(&self) -> &Arc<Feed> {
        &self.feed
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.feed.forget(&self.listener);
    }
}

/// Values by key, for as long as somebody holds them.
struct InUse<K, V>(Mutex<HashMap<K, Weak<V>>>);

impl<K: Eq + Hash, V> InUse<K, V> {
    fn new() -> Self {
        Self(Mutex::default())
    }

    fn get_or(&self, key: K, make: impl FnOnce() -> Arc<V>) -> Arc<V> {
        let mut entries = self.0.lock();
        if let Some(value) = entries.get(&key).and_then(Weak::upgrade) {
            return value;
        }
        // Sweeping just before the table would grow keeps the cost of each call constant.
        if entries.len() == entries.capacity() {
            entries.retain(|_, value| value.strong_count() > 0);
        }
        let value = make();
        entries.insert(key, Arc::downgrade(&value));
        value
    }
}

#[cfg(test)]
mod tests;
