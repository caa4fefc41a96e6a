//! What most tests start from: a namespace on a cluster where upswell runs.

use std::ops::Deref;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::sync::OnceCell;
use upswell_sandbox::{
    Condition, Namespace, Options, Sandbox, ScriptedPrometheus, Upswell, UpswellOptions, deployment,
};
use upswell_testkit::{eventually, holds};

use crate::{CRDS, shared_sandbox};

pub const BINARY: &str = env!("CARGO_BIN_EXE_upswell");

/// Long enough for several polls and several syncs of the HPA.
pub const A_WHILE: Duration = Duration::from_secs(5);

/// The upswell that runs on the shared sandbox.
pub async fn shared_upswell() -> &'static Upswell {
    static UPSWELL: OnceCell<Upswell> = OnceCell::const_new();
    let start = async || start_upswell(shared_sandbox().await, &[]).await.expect("upswell starts");
    UPSWELL.get_or_init(start).await
}

/// Starts upswell with more flags.
pub async fn start_upswell(sandbox: &Sandbox, args: &[&str]) -> Result<Upswell> {
    let args = args.iter().map(ToString::to_string).collect();
    Upswell::start_with(sandbox, BINARY, UpswellOptions { args, ..UpswellOptions::default() }).await
}

/// A cluster for a test that kills upswell or gives it other flags.
pub async fn own_sandbox() -> Result<Sandbox> {
    Sandbox::start(Options { crds: vec![CRDS.into()], ..Options::default() }).await
}

/// upswell as a user runs it, with this kubeconfig and no other way to a cluster.
pub fn command(kubeconfig: &Path) -> Command {
    let mut command = Command::new(BINARY);
    command.env_clear().env("KUBECONFIG", kubeconfig).kill_on_drop(true);
    command
}

/// How a command ended, and what it printed.
#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// Runs a [`command`] to its end.
pub async fn run(kubeconfig: &Path, args: &[&str], input: &str) -> Result<Ran> {
    let mut command = command(kubeconfig);
    command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn()?;
    // A command that refuses its flags ends without reading.
    let _ = child.stdin.take().context("no pipe")?.write_all(input.as_bytes()).await;
    let output = child.wait_with_output().await?;
    let (stdout, stderr) = (String::from_utf8(output.stdout)?, String::from_utf8(output.stderr)?);
    Ok(Ran { code: output.status.code().context("it was killed")?, stdout, stderr })
}

/// A fresh namespace and a scripted Prometheus.
pub struct Scene {
    namespace: Namespace,
    pub prometheus: ScriptedPrometheus,
}

impl Deref for Scene {
    type Target = Namespace;

    fn deref(&self) -> &Namespace {
        &self.namespace
    }
}

impl Scene {
    /// A scene under the shared upswell.
    pub async fn new(name: &str) -> Result<Self> {
        shared_upswell().await;
        Self::on(shared_sandbox().await, name).await
    }

    pub async fn on(sandbox: &Sandbox, name: &str) -> Result<Self> {
        let namespace = sandbox.fresh_namespace(name).await?;
        Ok(Self { namespace, prometheus: ScriptedPrometheus::start()? })
    }

    /// A trigger, named after its query, that asks for one replica for each unit.
    pub fn trigger(&self, query: &str) -> Value {
        let metadata =
            json!({"serverAddress": self.prometheus.url(), "query": query, "threshold": "1"});
        json!({"type": "prometheus", "name": query, "metadata": metadata})
    }

    /// A ScaledObject for the Deployment of the same name, driven by the query of the same name,
    /// that scales in without delay. `changes` is a merge patch on it.
    pub fn scaled_object(&self, name: &str, changes: Value) -> Value {
        let behavior = json!({"scaleDown": {"stabilizationWindowSeconds": 0}});
        let mut object = json!({
            "apiVersion": "keda.sh/v1alpha1",
            "kind": "ScaledObject",
            "metadata": {"name": name},
            "spec": {
                "scaleTargetRef": {"name": name},
                "pollingInterval": 1,
                "cooldownPeriod": 2,
                "maxReplicaCount": 20,
                "advanced": {"horizontalPodAutoscalerConfig": {"behavior": behavior}},
                "triggers": [self.trigger(name)],
            },
        });
        merge(&mut object, changes);
        object
    }

