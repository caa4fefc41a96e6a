//! Finding pods that lack the request which a cpu or memory trigger measures against.
//!
//! It looks at real pods, because a LimitRange, a limit or an injected sidecar changes what the
//! template says.

use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use kube::api::ListParams;

use super::ObjectWorker;
use crate::controller::calls::{Chore, Failure};
use crate::plan::missing_request;
use crate::watched::Watched;

const SAMPLE: u32 = 20;
const RECHECK: Duration = Duration::from_secs(5);
const SLOWEST_RECHECK: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Requests {
    /// What is missing.
    pub problem: Option<String>,
    /// Looks taken since the target changed. New pods take a while to appear.
    looks: u32,
    pub chore: Chore,
}

impl Requests {
    pub fn target_changed(&mut self) {
        self.looks = 0;
        self.chore.ask();
    }
}

impl ObjectWorker {
    pub(super) async fn check_requests(&mut self) {
        if !self.requests.chore.is_due() {
            return;
        }
        let metrics: Vec<_> = self.triggers.resource_metrics().collect();
        let selector = self.target.scale.as_ref().and_then(|scale| scale.selector.as_deref());
        let Some(selector) = selector.filter(|_| !metrics.is_empty()) else {
            self.requests = Requests::default();
            return;
        };
        let look = || async {
            let api = Api::<Pod>::namespaced(self.context.client.clone(), &self.key.namespace);
            let pods = Watched::api(api)
                .list(&ListParams::default().labels(selector).limit(SAMPLE))
                .await?;
            let pods = pods.iter().filter_map(|pod| match pod {
                Watched::Read(pod) => Some(pod),
                Watched::Unreadable { .. } => None,
            });
            let live = pods.filter(|pod| pod.metadata.deletion_timestamp.is_none());
            let mut specs = live.filter_map(|pod| pod.spec.as_ref());
            Ok::<_, Failure>(
                specs
                    .find_map(|pod| metrics.iter().find_map(|metric| missing_request(pod, metric))),
            )
        };
        let found = self.context.gates.targets.run(look).await;
        let requests = &mut self.requests;
        let Some(problem) = requests.chore.finish(found) else { return };
        requests.looks = requests.looks.saturating_add(1);
        if problem.is_some() || requests.looks < 3 {
            requests.chore.ask_within((RECHECK * requests.looks).min(SLOWEST_RECHECK));
        }
        requests.problem = problem;
    }
}
