//! The product, run as its users run it.

use std::path::Path;
use std::process::{Command, ExitStatus};

use anyhow::Result;
use upswell_testkit::{Process, TempDir, free_port};

use crate::{Account, Chart, Sandbox};

/// The APIService for external metrics.
pub const API_SERVICE: &str = "v1beta1.external.metrics.k8s.io";

/// How [`Upswell`] is started.
#[derive(Clone, Debug, Default)]
pub struct UpswellOptions {
    /// Whose kubeconfig it gets. By default [`Upswell::USER`], with only the rights that the
    /// chart gives. For other values, see [`Chart::account`].
    pub account: Option<Account>,
    /// More arguments for `upswell run`.
    pub args: Vec<String>,
    /// More environment variables.
    pub env: Vec<(String, String)>,
    /// Leave the APIService alone, as for a second replica.
    pub skip_api_service: bool,
}

/// A running `upswell run`, which is killed when this is dropped.
#[derive(Debug)]
pub struct Upswell {
    process: Process,
    api_port: u16,
    ops_port: u16,
    skip_api_service: bool,
}

impl Upswell {
    /// Its name in the audit log, unless it is given another account.
    pub const USER: &str = "system:serviceaccount:upswell:upswell";

    /// Starts `binary`, and waits until it is ready and serves external metrics.
    pub async fn start(sandbox: &Sandbox, binary: impl AsRef<Path>) -> Result<Self> {
        Self::start_with(sandbox, binary, UpswellOptions::default()).await
    }

    /// As [`Self::start`], with options.
    pub async fn start_with(
        sandbox: &Sandbox,
        binary: impl AsRef<Path>,
        options: UpswellOptions,
    ) -> Result<Self> {
        let account = match options.account {
            Some(account) => account,
            None => Chart::default().account(sandbox).await?,
        };
        let (api_port, ops_port) = (free_port(), free_port());
        let mut command = Command::new(binary.as_ref());
        command
            .arg("run")
            .args(["--api-addr", &format!("127.0.0.1:{api_port}")])
            .args(["--ops-addr", &format!("127.0.0.1:{ops_port}")])
            .args(options.args)
            .env("KUBECONFIG", account.kubeconfig())
            // Nothing around the test may send it to another cluster or host.
            .env("AWS_EC2_METADATA_DISABLED", "true")
            .env_remove("KUBERNETES_SERVICE_HOST");
        // As in a pod, its namespace is its account's.
        let service_account = account.name().strip_prefix("system:serviceaccount:");
        if let Some((namespace, _)) = service_account.and_then(|name| name.split_once(':')) {
            command.env("POD_NAMESPACE", namespace);
        }
        for proxy in ["http_proxy", "https_proxy", "all_proxy"] {
            command.env_remove(proxy).env_remove(proxy.to_uppercase());
        }
        command.envs(options.env);

        let process = Process::spawn(&TempDir::new()?, command)?;
        let upswell =
            Self { process, api_port, ops_port, skip_api_service: options.skip_api_service };
        upswell.wait_until_serving(sandbox).await?;
        Ok(upswell)
    }

    /// The TLS port on 127.0.0.1, for external metrics and the webhook.
    pub fn api_port(&self) -> u16 {
        self.api_port
    }

    /// `http://127.0.0.1:PORT`, for `/healthz`, `/readyz` and `/metrics`.
    pub fn ops_url(&self) -> String {
        format!("http://127.0.0.1:{}", self.ops_port)
    }

    /// The page at `path` on [`Self::ops_url`]. A status other than 2xx is an error.
    pub async fn get(&self, path: &str) -> Result<String> {
        let reply = crate::http_client()?.get(self.ops_url() + path).send().await?;
        Ok(reply.error_for_status()?.text().await?)
    }

    /// Everything that it has logged, over all runs.
    pub fn log(&self) -> String {
        self.process.log()
    }

    /// Its process.
    pub fn process(&self) -> &Process {
        &self.process
    }

    /// Sends SIGKILL.
    pub fn kill(&self) {
        self.process.kill();
    }

    /// Sends SIGTERM and waits for it to end.
    pub async fn terminate(&self) -> Result<ExitStatus> {
        self.process.terminate().await
    }

    /// Kills it if it still runs, and starts it as before, on the same ports.
    pub async fn restart(&self, sandbox: &Sandbox) -> Result<()> {
        self.process.restart()?;
        self.wait_until_serving(sandbox).await
    }

    async fn wait_until_serving(&self, sandbox: &Sandbox) -> Result<()> {
        self.process.wait_until("/readyz", async || self.get("/readyz").await).await?;
        if self.skip_api_service {
            return Ok(());
        }
        let outcome = sandbox.register_api_service(API_SERVICE, self.api_port).await;
        outcome.map_err(|error| {
            anyhow::anyhow!("{error:#}\nupswell's log ends:\n{}", self.process.log_tail())
        })
    }
}
