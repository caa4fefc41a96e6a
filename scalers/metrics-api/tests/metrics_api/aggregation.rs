//! Asking every endpoint of a Service. A real API server refuses endpoints on loopback, so the
//! cluster is scripted.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use serde_json::{Value, json};
use tokio::net::TcpListener;
use upswell_scaler::{
    Cluster, ReadError, Step, async_trait,
    conformance::{ScriptedServer, TestTrigger},
};

use crate::trigger;

const SLICES: &str = "/apis/discovery.k8s.io/v1/namespaces/shop/endpointslices\
                      ?labelSelector=kubernetes.io%2Fservice-name%3Dapi&limit=250";

/// Has the Service `shop/api`, whose port 80 is called `http`, and gives one slice a page.
struct Slices(Vec<Value>);

#[async_trait]
impl Cluster for Slices {
    async fn get(&self, path: &str) -> Result<String, ReadError> {
        if path == "/api/v1/namespaces/shop/services/api" {
            let ports = json!([
                { "name": "quic", "port": 80, "protocol": "UDP" },
                { "name": "http", "port": 80, "protocol": "TCP" },
            ]);
            return Ok(json!({ "spec": { "ports": ports } }).to_string());
        }
        let query = path.strip_prefix(SLICES).ok_or_else(|| ReadError::query(path))?;
        let page: usize = query.strip_prefix("&continue=").map_or(0, |it| it.parse().unwrap());
        let next = if page + 1 < self.0.len() { (page + 1).to_string() } else { String::new() };
        let items: Vec<_> = self.0.get(page).into_iter().collect();
        Ok(json!({ "metadata": { "continue": next }, "items": items }).to_string())
    }
}

fn slice(pod: &str, address: SocketAddr) -> Value {
    json!({
        "endpoints": [{ "addresses": [address.ip()], "targetRef": { "name": pod } }],
        "ports": [{ "name": "http", "port": address.port() }],
    })
}

fn aggregated(url: &str, slices: Vec<Value>) -> TestTrigger {
    let mut test = trigger(url, "n").with("aggregateFromKubeServiceEndpoints", "true");
    test.trigger.namespace = "shop".into();
    test.host(|host| host.cluster = Some(Arc::new(Slices(slices))))
}

async fn serving(n: u32) -> ScriptedServer {
    ScriptedServer::replying(200, json!({ "n": n })).await
}

#[tokio::test]
async fn combines_each_ready_pod_once() {
    let (a, b, unready) = (serving(2).await, serving(6).await, serving(100).await);
    let mut not_ready = slice("c", unready.address());
    not_ready["endpoints"][0]["conditions"] = json!({ "ready": false });
    let slices = vec![
        slice("a", (std::net::Ipv6Addr::LOCALHOST, a.address().port()).into()),
        slice("a", a.address()),
        slice("b", b.address()),
        slice("b", b.address()),
        not_ready,
        json!({ "endpoints": null, "ports": null }),
    ];
    let trigger = aggregated("http://api.shop.svc/stats?queue=mail", slices);

    assert_eq!(trigger.value().await, 4.0);
    for (how, want) in [("average", 4.0), ("sum", 8.0), ("max", 6.0), ("min", 2.0)] {
        assert_eq!(trigger.clone().with("aggregationType", how).value().await, want, "{how}");
    }
    assert_eq!(a.last_request().uri, "/stats?queue=mail");
    assert!(unready.requests().is_empty());
    assert!(trigger.build().source.costly);
}

#[tokio::test]
async fn the_port_is_the_pods_or_the_services_and_no_other() {
    let (pod, unlisted) = (serving(3).await, serving(4).await);
    let at = |server: &ScriptedServer| format!("http://api.shop:{}", server.address().port());
    let slices = || vec![slice("a", pod.address())];

    assert_eq!(aggregated(&at(&pod), slices()).value().await, 3.0);
    assert_eq!(aggregated("http://api.shop:80", slices()).value().await, 3.0);
    let error = aggregated(&at(&unlisted), slices()).read_error().await;
    assert!(error.message.contains("no ready endpoint for port"), "{error}");

    let headless = json!({ "endpoints": [{ "addresses": ["127.0.0.1"] }], "ports": null });
    assert_eq!(aggregated(&at(&unlisted), vec![headless]).value().await, 4.0);
}

