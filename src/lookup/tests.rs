//! The commands, against an API server whose every object has a time that our types cannot hold.

use std::sync::Arc;

use axum::extract::Request;
use axum::http::StatusCode;
use axum::{Json, Router};
use parking_lot::Mutex;
use serde_json::{Value, json};
use upswell_testkit::HttpServer;

use super::*;
use crate::check::Checker;
use crate::explain::{self, Code, Query};
use crate::survey::{Cluster, Kind};

const FAR_FUTURE: &str = "9999-12-31T23:59:59Z";

fn object(name: &str, spec: Value) -> Value {
    let managed = json!([{"manager": "other", "operation": "Update", "time": FAR_FUTURE}]);
    json!({"metadata": {"name": name, "namespace": "shop", "managedFields": managed}, "spec": spec})
}

fn scaled_object(target: Value) -> Value {
    let metadata = json!({"serverAddress": "http://127.0.0.1", "query": "q", "threshold": "1"});
    let triggers = json!([{"type": "prometheus", "metadata": metadata}]);
    object("web", json!({"scaleTargetRef": target, "triggers": triggers}))
}

struct Script {
    client: Client,
    paths: Arc<Mutex<Vec<String>>>,
    _server: HttpServer,
}

/// Answers each path that has one of these ends. The rest are not found.
fn script(replies: Vec<(&'static str, Value)>) -> Script {
    let paths = Arc::<Mutex<Vec<String>>>::default();
    let seen = paths.clone();
    let answer = async move |request: Request| {
        let path = request.uri().path();
        seen.lock().push(path.into());
        match replies.iter().find(|(end, _)| path.ends_with(end)) {
            Some((_, reply)) => (StatusCode::OK, Json(reply.clone())),
            None => {
                let status = json!({"status": "Failure", "code": 404, "message": "\x1b[2Jnone"});
                (StatusCode::NOT_FOUND, Json(status))
            }
        }
    };
    let server = HttpServer::start(Router::new().fallback(answer)).unwrap();
    let client = Client::try_from(kube::Config::new(server.url().parse().unwrap())).unwrap();
    Script { client, paths, _server: server }
}

fn items(items: Value) -> Value {
    json!({"metadata": {}, "items": items})
}

fn query(name: Option<&str>) -> Query {
    Query { namespace: Some("shop".into()), kind: None, name: name.map(Into::into) }
}

#[tokio::test]
async fn explain_reads_the_object_and_its_pods() {
    let web = scaled_object(json!({"name": "web"}));
    let mut pod = object("web-1", json!({"containers": []}));
    pod["status"] = json!({"conditions": [{"type": "PodScheduled", "status": "False"}]});
    let mut scale = object("web", json!({"replicas": 1}));
    scale["metadata"]["managedFields"].take();
    scale["status"] = json!({"replicas": 1, "selector": "app=web"});
    let script = script(vec![
        ("/scaledobjects", items(json!([web]))),
        ("/scaledobjects/web", web),
        ("/deployments/web/scale", scale),
        ("/pods", items(json!([pod]))),
    ]);
    for name in [None, Some("web")] {
        let found = explain::gather(&script.client, &query(name)).await.unwrap();
        assert!(found[0].names(Code::Unschedulable), "{found:?}");
    }
}

#[tokio::test]
async fn a_target_cannot_steer_a_request() {
    for (target, plural) in [
        (json!({"name": "web/elsewhere?"}), "deployments"),
        (json!({"name": "web", "apiVersion": "apps/v1/elsewhere"}), "deployments"),
        (json!({"name": "web", "apiVersion": "elsewhere?/v1"}), "deployments"),
        (json!({"name": "web"}), "deployments/elsewhere"),
    ] {
        let mut web = scaled_object(target);
        let kind =
            json!({"group": "apps", "version": "v1", "kind": "Deployment", "resource": plural});
        web["status"] = json!({"scaleTargetGVKR": kind});
        let script = script(vec![("/scaledobjects", items(json!([web])))]);
        assert_eq!(explain::gather(&script.client, &query(None)).await.unwrap().len(), 1);
        let paths = script.paths.lock();
        assert!(paths.iter().all(|path| !path.contains("elsewhere")), "{paths:?}");
    }
}

#[tokio::test]
async fn check_fails_only_the_object_that_it_cannot_read() {
    let mut misplaced = object("web", json!({"template": {}}));
    misplaced["metadata"]["annotations"] = json!({"karpenter.sh/do-not-disrupt": "true"});
    let mut unreadable = object("odd", json!({}));
    unreadable["metadata"]["deletionTimestamp"] = FAR_FUTURE.into();
    let served = json!({"name": "deployments", "singularName": "", "namespaced": true, "kind": "Deployment", "verbs": []});
    let script = script(vec![
        ("/namespaces/shop", object("shop", json!({}))),
        ("/apis/apps/v1", json!({"groupVersion": "apps/v1", "resources": [served]})),
        ("/deployments", items(json!([unreadable, misplaced]))),
    ]);
    let checker = Checker { catalog: &crate::scalers::built_in(), options: &Default::default() };
    let report = checker.cluster(script.client.clone(), Some("shop")).await;
    assert_eq!(report.findings.iter().map(|each| each.code).collect::<Vec<_>>(), ["misplaced-key"]);
    let [failure] = &report.failures[..] else { panic!("{report:?}") };
    assert!(failure.message.starts_with("shop/odd cannot be read"), "{failure:?}");
}

#[tokio::test]
async fn a_survey_reads_and_changes_such_an_object() {
    let web = object("web", json!({}));
    let script = script(vec![("/deployments", items(json!([web]))), ("/deployments/web", web)]);
    let cluster = Cluster::new(script.client.clone());
    assert!(cluster.get(Kind::DEPLOYMENT, Some("shop"), "web").await.unwrap().is_some());
    let found = cluster.list_all(Kind::DEPLOYMENT).await.unwrap();
    cluster.patch(&found[0], json!({})).await.unwrap();
}

#[tokio::test]
async fn the_server_s_words_cannot_steer_the_terminal() {
    let script = script(Vec::new());
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}});
    let refusal = Cluster::new(script.client.clone()).apply(secret).await.unwrap_err();
    assert_eq!(format!("{refusal:#}"), "cannot apply the Secret a: \u{fffd}[2Jnone");
}
