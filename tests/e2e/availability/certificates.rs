use std::time::Duration;

use anyhow::{Result, ensure};
use k8s_openapi::ByteString;
use serde_json::{Value, json};
use upswell_sandbox::{API_SERVICE, Namespace};
use upswell_testkit::{Ca, DEADLINE, eventually, eventually_eq, holds, wait_for};

use super::{Installation, leads};
use crate::shared_sandbox;
use crate::support::own_sandbox;

const METRIC: &str = "s0-prometheus";
const SECRET: &str = "upswell-certificates";
const WEBHOOKS: &str = "ValidatingWebhookConfiguration";

/// Two webhooks that match no request: the first is ours, the second another Service's.
async fn apply_webhooks(namespace: &Namespace) -> Result<()> {
    let webhooks = ["upswell", "other"].map(|service| {
        json!({
            "name": format!("{service}.upswell.sh"),
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": {"service": {"namespace": namespace.name(), "name": service}},
        })
    });
    let configuration = json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": WEBHOOKS,
        "metadata": {"name": namespace.name()},
        "webhooks": webhooks,
    });
    namespace.apply_json(&configuration).await
}

async fn webhook_bundles(namespace: &Namespace) -> Result<[Value; 2]> {
    let configuration = namespace.get(WEBHOOKS, namespace.name()).await?;
    Ok([0, 1].map(|index| configuration["webhooks"][index]["clientConfig"]["caBundle"].clone()))
}

#[tokio::test]
async fn queries_through_a_follower_never_fail_during_a_rotation() -> Result<()> {
    let sandbox = own_sandbox().await?;
    let installation = Installation::new(&sandbox, "rotation").await?;
    let namespace = &installation.namespace;
    namespace.prometheus.set("web", 7.0);
    namespace.deploy("web", 7, json!({})).await?;
    apply_webhooks(namespace).await?;
    let webhooks = format!("--webhook-configuration={}", namespace.name());
    let args = ["--cert-lifetime=90", "--api-service", API_SERVICE, &webhooks];
    let [leader, follower] = installation.start_pair(&args).await?;
    let first = namespace.get("Secret", SECRET).await?["data"].take();

    let (name, port) = (namespace.name(), follower.api_port());
    namespace
        .apply(&format!(
            "
apiVersion: v1
kind: Service
metadata: {{name: upswell}}
spec: {{type: ExternalName, externalName: 127.0.0.1}}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {{name: {API_SERVICE}}}
spec:
  group: external.metrics.k8s.io
  version: v1beta1
  groupPriorityMinimum: 100
  versionPriority: 100
  insecureSkipTLSVerify: true
  service: {{namespace: {name}, name: upswell, port: {port}}}
"
        ))
        .await?;
    let query = async || namespace.metric("web", METRIC).await;
    let published =
        async || Ok(namespace.get("APIService", API_SERVICE).await?["spec"]["caBundle"].take());
    eventually_eq("the caBundle", first["ca.crt"].clone(), &published).await;
    eventually_eq("the metric", 7.0, &query).await;

    let mut queries = 0;
    let current = wait_for("a whole rotation", DEADLINE, async || {
        for _ in 0..5 {
            assert_eq!(query().await.unwrap(), 7.0);
            queries += 1;
        }
        let data = namespace.get("Secret", SECRET).await?["data"].take();
        ensure!(data["ca.crt"] != first["ca.crt"], "the first CA");
        ensure!(published().await? == data["ca.crt"], "a bundle of two CAs");
        Ok(data)
    })
    .await?;
    println!("{queries} queries in a rotation, and none failed");
    assert_ne!(current["tls.key"], first["tls.key"]);
    assert_eq!(query().await?, 7.0);
    let bundles = [current["ca.crt"].clone(), Value::Null];
    eventually_eq("the webhooks' bundles", bundles, async || webhook_bundles(namespace).await)
        .await;

    let path = namespace.metric_path("web", METRIC);
    let refusal = sandbox.user("stranger")?.kubectl(&["get", "--raw", &path]).await.unwrap_err();
    assert!(refusal.to_string().contains("Forbidden"), "{refusal}");

    leader.kill();
    eventually_eq("the metric", 7.0, async || {
        let value = query().await?;
        assert!(leads(&follower), "a follower answered by itself");
        Ok(value)
    })
    .await;
    Ok(())
}