#[tokio::test]
async fn endpoints_that_fail_or_hang_are_left_out() {
    let (good, failing) = (serving(6).await, ScriptedServer::replying(500, "").await);
    let hanging = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let slices = vec![
        slice("a", hanging.local_addr().unwrap()),
        slice("b", failing.address()),
        slice("c", good.address()),
    ];
    let trigger = aggregated("http://api.shop", slices).timeout(Duration::from_secs(2));
    assert_eq!(trigger.value().await, 6.0);
}

#[tokio::test]
async fn a_zero_beside_a_failure_is_an_error_unless_it_is_the_minimum() {
    let (idle, failing) = (serving(0).await, ScriptedServer::replying(503, "").await);
    let all_idle = aggregated("http://api.shop", vec![slice("a", idle.address())]);
    assert_eq!(all_idle.value().await, 0.0);

    let slices = vec![slice("a", idle.address()), slice("b", failing.address())];
    let by = |how| aggregated("http://api.shop", slices.clone()).with("aggregationType", how);
    let want = "an endpoint of Service shop/api failed, and the rest gave 0: \
                HTTP 503 Service Unavailable";
    for how in ["average", "sum", "max"] {
        assert_eq!(by(how).read_error().await, ReadError::query(want), "{how}");
    }
    assert_eq!(by("min").value().await, 0.0);
}

#[tokio::test]
async fn a_failure_cannot_put_a_trigger_below_its_activation() {
    let (slow, failing) = (serving(2).await, ScriptedServer::replying(503, "").await);
    let slices = vec![slice("a", slow.address()), slice("b", failing.address())];
    let active_above =
        |value| aggregated("http://api.shop", slices.clone()).with("activationTargetValue", value);
    let error = active_above("2").read_error().await;
    assert!(error.message.contains("failed, and the rest gave 2"), "{error}");
    assert_eq!(active_above("1").value().await, 2.0);
}

#[tokio::test]
async fn no_endpoint_or_no_answer_is_an_error() {
    let error = aggregated("http://api.shop", vec![]).read_error().await;
    assert_eq!(error.message, "Service shop/api has no ready endpoint");

    let failing = ScriptedServer::replying(401, "").await;
    let error =
        aggregated("http://api.shop", vec![slice("a", failing.address())]).read_error().await;
    let want = "no endpoint of Service shop/api gave a value: HTTP 401 Unauthorized";
    assert_eq!(error, ReadError::new(Step::Auth, want));
}

#[tokio::test]
async fn another_namespace_gets_the_value_but_learns_no_address() {
    let from_elsewhere = |mut test: TestTrigger| {
        test.trigger.namespace = "tenant".into();
        test
    };
    let pod = serving(3).await;
    let plain = aggregated("http://api.shop", vec![slice("a", pod.address())]);
    assert_eq!(from_elsewhere(plain).value().await, 3.0);

    let broken = aggregated("https://api.shop:80", vec![slice("a", pod.address())]);
    assert!(broken.read_error().await.message.contains("127.0.0.1"));
    let foreign = from_elsewhere(broken.clone());
    assert!(!foreign.read_error().await.message.contains("127.0.0.1"));
    assert_ne!(foreign.build().key, broken.build().key);
}

#[test]
fn the_host_must_name_a_service_and_a_namespace() {
    for url in ["http://api:8080", "http://127.0.0.1", "http://[::1]", "http://a_b.shop"] {
        assert_eq!(aggregated(url, vec![]).config_error().parameter, "url", "{url}");
    }
}
