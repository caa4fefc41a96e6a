//! Somebody at a terminal, with the real binary.

use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;
use upswell_sandbox::{Account, Chart, Sandbox};
use upswell_testkit::{Process, TempDir, free_port};

use crate::support::command;

pub struct User {
    account: Account,
    /// Where commands run, and so where backups go.
    pub folder: TempDir,
}

impl User {
    pub fn new(account: Account) -> Result<Self> {
        Ok(Self { account, folder: TempDir::new()? })
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = command(self.account.kubeconfig());
        command.args(args).current_dir(self.folder.path());
        command
    }

    /// Runs a command, checks its exit code and that it says each of `texts`, and gives its output.
    pub async fn run(&self, args: &[&str], code: i32, texts: &[&str]) -> Result<String> {
        let output = self.command(args).output().await?;
        let said = String::from_utf8([output.stdout, output.stderr].concat())?;
        ensure!(output.status.code() == Some(code), "{args:?} gave {}:\n{said}", output.status);
        for text in texts {
            ensure!(said.contains(text), "{args:?} did not say {text:?}:\n{said}");
        }
        Ok(said)
    }

    /// Starts a switch, and kills it as it begins the step that has `text`.
    pub async fn interrupt_at(&self, text: &str) -> Result<()> {
        let mut child = self.command(&["migrate", "--apply"]).stdout(Stdio::piped()).spawn()?;
        let mut lines = BufReader::new(child.stdout.take().context("no output")?).lines();
        let mut said = String::new();
        while !said.split_once("Switching:").is_some_and(|(_, steps)| steps.contains(text)) {
            let line = lines.next_line().await?;
            said += &line.with_context(|| format!("it never came to {text:?}:\n{said}"))?;
            said += "\n";
        }
        Ok(child.kill().await?)
    }
}

/// Installs upswell's chart beside KEDA. No container runs here, so a process with the
/// Deployment's flags and account stands for its pods.
pub async fn install_upswell(sandbox: &Sandbox) -> Result<(Chart, Process)> {
    let port = free_port();
    let chart = Chart::default().with(json!({
        "kedaNamespace": "keda",
        "service": {"portHttps": port},
        "extraArgs": {"keda": {
            "api-addr": format!("127.0.0.1:{port}"),
            "ops-addr": format!("127.0.0.1:{}", free_port()),
        }},
    }));
    chart.install(sandbox.admin(), &[]).await?;
    let home = sandbox.namespace(chart.name()).await?;
    let loopback = json!({"spec": {"type": "ExternalName", "externalName": "127.0.0.1"}});
    home.patch("Service", "upswell", loopback).await?;

    let mut deployment = home.get("Deployment", "upswell").await?;
    let args = deployment["spec"]["template"]["spec"]["containers"][0]["args"].take();
    let account = User::new(sandbox.service_account("upswell", "upswell").await?)?;
    let mut command = account.command(&[]).into_std();
    command.args(serde_json::from_value::<Vec<String>>(args)?).env("POD_NAMESPACE", "upswell");
    let process = Process::spawn(&account.folder, command)?;
    process.wait_for_log("not acting while a KEDA operator").await?;
    home.wait_for_ready_pods("", 2).await?;
    Ok((chart, process))
}
