//! Simulated nodes. One watch of the pods fills the [`Simulation`], which the
//! kubelet acts on and the metrics API answers from.

mod kubelet;
mod metrics_api;
mod pod;
mod selector;
mod simulation;

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::Result;
use k8s_openapi::api::core::v1::Node;
use kube::Api;
use kube::api::PostParams;
use serde_json::json;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use upswell_testkit::background;

pub(crate) use kubelet::set_pod_state;
pub use pod::PodState;
pub(crate) use simulation::Simulation;
pub use simulation::Usage;

use crate::control_plane::ControlPlane;
use crate::objects::Objects;
use crate::{Options, api_service};

/// The nodes' background tasks, which end when this is dropped.
pub(crate) struct Nodes {
    simulation: Arc<Simulation>,
    _tasks: JoinSet<()>,
}

/// One node's identity.
struct Machine {
    name: String,
    ip: Ipv4Addr,
    labels: BTreeMap<String, String>,
}

impl Nodes {
    pub(crate) async fn start(
        plane: &ControlPlane,
        objects: &Objects,
        options: &Options,
    ) -> Result<Self> {
        let machines: Vec<_> = (1..=options.nodes).map(Machine::new).collect();
        let nodes = Api::all(objects.client.clone());
        for machine in &machines {
            nodes.create(&PostParams::default(), &machine.node()?).await?;
        }

        let (wake, woken) = mpsc::unbounded_channel();
        let simulation = Arc::new(Simulation::new(machines, wake));
        let mut tasks = JoinSet::new();
        let port = {
            let _runtime = background().enter();
            let client = plane.nodes_account.client();
            // With no simulated node, any pod that runs is a real kubelet's.
            if options.nodes > 0 {
                tasks.spawn(kubelet::watch(client.clone(), simulation.clone()));
                tasks.spawn(kubelet::work(client, simulation.clone(), woken));
            }
            metrics_api::spawn(&mut tasks, plane, simulation.clone())?
        };
        if !options.route_to_endpoints {
            api_service::register(objects, metrics_api::NAME, port, Some(&plane.ca.pem())).await?;
        }
        Ok(Self { simulation, _tasks: tasks })
    }

    pub(crate) fn simulation(&self) -> Arc<Simulation> {
        self.simulation.clone()
    }
}

impl Machine {
    fn new(number: u8) -> Self {
        let name = format!("node-{number}");
        let labels = [("kubernetes.io/hostname", name.as_str()), ("kubernetes.io/os", "linux")];
        let labels = labels.map(|(key, value)| (key.to_owned(), value.to_owned())).into();
        Self { name, ip: Ipv4Addr::new(127, 254, 0, number), labels }
    }

    fn node(&self) -> Result<Node> {
        let now = pod::now();
        let room =
            json!({ "cpu": "1000", "memory": "4Ti", "ephemeral-storage": "4Ti", "pods": "10000" });
        Ok(serde_json::from_value(json!({
            "metadata": { "name": self.name, "labels": self.labels },
            "status": {
                "capacity": room,
                "allocatable": room,
                "addresses": [{ "type": "InternalIP", "address": self.ip }],
                "conditions": [{
                    "type": "Ready",
                    "status": "True",
                    "reason": "Simulated",
                    "lastHeartbeatTime": now,
                    "lastTransitionTime": now,
                }],
            },
        }))?)
    }
}
