//! What the nodes know: their pods, and what tests have scripted for them.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use kube::ResourceExt;
use parking_lot::Mutex;
use tokio::sync::mpsc::UnboundedSender;

use super::Machine;
use super::pod::SlimPod;
use super::selector::Selector;

const MIB: u64 = 1 << 20;

/// CPU and memory use, as in `Usage::cpu_millis(250).and_memory_mib(64)`.
/// Whatever has none scripted reports zero.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub(super) nanocores: u64,
    pub(super) bytes: u64,
}

impl Usage {
    /// CPU use, in thousandths of a core.
    pub fn cpu_millis(millis: u64) -> Self {
        Self { nanocores: millis * 1_000_000, ..Self::default() }
    }

    /// The same, with this memory use.
    pub fn and_memory_mib(self, mib: u64) -> Self {
        Self { bytes: mib * MIB, ..self }
    }
}

/// A pod's namespace and name.
pub(super) type Key = (String, String);

/// What one running pod uses now.
pub(super) struct Sample {
    pub(super) namespace: String,
    pub(super) name: String,
    pub(super) node: String,
    pub(super) labels: BTreeMap<String, String>,
    pub(super) containers: Vec<(String, Usage)>,
}

pub(crate) struct Simulation {
    pub(super) machines: Vec<Machine>,
    namespaces: Mutex<BTreeMap<String, Scene>>,
    wake: UnboundedSender<Key>,
}

/// One namespace's pods and script.
#[derive(Default)]
struct Scene {
    pods: BTreeMap<String, SlimPod>,
    keep_pending: bool,
    /// What the running pods that match use in all.
    script: Vec<(Selector, Usage)>,
}

impl Simulation {
    pub(super) fn new(machines: Vec<Machine>, wake: UnboundedSender<Key>) -> Self {
        Self { machines, namespaces: Mutex::default(), wake }
    }

    pub(crate) fn keep_pending(&self, namespace: &str, keep: bool) {
        self.scene(namespace, |scene| {
            scene.keep_pending = keep;
            for name in scene.pods.keys() {
                self.wake((namespace.to_owned(), name.clone()));
            }
        });
    }

    pub(crate) fn set_usage(&self, namespace: &str, pods: Selector, usage: Usage) {
        self.scene(namespace, |scene| {
            scene.script.retain(|old| old.0 != pods);
            scene.script.push((pods, usage));
        });
    }

    /// Asks the kubelet to look at a pod.
    pub(super) fn wake(&self, key: Key) {
        // Nobody listens once the sandbox has stopped.
        let _ = self.wake.send(key);
    }

    pub(super) fn insert(&self, mut pod: SlimPod) {
        pod.metadata.managed_fields = None;
        pod.metadata.annotations = None;
        pod.metadata.owner_references = None;
        let (namespace, name) = key_of(&pod);
        self.scene(&namespace, |scene| scene.pods.insert(name.clone(), pod));
        self.wake((namespace, name));
    }

    pub(super) fn remove(&self, pod: &SlimPod) {
        let (namespace, name) = key_of(pod);
        self.scene(&namespace, |scene| scene.pods.remove(&name));
    }

    pub(super) fn replace_all(&self, pods: Vec<SlimPod>) {
        self.namespaces.lock().values_mut().for_each(|scene| scene.pods.clear());
        pods.into_iter().for_each(|pod| self.insert(pod));
    }

    /// The pod, if it waits for its node to start it or to let it go.
    pub(super) fn waiting_pod(&self, (namespace, name): &Key) -> Option<SlimPod> {
        self.scene(namespace, |scene| {
            let pod = scene.pods.get(name)?;
            let waits = match pod.metadata.deletion_grace_period_seconds {
                // At 0, only finalizers hold it, and those are not the node's.
                Some(grace) => grace > 0,
                None => pod.status.phase == "Pending" && !scene.keep_pending,
            };
            waits.then(|| pod.clone())
        })
    }

    pub(super) fn node_ip(&self, name: &str) -> Ipv4Addr {
        let machine = self.machines.iter().find(|machine| machine.name == name);
        machine.map_or(Ipv4Addr::LOCALHOST, |machine| machine.ip)
    }

    /// Samples the running pods with matching labels, in one namespace or in all.
    pub(super) fn sample(&self, namespace: Option<&str>, labels: &Selector) -> Vec<Sample> {
        let namespaces = self.namespaces.lock();
        let scenes =
            namespaces.iter().filter(|(name, _)| namespace.is_none_or(|only| only == *name));
        scenes.flat_map(|(_, scene)| scene.sample(labels)).collect()
    }

    fn scene<T>(&self, namespace: &str, act: impl FnOnce(&mut Scene) -> T) -> T {
        act(self.namespaces.lock().entry(namespace.to_owned()).or_default())
    }
}

impl Scene {
    fn running<'a>(&'a self, labels: &'a Selector) -> impl Iterator<Item = &'a SlimPod> {
        self.pods.values().filter(|pod| pod.is_running() && labels.matches(pod.labels()))
    }

    fn sample(&self, labels: &Selector) -> Vec<Sample> {
        // Counted once for each workload that is asked about, not once for each pod.
        let mut sharers = vec![None; self.script.len()];
        let mut share_of = |pod: &SlimPod| {
            let line = self.script.iter().rposition(|(pods, _)| pods.matches(pod.labels()))?;
            let (pods, total) = &self.script[line];
            let count = *sharers[line].get_or_insert_with(|| self.running(pods).count() as u64);
            Some(Usage { nanocores: total.nanocores / count, bytes: total.bytes / count })
        };
        let sample = |pod: &SlimPod| {
            let (namespace, name) = key_of(pod);
            // The first container takes it all.
            let mut share = share_of(pod);
            let containers = pod
                .container_names()
                .map(|name| (name.to_owned(), share.take().unwrap_or_default()));
            Sample {
                namespace,
                name,
                node: pod.spec.node_name.clone(),
                labels: pod.labels().clone(),
                containers: containers.collect(),
            }
        };
        self.running(labels).map(sample).collect()
    }
}

fn key_of(pod: &SlimPod) -> Key {
    (pod.namespace().unwrap_or_default(), pod.name_any())
}
