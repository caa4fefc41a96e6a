//! KEDA's operator and metrics adapter, as plain processes.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use upswell_sandbox::{API_SERVICE, Account, Sandbox};
use upswell_testkit::{Process, TempDir, free_port};

/// The operator's file name, as KEDA's own build gives it.
pub const OPERATOR: &str = "keda";
/// The metrics adapter's file name.
pub const ADAPTER: &str = "keda-adapter";

/// A running KEDA, tuned for many objects.
pub struct Keda {
    pub operator: Process,
    pub adapter: Process,
}

impl Keda {
    /// Starts the binaries in `folder`, and waits until external metrics are served.
    pub async fn start(sandbox: &Sandbox, folder: &Path, account: &Account) -> Result<Self> {
        // The two know each other by one certificate, which serves for both ends.
        let dir = TempDir::new()?;
        let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?;
        dir.write("ca.crt", identity.cert.pem())?;
        dir.write("tls.crt", identity.cert.pem())?;
        dir.write("tls.key", identity.signing_key.serialize_pem())?;

        let command = |binary| {
            let mut command = Command::new(folder.join(binary));
            command
                .current_dir(dir.path())
                .arg("--cert-dir=.")
                // Nothing around the benchmark may tune it, or send it to another host.
                .env_clear()
                .env("AWS_EC2_METADATA_DISABLED", "true")
                .env("KUBECONFIG", account.kubeconfig())
                .env("KEDA_CLUSTER_OBJECT_NAMESPACE", "default")
                .env("WATCH_NAMESPACE", "");
            command
        };
        let (grpc_port, api_port) = (free_port(), free_port());

        let mut operator = command(OPERATOR);
        operator
            .args(["--kube-api-qps=1000", "--kube-api-burst=2000", "--zap-log-level=info"])
            .env("KEDA_SCALEDOBJECT_CTRL_MAX_RECONCILES", "20")
            .arg(format!("--metrics-service-bind-address=127.0.0.1:{grpc_port}"))
            .arg(format!("--metrics-bind-address=127.0.0.1:{}", free_port()))
            .arg(format!("--health-probe-bind-address=127.0.0.1:{}", free_port()));
        let operator = Process::spawn(&dir, operator)?;
        operator.wait_for_port(grpc_port).await?;

        let mut adapter = command(ADAPTER);
        adapter
            .args(["--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key"])
            .args(["--bind-address=127.0.0.1", "--zap-log-level=error"])
            .arg(format!("--secure-port={api_port}"))
            .arg(format!("--port={}", free_port()))
            .arg(format!("--metrics-service-address=127.0.0.1:{grpc_port}"));
        for purpose in ["authentication", "authorization", "lister"] {
            adapter.arg(format!("--{purpose}-kubeconfig")).arg(account.kubeconfig());
        }
        let adapter = Process::spawn(&dir, adapter)?;
        adapter.wait_for_port(api_port).await?;
        sandbox.register_api_service(API_SERVICE, api_port).await?;
        Ok(Self { operator, adapter })
    }
}
