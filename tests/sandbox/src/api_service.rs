//! Sending an API group to a local port, through the aggregation layer.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use kube::api::{GetParams, Patch, PatchParams};
use serde_json::json;
use upswell_testkit::{DEADLINE, wait_for};

use crate::Condition;
use crate::objects::Objects;

/// The name that the API server expects in an aggregated server's certificate.
pub(crate) const HOST: &str = "loopback.kube-system.svc";
/// An edit during a check makes the write of its result conflict, so edits come no faster.
const CHECK_TIME: Duration = Duration::from_secs(10);

pub(crate) async fn register(
    objects: &Objects,
    name: &str,
    port: u16,
    ca: Option<&str>,
) -> Result<()> {
    let (version, group) = split(name)?;
    let service = json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": { "name": "loopback" },
        "spec": { "type": "ExternalName", "externalName": "127.0.0.1" },
    });
    let mut api_service = json!({
        "apiVersion": "apiregistration.k8s.io/v1",
        "kind": "APIService",
        "metadata": { "name": name },
        "spec": {
            "group": group,
            "version": version,
            "groupPriorityMinimum": 100,
            "versionPriority": 100,
            "service": { "namespace": "kube-system", "name": "loopback", "port": port },
        },
    });
    match ca {
        Some(pem) => api_service["spec"]["caBundle"] = json!(BASE64_STANDARD.encode(pem)),
        None => api_service["spec"]["insecureSkipTLSVerify"] = json!(true),
    }
    objects.apply("kube-system", &service).await?;
    objects.apply("", &api_service).await?;
    wait_until_available(objects, name).await
}

async fn wait_until_available(objects: &Objects, name: &str) -> Result<()> {
    let (version, group) = split(name)?;
    let api_version = format!("{group}/{version}");
    let api_services = objects.requests("", "APIService").await?;
    let is_available = async || {
        let request = api_services.get(name, &GetParams::default())?;
        let available = Condition::of(&objects.client.request(request).await?, "Available")?;
        ensure!(available.is_true(), "{available:?}");
        Ok(())
    };
    wait_for(&format!("{name} to be available"), DEADLINE, async || {
        // Any edit makes the API server look again at once, and not in a minute.
        let edit = json!({ "metadata": { "annotations": { "checked": Timestamp::now() } } });
        let request = api_services.patch(name, &PatchParams::default(), &Patch::Merge(edit))?;
        objects.client.request_text(request).await?;
        wait_for("the API server's check", CHECK_TIME, is_available).await?;

        objects.client.list_api_group_resources(&api_version).await?;
        let current = objects.current_versions().await?;
        ensure!(current.iter().any(|(known, _)| *known == api_version), "its discovery is stale");
        Ok(())
    })
    .await
}

fn split(name: &str) -> Result<(&str, &str)> {
    name.split_once('.')
        .with_context(|| format!("the APIService name {name:?} is not VERSION.GROUP"))
}
