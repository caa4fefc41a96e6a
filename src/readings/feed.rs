//! One fetch, repeated for everybody who needs it.

use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};

use backon::{BackoffBuilder, ExponentialBuilder};
use futures::StreamExt;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;
use upswell_scaler::http::{self, StatusCode};
use upswell_scaler::{Instance, ReadError, Snapshot};

use super::Registry;
use super::schedule::{DEFAULT_INTERVAL, Share};
use crate::clock;

/// After a failure the next poll waits at least this long. Jitter adds up to as much again.
const RETRY: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(250))
    .with_max_delay(Duration::from_secs(5))
    .with_jitter()
    .without_max_times();

/// However much news a source pushes, fetches start at least this far apart.
const NEWS_SPACING: Duration = Duration::from_millis(100);

/// Pools are applied together. The first to be read alone would claim the work of all.
const RIVALS_GATHER: Duration = Duration::from_millis(500);

/// Each status that is counted is a series on `/metrics`, and a source could answer with hundreds.
const MOST_STATUSES: usize = 16;

/// The latest result of one fetch. Polling stops when the last holder lets go.
pub struct Feed {
    state: Mutex<State>,
    nudge: Arc<Notify>,
    _task: AbortOnDropHandle<()>,
}

#[derive(Default)]
struct State {
    latest: Option<Fetched>,
    listeners: Vec<Arc<Listener>>,
    refresh_wanted: bool,
    requests: Vec<(Option<StatusCode>, u32)>,
}

#[derive(Clone)]
pub(super) struct Fetched {
    pub(super) outcome: Result<Snapshot, ReadError>,
    pub(super) at: SystemTime,
    pub(super) took: Duration,
}

pub(super) struct Listener {
    interval: Option<Duration>,
    wake: Arc<Notify>,
}

impl Feed {
    pub(super) fn start(
        instance: Arc<Instance>,
        share: Share,
        registry: Arc<Registry>,
    ) -> Arc<Self> {
        Arc::new_cyclic(|feed| {
            let nudge = Arc::new(Notify::new());
            let (own, observer, kind) = (feed.clone(), registry.observer.clone(), instance.kind);
            let count = move |status, took| {
                observer.requested(kind, status, took);
                own.upgrade().inspect(|feed: &Arc<Self>| feed.count_request(status));
            };
            // The task waits for its first listener, by which time `feed` can be upgraded.
            let poller =
                Poller { feed: feed.clone(), nudge: nudge.clone(), instance, share, registry };
            Self {
                state: Mutex::default(),
                nudge,
                _task: AbortOnDropHandle::new(tokio::spawn(http::observe(count, poller.run()))),
            }
        })
    }

    /// Fetches now, unless a fetch has ended since `time` or is under way. It counts as a poll.
    pub fn refresh_since(&self, time: SystemTime) {
        let mut state = self.state.lock();
        if state.latest.as_ref().is_some_and(|latest| latest.at < time) {
            state.refresh_wanted = true;
            self.nudge.notify_one();
        }
    }

    /// How many HTTP requests have ended with each status, or with none.
    pub fn requests(&self) -> Vec<(Option<StatusCode>, u32)> {
        self.state.lock().requests.clone()
    }

    fn count_request(&self, status: Option<StatusCode>) {
        let requests = &mut self.state.lock().requests;
        if let Some((_, count)) = requests.iter_mut().find(|(known, _)| *known == status) {
            *count = count.wrapping_add(1);
        } else if requests.len() < MOST_STATUSES {
            requests.push((status, 1));
        }
    }

    pub(super) fn latest(&self) -> Option<Fetched> {
        self.state.lock().latest.clone()
    }

    pub(super) fn listen(&self, interval: Option<Duration>, wake: Arc<Notify>) -> Arc<Listener> {
        let listener = Arc::new(Listener { interval, wake });
        self.state.lock().listeners.push(listener.clone());
        self.nudge.notify_one();
        listener
    }

    pub(super) fn forget(&self, listener: &Arc<Listener>) {
        self.state.lock().listeners.retain(|other| !Arc::ptr_eq(other, listener));
    }

    fn publish(&self, fetched: Fetched) {
        let mut state = self.state.lock();
        state.latest = Some(fetched);
        state.refresh_wanted = false;
        state.listeners.iter().for_each(|listener| listener.wake.notify_one());
    }
}

struct Poller {
    feed: Weak<Feed>,
    nudge: Arc<Notify>,
    instance: Arc<Instance>,
    share: Share,
    registry: Arc<Registry>,
}

/// What the last poll means for the next.
struct Pace {
    started: Instant,
    /// The quicker of the last two fetches, so that one slow answer does not slow the polling.
    latency: Duration,
    /// The part of the interval to wait.
    phase: f64,
    /// The end of the back-off after a failure.
    not_before: Instant,
}

impl Poller {
    async fn run(self) {
        self.nudge.notified().await;
        if self.instance.competes_for.is_some() {
            tokio::time::sleep(RIVALS_GATHER).await;
        }
        let mut news =
            self.instance.news().unwrap_or_else(|| futures::stream::pending().boxed()).fuse();
        let mut retries = RETRY.build();
        let mut previous = None;
        loop {
            let started = Instant::now();
            let outcome = self.instance.fetch().await;
            let took = started.elapsed();
            self.registry.observer.fetched(&self.instance, took, outcome.as_ref().err());
            if outcome.is_ok() {
                retries = RETRY.build();
            }
            let backoff = outcome.is_err().then(|| retries.next()).flatten().unwrap_or_default();
            let pace = Pace {
                started,
                latency: took.min(previous.unwrap_or_default()),
                // Feeds start together after a restart. A shorter first wait spreads them out.
                phase: if previous.is_none() { 0.5 + fastrand::f64() / 2.0 } else { 1.0 },
                not_before: Instant::now() + backoff,
            };
            previous = Some(took);
            let Some(feed) = self.feed.upgrade() else { return };
            feed.publish(Fetched { outcome, at: clock::now(), took });
            drop(feed);

            while let Some(due) = self.due(&pace) {
                tokio::select! {
                    () = tokio::time::sleep_until(due) => break,
                    () = self.nudge.notified() => {}
                    Some(()) = news.next() => {
                        tokio::time::sleep_until(started + NEWS_SPACING).await;
                        break;
                    }
                }
            }
        }
    }

    /// When the next poll is due, or `None` for at once.
    fn due(&self, pace: &Pace) -> Option<Instant> {
        let adaptive = match self.instance.source.costly {
            true => DEFAULT_INTERVAL,
            false => self.share.interval(pace.latency),
        };
        let Some(feed) = self.feed.upgrade() else {
            return Some(Instant::now() + DEFAULT_INTERVAL);
        };
        let state = feed.state.lock();
        let wanted = state.listeners.iter().map(|listener| listener.interval.unwrap_or(adaptive));
        let interval = wanted.min().unwrap_or(DEFAULT_INTERVAL);
        let due = self.share.nearest_tick(pace.started + interval.mul_f64(pace.phase), interval);
        (!state.refresh_wanted).then(|| due.max(pace.not_before))
    }
}
