//! Telling upswell of each request, for its metrics.

use std::time::Duration;

use reqwest::StatusCode;
use tokio::time::Instant;

type Observer = Box<dyn Fn(Option<StatusCode>, Duration) + Send>;

tokio::task_local! {
    static OBSERVER: Observer;
}

/// Runs `work`, and tells `observer` of each request that it sends: the status, if one came, and
/// how long that took.
pub fn observe<F: Future>(
    observer: impl Fn(Option<StatusCode>, Duration) + Send + 'static,
    work: F,
) -> impl Future<Output = F::Output> {
    OBSERVER.scope(Box::new(observer), work)
}

/// A request under way. It is reported when dropped, so one that passes its deadline counts too.
pub(super) struct Underway {
    started: Instant,
    status: Option<StatusCode>,
}

impl Underway {
    pub fn start() -> Self {
        Self { started: Instant::now(), status: None }
    }

    pub fn answered(mut self, status: StatusCode) {
        self.status = Some(status);
    }
}

impl Drop for Underway {
    fn drop(&mut self) {
        // Nobody observes a probe.
        let _ = OBSERVER.try_with(|observer| observer(self.status, self.started.elapsed()));
    }
}
