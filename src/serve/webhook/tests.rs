//! What needs no cluster. Here the API server answers every call with an error.

use clap::{Args, Command, FromArgMatches};
use upswell_scaler::{ResourceMetric, ResourceTarget};
use upswell_testkit::HttpServer;

use super::*;
use crate::plan::Severity;

fn object(changes: Value) -> Value {
    let metadata = json!({"serverAddress": "http://127.0.0.1", "query": "q", "threshold": "1"});
    let mut object = json!({
        "apiVersion": "keda.sh/v1alpha1",
        "kind": "ScaledObject",
        "metadata": {"name": "web", "namespace": "shop"},
        "spec": {
            "scaleTargetRef": {"name": "web"},
            "triggers": [{"type": "prometheus", "metadata": metadata}],
        },
    });
    for (part, fields) in changes.as_object().unwrap() {
        object[part].as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    }
    object
}

async fn answer(flags: &[&str], body: Vec<u8>) -> Result<Value, ApiError> {
    let api_server = HttpServer::start(Router::new().fallback(async || StatusCode::FORBIDDEN));
    let api_server = api_server.unwrap();
    let config = kube::Config::new(api_server.url().parse().unwrap());
    let command = Settings::augment_args(Command::new("run").no_binary_name(true));
    let settings = Settings::from_arg_matches(&command.get_matches_from(flags)).unwrap();
    let catalog = Arc::new(crate::scalers::built_in());
    let webhook =
        Webhook::new(Client::try_from(config).unwrap(), catalog, settings, Arc::default());
    Ok(webhook.answer(Kind::ScaledObject, body.into()).await?.0["response"].take())
}

fn review(old: &Value, new: &Value) -> Vec<u8> {
    let request = json!({"uid": "1", "namespace": "shop", "object": new, "oldObject": old});
    json!({"request": request}).to_string().into()
}

#[tokio::test]
async fn only_a_new_fault_is_refused() {
    let bad = json!({"minReplicaCount": 200});
    let (good, faulty) = (object(json!({})), object(json!({"spec": bad})));
    let with = |metadata| object(json!({"spec": bad, "metadata": metadata}));
    let unreadable = |metadata| object(json!({"spec": {"triggers": 1}, "metadata": metadata}));
    let held = json!({"finalizers": ["finalizer.keda.sh"]});
    let paused = json!({"annotations": {"autoscaling.keda.sh/paused": "true"}});
    let dated = json!({"managedFields": [{"time": "9999-12-31T23:59:59Z"}]});
    let good_and_dated = object(json!({"metadata": dated}));
    for (case, old, new, allowed) in [
        ("a far-future time", &Value::Null, good_and_dated.clone(), true),
        ("a bad edit beside that time", &good_and_dated, with(dated), false),
        ("creation", &Value::Null, faulty.clone(), false),
        ("a bad edit", &good, faulty.clone(), false),
        ("an unreadable edit", &good, unreadable(json!({})), false),
        (
            "a second fault",
            &faulty,
            object(json!({"spec": {"minReplicaCount": 200, "cooldownPeriod": -1}})),
            false,
        ),
        ("a pause", &faulty, with(paused.clone()), true),
        ("a pause of the unreadable", &unreadable(json!({})), unreadable(paused), true),
        ("a label", &faulty, with(json!({"labels": {"a": "b"}})), true),
        ("a new finalizer", &faulty, with(held.clone()), true),
        ("a finalizer's removal", &with(held), faulty.clone(), true),
        (
            "a deletion under way",
            &good,
            with(json!({"deletionTimestamp": "2026-01-01T00:00:00Z"})),
            true,
        ),
        ("a deletion", &faulty, Value::Null, true),
    ] {
        let response = answer(&[], review(old, &new)).await.unwrap();
        assert_eq!(
            (&response["allowed"], &response["uid"]),
            (&json!(allowed), &json!("1")),
            "{case}"
        );
    }
}

#[tokio::test]
async fn a_cluster_that_cannot_be_read_gives_warnings_only() {
    let response = answer(&[], review(&Value::Null, &object(json!({})))).await.unwrap();
    assert_eq!(response["allowed"], true);
    assert!(response["warnings"][0].as_str().unwrap().contains("could not read"), "{response}");
}

#[tokio::test]
async fn an_unwatched_namespace_is_not_judged() {
    let faulty = review(&Value::Null, &object(json!({"spec": {"triggers": []}})));
    for (flag, allowed) in [("--watch-namespace=other", true), ("--watch-namespace=shop", false)] {
        assert_eq!(answer(&[flag], faulty.clone()).await.unwrap()["allowed"], allowed);
    }
}

#[tokio::test]
async fn a_body_that_is_no_review_or_too_large_is_an_error() {
    let mut padded = review(&Value::Null, &Value::Null);
    padded.resize(MAX_BODY_BYTES, b' ');
    assert!(answer(&[], padded.clone()).await.is_ok());
    padded.push(b' ');
    for body in [padded, b"{}".to_vec(), b"[".repeat(10_000)] {
        assert!(answer(&[], body).await.is_err());
    }
}

#[tokio::test]
async fn an_object_beyond_the_limits_is_refused_without_a_look_at_every_part() {
    let unknown = json!({"type": "abacus", "metadata": {}});
    let keys: serde_json::Map<_, _> = (0..257).map(|n| (format!("key{n}"), json!(""))).collect();
    for (triggers, end) in [
        // The list and 128 of its triggers are faulty, and 20 faults are shown.
        (vec![unknown; 20_000], "and 109 more"),
        (vec![json!({"type": "prometheus", "metadata": keys})], "has over 256 parameters"),
    ] {
        let large = object(json!({"spec": {"triggers": triggers}}));
        let response = answer(&[], review(&Value::Null, &large)).await.unwrap();
        assert!(response["status"]["message"].as_str().unwrap().ends_with(end), "{response}");
    }
}

#[test]
fn a_request_may_come_from_a_limit_or_a_limit_range() {
    let app = |resources| json!({"containers": [{"name": "app", "resources": resources}]});
    let range = |type_| json!([{"spec": {"limits": [{"type": type_, "default": {"cpu": "1"}}]}}]);
    let mut with_sidecar = app(json!({"requests": {"cpu": "1"}}));
    with_sidecar["initContainers"] = json!([{"name": "proxy", "restartPolicy": "Always"}]);
    for (template, ranges, container, want) in [
        (app(json!({"requests": {"cpu": "10m"}})), json!([]), None, None),
        (app(json!({"limits": {"cpu": "1"}})), json!([]), None, None),
        (app(json!({})), range("Container"), None, None),
        (app(json!({})), range("Pod"), None, Some(Severity::Error)),
        (app(json!({"requests": {"cpu": "0"}})), json!([]), None, Some(Severity::Error)),
        (app(json!({"limits": {"memory": "1Gi"}})), json!([]), Some("app"), Some(Severity::Error)),
        (app(json!({})), json!([]), Some("injected"), Some(Severity::Warning)),
        (with_sidecar, json!([]), None, Some(Severity::Warning)),
    ] {
        let (container, target) = (container.map(Into::into), ResourceTarget::Utilization(50));
        let metric = ResourceMetric { resource: "cpu", container, target };
        let ranges: Vec<_> = parse(&ranges).unwrap();
        let found = requests::check(0, &metric, &parse(&template).unwrap(), &ranges);
        assert_eq!(found.map(|problem| problem.severity), want, "{template}");
    }
}
