//! The registry's schedule, on tokio's paused clock.

use std::sync::atomic::{AtomicUsize, Ordering};

use upswell_scaler::{
    Built, ConfigError, Kind, Metric, Pools, Scaler, Source, Trigger, async_trait, param,
    parameters,
};

use super::*;

parameters! {
    struct Behaviour {
        /// `quick`, `costly`, `failing` or `hung`.
        manner: String = param("manner"),
        /// Tells fetches apart.
        query: String = param("query"),
    }
}

/// Reads as the number of its fetches.
struct Counter(Behaviour, AtomicUsize);

#[async_trait]
impl Scaler for Counter {
    type Parameters = Behaviour;
    type Snapshot = usize;

    fn build(behaviour: Behaviour, _: &Trigger) -> Result<Self, ConfigError> {
        Ok(Self(behaviour, AtomicUsize::new(0)))
    }

    fn metric(&self) -> Metric {
        Metric::new(&self.0.query, 1.0)
    }

    fn source(&self) -> Source {
        Source { costly: self.0.manner == "costly", ..Source::new("server") }
    }

    async fn fetch(&self) -> Result<usize, ReadError> {
        let count = self.1.fetch_add(1, Ordering::Relaxed) + 1;
        match self.0.manner.as_str() {
            "failing" => Err(ReadError::query(count)),
            "hung" => std::future::pending().await,
            _ => Ok(count),
        }
    }

    fn read(&self, count: &usize, _: &Pools<Self>) -> Result<Reading, ReadError> {
        Ok(Reading::value(*count as f64, 0.0))
    }
}

#[derive(Default)]
struct Fetches(AtomicUsize);

impl Observer for Fetches {
    fn fetched(&self, _: &Instance, _: Duration, _: Option<&ReadError>) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }
}

/// A registry, and the number of fetches that it has ended.
fn registry() -> (Arc<Registry>, impl Fn() -> usize) {
    let fetches = Arc::<Fetches>::default();
    let registry = Registry::new(Budget { rate: 10.0, busy_share: 0.1 }, fetches.clone());
    (registry, move || fetches.0.load(Ordering::Relaxed))
}

fn subscribe(
    registry: &Arc<Registry>,
    manner: &str,
    query: usize,
    interval: Option<u64>,
) -> Subscription {
    let mut trigger = Trigger::default();
    trigger.inputs.metadata =
        [("manner".into(), manner.into()), ("query".into(), query.to_string())].into();
    let Ok(Built::Polled(instance)) = Kind::new::<Counter>("counter", "").build(&trigger) else {
        panic!("the trigger is valid");
    };
    let interval = interval.map(Duration::from_secs);
    registry.subscribe(
        instance,
        Subscriber { namespace: "a", id: query.to_string(), interval, wake: Arc::default() },
    )
}

async fn pass(seconds: u64) {
    tokio::time::sleep(Duration::from_secs(seconds)).await;
}

#[tokio::test(start_paused = true)]
async fn a_minute_of_polling_keeps_to_its_interval_or_its_budget() {
    for (manner, feeds, interval, want) in [
        ("quick", 1, Some(20), 3..=4),
        ("quick", 1, None, 60..=61),
        ("quick", 50, None, 600..=650),
        ("costly", 1, None, 2..=3),
        ("costly", 1, Some(10), 6..=7),
        ("failing", 1, Some(1), 8..=18),
    ] {
        let (registry, fetches) = registry();
        let _polled: Vec<_> =
            (0..feeds).map(|query| subscribe(&registry, manner, query, interval)).collect();
        pass(60).await;
        assert!(want.contains(&fetches()), "{feeds} {manner} at {interval:?}: {}", fetches());
    }
}

#[tokio::test(start_paused = true)]
async fn equal_fetches_are_shared_at_the_quickest_interval_and_end_with_their_last_reader() {
    let (registry, fetches) = registry();
    let (slow, quick) =
        (subscribe(&registry, "quick", 0, Some(30)), subscribe(&registry, "quick", 0, Some(2)));
    pass(20).await;
    assert!((10..=11).contains(&fetches()));
    assert_eq!(slow.read(None), quick.read(None));

    let before = fetches();
    drop((slow, quick));
    pass(100).await;
    assert_eq!(fetches(), before);
}

#[tokio::test(start_paused = true)]
async fn a_refresh_counts_as_a_poll() {
    let (registry, fetches) = registry();
    let polled = subscribe(&registry, "quick", 0, Some(30));
    for _ in 0..10 {
        pass(14).await;
        polled.feed().refresh_since(crate::clock::now() + Duration::from_secs(1));
    }
    pass(1).await;
    assert_eq!(fetches(), 11);
}

#[tokio::test(start_paused = true)]
async fn a_hung_source_delays_no_other() {
    let (registry, _) = registry();
    let (hung, quick) =
        (subscribe(&registry, "hung", 0, None), subscribe(&registry, "quick", 1, None));
    pass(20).await;
    assert!(hung.read(None).unwrap().outcome.is_err());
    let level = quick.read(None).unwrap().outcome.unwrap().level;
    assert!(matches!(level, upswell_scaler::Level::Value(20.0..)), "{level:?}");
}

#[tokio::test(start_paused = true)]
async fn the_polls_of_a_crowded_server_go_a_few_at_a_time() {
    let (registry, fetches) = registry();
    let _polled: Vec<_> =
        (0..1000).map(|query| subscribe(&registry, "quick", query, Some(30))).collect();
    pass(60).await;
    let mut batches = Vec::new();
    for _ in 0..3000 {
        let before = fetches();
        tokio::time::sleep(Duration::from_millis(10)).await;
        batches.extend(Some(fetches() - before).filter(|polls| *polls > 0));
    }
    assert_eq!(batches.iter().sum::<usize>(), 1000, "each is polled once in its interval");
    assert!(batches.len() <= 125 && batches.iter().all(|polls| *polls < 50), "{batches:?}");
}
