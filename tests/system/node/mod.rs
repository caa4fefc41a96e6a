//! A cluster of one real node: containerd, a kubelet and kube-proxy.
//!
//! It needs root, and Debian's `buildah`, `busybox-static`, `binutils`, `ca-certificates`,
//! `containerd`, `containernetworking-plugins`, `iproute2`, `iptables` and `runc`.

mod images;
mod isolation;

use std::net::Ipv4Addr;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::Pod;
use serde_json::json;
use upswell_sandbox::{KUBERNETES_SERVER, Options, Sandbox};
use upswell_testkit::{Ca, Process, TempDir};

pub use images::{IDLE, UPSWELL};
pub use isolation::Isolation;

/// The node's address, at which pods reach the API server and the test.
pub const ADDRESS: Ipv4Addr = Ipv4Addr::new(10, 244, 0, 1);
const PODS: &str = "10.244.0.0/24";
const SERVICES: &str = "10.96.0.0/16";
const KUBERNETES_SERVICE: &str = "10.96.0.1";
const NAME: &str = "node";
const SOCKET: &str = "/run/containerd/containerd.sock";
const CONTAINERS: &str = "/run/containerd/runc/k8s.io";

/// A running cluster. Its logs are printed if a test ends without [`Self::stop`].
pub struct RealNode {
    pub sandbox: Sandbox,
    kubelet: Process,
    others: [Process; 2],
    has_passed: bool,
}

impl RealNode {
    /// Starts everything, loads the images, and waits until the node is Ready.
    pub async fn start(_: &Isolation) -> Result<Self> {
        let dir = TempDir::new()?;
        let containerd = start_containerd(&dir)?;
        let archives = images::build(&dir)?;
        containerd.wait_for_log("containerd successfully booted").await?;
        for archive in archives {
            let import = ["--address", SOCKET, "--namespace=k8s.io", "images", "import"];
            run(Command::new("ctr").args(import).arg(archive))?;
        }

        let sandbox = Sandbox::start(control_plane_options(&dir)?).await?;
        let kubelet = start_kubelet(&dir, &sandbox)?;
        let others = [containerd, start_proxy(&dir, &sandbox)?];
        let node = Self { sandbox, kubelet, others, has_passed: false };
        let default = node.sandbox.namespace("default").await?;
        default.wait_for_condition("node", NAME, "Ready", "True").await?;
        Ok(node)
    }

    /// Sends SIGKILL to a pod's container.
    pub fn kill(&self, pod: &Pod) -> Result<()> {
        let status = || pod.status.as_ref()?.container_statuses.as_ref()?.first();
        let id = status().and_then(|status| status.container_id.as_ref());
        let id = id.and_then(|id| id.strip_prefix("containerd://")).context("no container")?;
        run(runc().args(["kill", id, "KILL"])).map(drop)
    }

    /// Stops the cluster quietly.
    pub fn stop(mut self) {
        self.has_passed = true;
    }

    fn print_logs(&self) {
        for process in self.others.iter().chain([&self.kubelet]) {
            println!("{}\n", process.log_tail());
        }
        for file in walkdir::WalkDir::new("/var/log/pods").into_iter().flatten() {
            if let Ok(log) = std::fs::read_to_string(file.path()) {
                println!("{}:\n{log}", file.path().display());
            }
        }
    }
}

impl Drop for RealNode {
    /// The namespaces' end would stop the containers, but leave their empty cgroups behind.
    fn drop(&mut self) {
        if !self.has_passed {
            self.print_logs();
        }
        self.kubelet.kill();
        // Not `runc list`, which fails if any container is removed while it runs.
        for container in std::fs::read_dir(CONTAINERS).into_iter().flatten().flatten() {
            let _ = run(runc().args(["delete", "--force"]).arg(container.file_name()));
        }
    }
}