#[tokio::test]
async fn replicas_that_start_together_agree_and_then_write_nothing() -> Result<()> {
    let sandbox = shared_sandbox().await;
    let installation = Installation::new(sandbox, "agree").await?;
    let namespace = &installation.namespace;
    apply_webhooks(namespace).await?;
    let audit = sandbox.audit()?;
    // This APIService exists, and points at another Service.
    let foreign = "--api-service=v1beta1.metrics.k8s.io";
    let _pair =
        installation.start_pair(&[foreign, "--webhook-configuration", namespace.name()]).await?;

    let secret = namespace.get("Secret", SECRET).await?;
    let bundles = [secret["data"]["ca.crt"].clone(), Value::Null];
    let seen = async || webhook_bundles(namespace).await;
    eventually_eq("the webhooks' bundles", bundles.clone(), &seen).await;

    // As when a deployment tool applies its own copy again. Mending it takes another check.
    namespace.delete(WEBHOOKS, namespace.name()).await?;
    apply_webhooks(namespace).await?;
    eventually_eq("the webhooks' bundles", bundles, &seen).await;

    let writes = async || {
        let writes = audit.writes()?.into_iter().filter(|write| {
            write.user == installation.account.name()
                && write.code < 300
                && write.resource != "leases"
        });
        Ok(writes.map(|write| write.resource).collect::<Vec<_>>())
    };
    let webhooks = "validatingwebhookconfigurations";
    eventually_eq("the writes", ["secrets", webhooks, webhooks], writes).await;
    Ok(())
}

#[tokio::test]
async fn a_given_secret_is_served_and_reloaded_but_never_written() -> Result<()> {
    let installation = Installation::new(shared_sandbox().await, "given").await?;
    let namespace = &installation.namespace;
    let give = async |data: Value| {
        let metadata = json!({"name": "given"});
        let secret =
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data});
        namespace.apply_json(&secret).await
    };
    let encode = |text: &str| json!(ByteString(text.into()));

    let unrelated = json!({"password": encode("keep me")});
    give(unrelated.clone()).await?;
    let error = installation.start(&["--cert-secret=given"]).await.err().unwrap();
    assert!(format!("{error:#}").contains("lacks tls.crt"), "{error:#}");
    assert_eq!(namespace.get("Secret", "given").await?["data"], unrelated);

    let mut replica = None;
    for authority in ["first", "second"] {
        let ca = Ca::new(authority)?;
        let server = ca.server()?;
        let data = json!({"tls.crt": encode(&server.cert), "tls.key": encode(&server.key)});
        give(data.clone()).await?;
        if replica.is_none() {
            replica = Some(installation.start(&["--cert-secret=given"]).await?);
        }
        let url = format!("https://127.0.0.1:{}/healthz", replica.as_ref().unwrap().api_port());
        let roots = [reqwest::Certificate::from_pem(ca.pem().as_bytes())?];
        let client = reqwest::Client::builder().no_proxy().tls_certs_only(roots).build()?;
        let handshake =
            async || Ok(client.get(&url).timeout(Duration::from_secs(10)).send().await?);
        eventually(&format!("the {authority} certificate"), handshake).await;
        assert_eq!(namespace.get("Secret", "given").await?["data"], data);
    }

    namespace.delete("Secret", "given").await?;
    holds("the name staying free", Duration::from_secs(7), async || {
        ensure!(namespace.find("Secret", "given").await?.is_none());
        Ok(())
    })
    .await;
    Ok(())
}
