//! What needs no cluster.

use std::collections::HashSet;

use anyhow::{Context, Result};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::ResourceExt;
use serde_json::json;
use upswell_sandbox::Chart;

use super::{arguments, of_kind, pod_spec, unusual_values};
use crate::CRDS;

fn variants() -> [Chart; 3] {
    let cert_manager = json!({"certificates": {"certManager": {"enabled": true}}});
    [json!({}), unusual_values(), cert_manager].map(|values| Chart::default().with(values))
}

#[tokio::test]
async fn it_passes_lint_and_renders_the_same_every_time() -> Result<()> {
    for chart in variants() {
        chart.lint().await?;
        let first = chart.template().await?;
        for _ in 0..2 {
            assert!(chart.template().await? == first, "{chart:?}");
        }
    }
    Ok(())
}

#[tokio::test]
async fn it_renders_no_object_twice() -> Result<()> {
    for chart in variants() {
        let mut seen = HashSet::new();
        for object in chart.objects().await? {
            let (kind, metadata) = (&object["kind"], &object["metadata"]);
            let identity = format!("{kind} {} {}", metadata["namespace"], metadata["name"]);
            assert!(seen.insert(identity.clone()), "{identity}");
        }
    }
    Ok(())
}

#[tokio::test]
async fn it_runs_this_version() -> Result<()> {
    let objects = Chart::default().objects().await?;
    let image = &pod_spec(&objects)?["containers"][0]["image"];
    assert_eq!(image, concat!("upswell:", env!("CARGO_PKG_VERSION")));
    Ok(())
}

#[tokio::test]
async fn its_crds_are_those_in_crds() -> Result<()> {
    let objects = Chart::default().objects().await?;
    let rendered: Vec<_> = of_kind(&objects, "CustomResourceDefinition").collect();
    assert_eq!(rendered.len(), std::fs::read_dir(CRDS)?.count());
    for crd in rendered {
        let crd: CustomResourceDefinition = serde_json::from_value(crd.clone())?;
        let name = crd.name_any();
        let file: CustomResourceDefinition =
            serde_saphyr::from_str(&std::fs::read_to_string(format!("{CRDS}/{name}.yaml"))?)?;
        assert!(crd.spec == file.spec, "{name} differs");
    }
    Ok(())
}

#[tokio::test]
async fn a_bad_value_is_refused_by_name() {
    for (values, complaint) in [
        (json!({"watchNamespaces": "shop"}), "watchNamespaces"),
        (json!({"watchNamespace": "Shop;"}), "/watchNamespace"),
        (json!({"image": {"keda": {"tag": "2.20.2"}}}), "keda"),
        (json!({"image": {"digest": "latest"}}), "/image/digest"),
        (json!({"operator": {"replicaCount": "two"}}), "/operator/replicaCount"),
        (json!({"webhooks": {"failurePolicy": "Open"}}), "/webhooks/failurePolicy"),
        (json!({"http": {"timeout": 300_001}}), "/http/timeout"),
        (json!({"features": {"propagate": "false"}}), "/features/propagate"),
        (json!({"service": {"portHttpsTarget": 443}}), "/service/portHttpsTarget"),
        (json!({"podAnnotations": {"keda": {"scrape": true}}}), "/podAnnotations/keda/scrape"),
        (json!({"podSettings": {"evictionAnnotations": ["a'b"]}}), "/evictionAnnotations/0"),
        (json!({"rbac": {"scaledRefKinds": [{"kind": "Rollout"}]}}), "apiGroup"),
        (
            json!({"podDisruptionBudget": {"operator": {"minAvailable": 1, "maxUnavailable": 1}}}),
            "/podDisruptionBudget/operator",
        ),
        (
            json!({"certificates": {"certManager": {"enabled": true, "issuer": {"generate": false}}}}),
            "certManager.issuer.name",
        ),
    ] {
        let error = Chart::default().with(values).template().await.unwrap_err().to_string();
        assert!(error.contains(complaint), "{complaint}: {error}");
    }
}

#[tokio::test]
async fn values_become_flags() -> Result<()> {
    let arguments = arguments(&Chart::default().with(unusual_values()).objects().await?)?;
    let values_of = |flag: &str| -> Vec<_> {
        arguments.iter().filter_map(|given| given.strip_prefix(flag)?.strip_prefix('=')).collect()
    };
    assert_eq!(values_of("--watch-namespace"), ["default", "kube-public"]);
    assert_eq!(values_of("--keda-namespace"), ["keda"]);
    assert_eq!(values_of("--cert-lifetime"), ["86400000"]);
    assert_eq!(values_of("--restrict-secret-access"), ["true"]);
    assert_eq!(values_of("--token-audience"), ["default/reader=metrics", "default/reader=vault"]);
    assert_eq!(values_of("--log-level"), ["debug"]);
    assert_eq!(values_of("--cert-dir"), ["/certificates"]);
    assert!(values_of("--cert-secret").is_empty());
    Ok(())
}

#[tokio::test]
async fn cert_manager_writes_the_secret_that_the_pods_mount() -> Result<()> {
    let [.., chart] = variants();
    let objects = chart.objects().await?;
    let serving = of_kind(&objects, "Certificate").find(|found| found["spec"]["isCA"].is_null());
    let serving = &serving.context("no serving certificate")?["spec"];
    assert_eq!(serving["dnsNames"], json!(["upswell.upswell.svc"]));
    assert_eq!(serving["secretName"], pod_spec(&objects)?["volumes"][0]["secret"]["secretName"]);
    let issuer = &serving["issuerRef"]["name"];
    assert!(of_kind(&objects, "Issuer").any(|found| found["metadata"]["name"] == *issuer));
    Ok(())
}