    /// A ScaledJob that polls the query of the same name every second. `changes` is a merge patch.
    pub fn scaled_job(&self, name: &str, changes: Value) -> Value {
        let pod =
            json!({"restartPolicy": "Never", "containers": [{"name": "main", "image": "worker"}]});
        let mut object = json!({
            "apiVersion": "keda.sh/v1alpha1",
            "kind": "ScaledJob",
            "metadata": {"name": name},
            "spec": {
                "jobTargetRef": {"backoffLimit": 0, "template": {"spec": pod}},
                "pollingInterval": 1,
                "triggers": [self.trigger(name)],
            },
        });
        merge(&mut object, changes);
        object
    }

    /// Applies a Deployment and its [`Self::scaled_object`].
    pub async fn deploy(&self, name: &str, replicas: u32, changes: Value) -> Result<()> {
        self.apply(&deployment(name, replicas)).await?;
        self.apply_json(&self.scaled_object(name, changes)).await
    }

    /// Sets one of a ScaledObject's annotations, or removes it.
    pub async fn annotate(&self, name: &str, key: &str, value: Option<&str>) -> Result<()> {
        self.patch("ScaledObject", name, json!({"metadata": {"annotations": {key: value}}}))
            .await
            .map(drop)
    }

    /// Waits for a Deployment's count.
    pub async fn reaches(&self, name: &str, replicas: u32) -> Result<()> {
        self.wait_for_replicas("deployment", name, replicas).await
    }

    /// Checks that a Deployment's count stays for [`A_WHILE`].
    pub async fn stays(&self, name: &str, replicas: u32) {
        holds(&format!("{name} at {replicas}"), A_WHILE, async || {
            let seen = self.replicas("deployment", name).await?;
            ensure!(seen == replicas, "{seen} replicas");
            Ok(())
        })
        .await;
    }

    /// Waits for a ScaledObject's condition to have this reason.
    pub async fn has_reason(&self, name: &str, type_: &str, reason: &str) -> Condition {
        eventually(&format!("{type_} of {name} to be {reason}"), async || {
            let condition = self.condition("ScaledObject", name, type_).await?;
            ensure!(condition.reason == reason, "{condition:?}");
            Ok(condition)
        })
        .await
    }

    /// Waits for an event, and gives its message.
    pub async fn has_event(&self, name: &str, reason: &str) -> String {
        eventually(&format!("event {reason} on {name}"), async || {
            let mut events = self.events(name).await?.into_iter();
            let event = events.find(|event| event.reason.as_deref() == Some(reason));
            event.and_then(|event| event.message).context("none yet")
        })
        .await
    }

    /// Reads an external metric as the HPA does, through the aggregation layer.
    pub async fn metric(&self, name: &str, metric: &str) -> Result<f64> {
        let request = hyper::Request::get(self.metric_path(name, metric)).body(Vec::new())?;
        let list: Value = self.client().request(request).await?;
        list["items"][0]["value"]
            .as_str()
            .and_then(upswell_scaler::quantity::parse)
            .context("no value")
    }

    pub fn metric_path(&self, name: &str, metric: &str) -> String {
        let group = "/apis/external.metrics.k8s.io/v1beta1";
        format!(
            "{group}/namespaces/{}/{metric}?labelSelector=scaledobject.keda.sh%2Fname%3D{name}",
            self.name()
        )
    }

    /// Checks that upswell writes nothing in this namespace for [`A_WHILE`], once it has settled.
    pub async fn is_quiet(&self, sandbox: &Sandbox) {
        eventually("upswell to stop writing", async || {
            let audit = sandbox.audit()?;
            tokio::time::sleep(A_WHILE).await;
            let writes = audit.writes_by(Upswell::USER, self.name())?;
            ensure!(writes.is_empty(), "{writes:?}");
            Ok(())
        })
        .await;
    }
}

/// The Lease of a KEDA operator.
pub fn keda_lease(renewed: Timestamp, seconds: u32) -> Value {
    json!({
        "apiVersion": "coordination.k8s.io/v1",
        "kind": "Lease",
        "metadata": {"name": "operator.keda.sh"},
        "spec": {
            "holderIdentity": "keda-operator",
            "leaseDurationSeconds": seconds,
            "renewTime": format!("{renewed:.6}"),
        },
    })
}

/// Applies a JSON merge patch.
pub fn merge(target: &mut Value, patch: Value) {
    match (target, patch) {
        (Value::Object(target), Value::Object(patch)) => {
            for (key, value) in patch {
                match value {
                    Value::Null => _ = target.remove(&key),
                    value => merge(target.entry(key).or_insert(Value::Null), value),
                }
            }
        }
        (target, patch) => *target = patch,
    }
}
