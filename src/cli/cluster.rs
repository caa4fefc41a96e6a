//! The flags that choose a cluster and a namespace, as kubectl's do.

use anyhow::{Context, Result, ensure};
use kube::config::KubeConfigOptions;
use kube::{Client, Config};
use upswell_scaler::text::{is_dns_label, printable};

#[derive(clap::Args)]
pub struct ClusterArgs {
    /// The namespace [default: that of the context]
    #[arg(long, short, value_parser = namespace)]
    pub namespace: Option<String>,

    /// The kubeconfig context to use
    #[arg(long)]
    pub context: Option<String>,
}

pub fn namespace(text: &str) -> Result<String> {
    ensure!(is_dns_label(text), "\"{}\" cannot name a namespace", printable(text, 63));
    Ok(text.into())
}

impl ClusterArgs {
    /// A client whose default namespace is the chosen one. It tries each request once.
    pub async fn connect(&self) -> Result<Client> {
        let mut config = config(self.context.clone()).await.context("cannot use the kubeconfig")?;
        config.default_namespace = self.namespace.clone().unwrap_or(config.default_namespace);
        config.default_retry = false;
        Ok(config.try_into()?)
    }
}

/// The named context, or else the current one or the pod's own account.
pub async fn config(context: Option<String>) -> Result<Config> {
    Ok(match context {
        Some(_) => {
            Config::from_kubeconfig(&KubeConfigOptions { context, ..Default::default() }).await?
        }
        None => Config::infer().await?,
    })
}
