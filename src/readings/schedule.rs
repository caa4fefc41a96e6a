//! How often a feed polls.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use tokio::time::Instant;

/// KEDA's `pollingInterval`, and the slowest that adaptive polling gets.
pub const DEFAULT_INTERVAL: Duration = Duration::from_secs(30);
const QUICKEST: Duration = Duration::from_secs(1);

/// Waking costs more than a poll, so the polls of a crowded server go about this many together.
const POLLS_IN_A_TICK: u32 = 8;
/// An interval has at least this many ticks, so that no poll is moved by 1% of it.
const FEWEST_TICKS: u32 = 60;
/// A poll moves by half of this at most. A ScaledJob would fetch again if its poll came much earlier.
const LONGEST_TICK: Duration = Duration::from_millis(250);

/// What adaptive polling may ask of one server.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Budget {
    /// Requests a second.
    pub rate: f64,
    /// The share of its time that the server may spend on them.
    pub busy_share: f64,
}

impl Budget {
    /// The interval of one feed among `feeds`, whose fetches take `latency`. Each gets an equal
    /// share and pays for its own latency, so a slow query slows only itself.
    fn interval(self, feeds: u32, latency: Duration) -> Duration {
        let cost = (1.0 / self.rate).max(latency.as_secs_f64() / self.busy_share);
        let interval = Duration::try_from_secs_f64(cost * f64::from(feeds));
        interval.unwrap_or(DEFAULT_INTERVAL).clamp(QUICKEST, DEFAULT_INTERVAL)
    }
}

/// The feeds that poll one server.
pub(super) struct Server {
    feeds: AtomicU32,
    first_tick: Instant,
}

impl Default for Server {
    fn default() -> Self {
        Self { feeds: AtomicU32::new(0), first_tick: Instant::now() }
    }
}

/// One feed's part of a server's budget.
pub(super) struct Share {
    server: Arc<Server>,
    budget: Budget,
}

impl Server {
    pub(super) fn share(self: Arc<Self>, budget: Budget) -> Share {
        self.feeds.fetch_add(1, Ordering::Relaxed);
        Share { server: self, budget }
    }
}

impl Share {
    pub(super) fn interval(&self, latency: Duration) -> Duration {
        self.budget.interval(self.feeds(), latency)
    }

    /// The server's tick that is nearest to `due`. A whole number of ticks make an `interval`, so a
    /// poll is moved once, and those after it keep their pace.
    pub(super) fn nearest_tick(&self, due: Instant, interval: Duration) -> Instant {
        let fewest = FEWEST_TICKS.max(interval.div_duration_f64(LONGEST_TICK).ceil() as u32);
        let tick = interval / fewest.max(self.feeds() / POLLS_IN_A_TICK);
        if self.feeds() <= FEWEST_TICKS || tick.is_zero() {
            return due;
        }
        let ticks = (due - self.server.first_tick).div_duration_f64(tick).round();
        self.server.first_tick + tick.mul_f64(ticks)
    }

    fn feeds(&self) -> u32 {
        self.server.feeds.load(Ordering::Relaxed)
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.server.feeds.fetch_sub(1, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const BUDGET: Budget = Budget { rate: 10.0, busy_share: 0.1 };

    #[test]
    fn the_interval_grows_with_the_crowd_and_the_latency() {
        for (feeds, latency, want) in [
            (1, 1, 1),
            (10, 10, 1),
            (50, 1, 5),
            (10, 100, 10),
            (1, 500, 5),
            (1000, 1, 30),
            (1, 9000, 30),
        ] {
            let interval = BUDGET.interval(feeds, Duration::from_millis(latency));
            assert_eq!(
                interval.as_secs_f64().round(),
                f64::from(want),
                "{feeds} feeds, {latency} ms"
            );
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_tick_moves_a_poll_slightly_and_only_once(
            feeds in 1..20_000u32, seconds in 1..3600u64, millis in 0..10_000_000_000u64,
        ) {
            let server = Arc::new(Server { feeds: feeds.into(), ..Server::default() });
            let interval = Duration::from_secs(seconds);
            let due = server.first_tick + Duration::from_millis(millis);
            let share = server.share(BUDGET);
            let apart = |a: Instant, b: Instant| a.max(b) - a.min(b);
            let first = share.nearest_tick(due, interval);
            prop_assert!(apart(first, due) < interval / 100);
            prop_assert!(apart(first, due) < crate::decide::jobs::EARLY_FETCH);
            let second = share.nearest_tick(first + interval, interval);
            prop_assert!(apart(second, first + interval) < Duration::from_micros(10));
        }

        #[test]
        fn feeds_quicker_than_keda_stay_within_the_budget(
            latencies in prop::collection::vec(0..400u64, 1..200),
        ) {
            let (mut rate, mut busy) = (0.0, 0.0);
            for latency in latencies.iter().copied().map(Duration::from_millis) {
                let interval = BUDGET.interval(latencies.len() as u32, latency);
                if interval < DEFAULT_INTERVAL {
                    rate += 1.0 / interval.as_secs_f64();
                    busy += latency.div_duration_f64(interval);
                }
            }
            prop_assert!(rate <= BUDGET.rate + 1e-6 && busy <= BUDGET.busy_share + 1e-6);
        }
    }
}