/// Runs a program to its end, and gives what it printed.
fn run(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

fn runc() -> Command {
    let mut command = Command::new("runc");
    command.args(["--root", CONTAINERS]);
    command
}

/// Makes the API server reachable from pods, and gives Services their endpoints.
fn control_plane_options(dir: &TempDir) -> Result<Options> {
    let ca = Ca::new("in-cluster")?;
    let identity = ca.server_for(&[KUBERNETES_SERVICE])?;
    let write = |name, pem: &str| dir.write(name, pem).map(|path| path.display().to_string());
    let (cert, key) = (write("tls.crt", &identity.cert)?, write("tls.key", &identity.key)?);
    Ok(Options {
        nodes: 0,
        api_server_args: vec![
            "--bind-address=0.0.0.0".into(),
            format!("--advertise-address={ADDRESS}"),
            "--endpoint-reconciler-type=lease".into(),
            format!("--service-cluster-ip-range={SERVICES}"),
            format!("--tls-sni-cert-key={cert},{key}:{ADDRESS}"),
            "--enable-admission-plugins=OwnerReferencesPermissionEnforcement".into(),
        ],
        controller_manager_args: vec![
            "--controllers=endpointslice-controller,root-ca-certificate-publisher-controller"
                .into(),
            format!("--root-ca-file={}", write("ca.crt", &ca.pem())?),
        ],
        ..Options::default()
    })
}

fn start_containerd(dir: &TempDir) -> Result<Process> {
    let network = json!({"cniVersion": "0.4.0", "name": "pods", "plugins": [{
        "type": "bridge",
        "bridge": "cni0",
        "isDefaultGateway": true,
        "ipam": {"type": "host-local", "subnet": PODS},
    }]});
    dir.write("pods.conflist", network.to_string())?;
    let config = format!(
        r#"version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[grpc]
address = "{SOCKET}"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{IDLE}"
# Containers then stay under the test's own cgroup.
disable_cgroup = true
disable_apparmor = true
disable_hugetlb_controller = true
restrict_oom_score_adj = true
cni = {{ bin_dir = "/usr/lib/cni", conf_dir = "{}" }}
"#,
        dir.path().display()
    );
    let mut command = Command::new("containerd");
    command.arg("--config").arg(dir.write("containerd.toml", config)?);
    Process::spawn(dir, command)
}

fn start_kubelet(dir: &TempDir, sandbox: &Sandbox) -> Result<Process> {
    let config = json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": format!("unix://{SOCKET}"),
        "volumePluginDir": "/var/lib/kubelet/volume-plugins",
        "enableServer": false,
        "cgroupsPerQOS": false,
        "enforceNodeAllocatable": [],
        "failSwapOn": false,
        "featureGates": {"KubeletInUserNamespace": true},
        "resolvConf": "",
        "evictionHard": {"memory.available": "1Mi", "nodefs.available": "1Mi"},
        "imageGCHighThresholdPercent": 100,
    });
    let mut command = component("kubelet", sandbox)?;
    command.arg("--config").arg(dir.write("kubelet.yaml", config.to_string())?);
    command.arg(format!("--node-ip={ADDRESS}"));
    Process::spawn(dir, command)
}

fn start_proxy(dir: &TempDir, sandbox: &Sandbox) -> Result<Process> {
    let mut command = component("kube-proxy", sandbox)?;
    command.args([
        "--proxy-mode=iptables",
        &format!("--cluster-cidr={PODS}"),
        // Zero leaves the kernel's setting alone.
        "--conntrack-max-per-core=0",
        "--conntrack-tcp-timeout-established=0",
        "--conntrack-tcp-timeout-close-wait=0",
    ]);
    Process::spawn(dir, command)
}

fn component(program: &str, sandbox: &Sandbox) -> Result<Command> {
    let mut command = KUBERNETES_SERVER.program(program)?.command();
    command.args(["--hostname-override", NAME, "--kubeconfig"]).arg(sandbox.kubeconfig());
    Ok(command)
}
