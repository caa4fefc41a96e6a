//! `/metrics`, and the chart's dashboard, held against a real Prometheus.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use upswell_sandbox::{Answer, Chart, http_client};
use upswell_testkit::{Prometheus, PrometheusOptions, eventually};

use crate::support::{Scene, merge, shared_upswell};

const MANUAL: &str = include_str!("../../docs/metrics.md");

/// The chart's monitoring objects of one kind.
async fn rendered(kind: &str) -> Result<Value> {
    let on = json!({"enabled": true});
    let values = json!({"prometheus": {"operator": {"serviceMonitor": on, "prometheusRules": on}}, "grafana": {"dashboard": on}});
    let objects = Chart::default().with(values).objects().await?;
    objects.into_iter().find(|object| object["kind"] == kind).context("the chart has none")
}

/// An object for each kind of series: busy, failing, empty, misconfigured, paused, and Jobs.
async fn lively(name: &str) -> Result<Scene> {
    let scene = Scene::new(name).await?;
    let mut trigger = scene.trigger("web");
    merge(&mut trigger, json!({"name": null, "metadata": {"busyQuery": "busy"}}));
    scene.prometheus.set("web", 7.0);
    scene.deploy("web", 0, json!({"spec": {"maxReplicaCount": 2, "triggers": [trigger]}})).await?;
    let misplaced = json!({"metadata": {"annotations": {"karpenter.sh/do-not-disrupt": "true"}}});
    scene.patch("deployment", "web", misplaced).await?;
    scene.prometheus.set("broken", Answer::Failure("no".into()));
    scene.deploy("broken", 0, json!({})).await?;
    scene.deploy("empty", 0, json!({})).await?;
    scene
        .deploy(
            "paused",
            0,
            json!({"metadata": {"annotations": {"autoscaling.keda.sh/paused": "true"}}}),
        )
        .await?;
    let metadata = json!({"name": "login"});
    scene.apply_json(&json!({"apiVersion": "keda.sh/v1alpha1", "kind": "TriggerAuthentication", "metadata": metadata, "spec": {}})).await?;
    scene.prometheus.set("work", 1.0);
    scene.apply_json(&scene.scaled_job("work", json!({}))).await?;
    Ok(scene)
}

#[tokio::test]
async fn series_have_keda_s_names_and_go_with_their_object() -> Result<()> {
    let (scene, upswell) = (lively("metrics").await?, shared_upswell().await);
    let own = format!("namespace=\"{}\"", scene.name());
    let wanted = [
        r#"keda_scaler_metrics_value{NS,scaledObject="web",scaler="prometheusScaler",triggerIndex="0",metric="s0-prometheus",type="scaledobject"} 7"#,
        r#"keda_scaler_active{NS,scaledObject="work",scaler="work",triggerIndex="0",metric="s0-prometheus",type="scaledjob"} 1"#,
        r#"keda_scaler_detail_errors_total{NS,scaledObject="broken",scaler="broken",triggerIndex="0",metric="s0-prometheus",type="scaledobject"} +"#,
        r#"keda_scaler_empty_upstream_responses_total{NS,scaledResource="empty",triggerName="empty",metricName="s0-prometheus",resourceType="ScaledObject",ignoreNullValues="true"} +"#,
        r#"keda_scaler_http_requests_total{NS,scaled_resource="web",scaler="prometheus",trigger_name="",metric_name="s0-prometheus",status_code="200"} +"#,
        r#"keda_scaler_http_requests_total{NS,scaled_resource="work",scaler="prometheus",trigger_name="work",metric_name="s0-prometheus",status_code="200"} +"#,
        r#"keda_scaler_http_request_duration_seconds_count{scaler="prometheus",status_code="200"} +"#,
        r#"keda_scaled_object_errors_total{NS,scaledObject="broken"} +"#,
        r#"keda_scaled_object_errors_total{NS,scaledObject="empty"} 0"#,
        r#"keda_scaled_object_paused{NS,scaledObject="paused"} 1"#,
        r#"keda_scaled_job_errors_total{NS,scaledJob="work"} 0"#,
        r#"keda_resource_registered_total{NS,type="scaled_object"} 4"#,
        r#"keda_resource_registered_total{NS,type="trigger_authentication"} 1"#,
        r#"keda_trigger_registered_total{type="prometheus"} +"#,
        r#"upswell_replicas{NS,kind="ScaledObject",name="web"} 2"#,
        r#"upswell_asked_replicas{NS,kind="ScaledObject",name="web"} 7"#,
        r#"upswell_busy_pods{NS,kind="ScaledObject",name="web"} 0"#,
        r#"upswell_pod_settings_findings{NS,kind="ScaledObject",name="web",severity="error"} 1"#,
        r#"upswell_reason{NS,kind="ScaledObject",name="broken",reason="trigger-failing"} 1"#,
        r#"upswell_source_requests_total{type="prometheus",result="query"} +"#,
        "upswell_reaction_seconds_count +",
        "upswell_leader 1",
    ];
    let page = eventually("every series", async || {
        let page = upswell.get("/metrics").await?;
        for (series, wanted) in wanted.iter().filter_map(|line| line.rsplit_once(' ')) {
            let start = series.replace("NS", &own) + " ";
            let value =
                page.lines().find_map(|line| line.strip_prefix(&start)?.parse::<f64>().ok());
            let fits =
                |value| if wanted == "+" { value > 0.0 } else { wanted.parse() == Ok(value) };
            ensure!(value.is_some_and(fits), "{start}is {value:?}");
        }
        Ok(page)
    })
    .await;

    for name in page.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next()) {
        assert!(MANUAL.contains(&format!("`{name}`")), "{name} is not in the manual");
    }

    for name in ["web", "broken", "empty", "paused"] {
        scene.delete("ScaledObject", name).await?;
    }
    scene.delete("ScaledJob", "work").await?;
    scene.delete("TriggerAuthentication", "login").await?;
    eventually("the series to go", async || {
        let page = upswell.get("/metrics").await?;
        page.lines().find(|line| line.contains(&own)).map_or(Ok(()), |line| anyhow::bail!("{line}"))
    })
    .await;
    Ok(())
}

#[tokio::test]
async fn a_trigger_that_joins_an_older_fetch_does_not_take_its_request_count() -> Result<()> {
    let (scene, upswell) = (Scene::new("metrics-join").await?, shared_upswell().await);
    let value = |page: &str, metric: &str, name: &str| {
        let start = format!("{metric}{{namespace=\"{}\"", scene.name());
        let mut lines = page.lines().filter(|line| line.starts_with(&start));
        let line = lines.find(|line| line.contains(&format!("=\"{name}\"")));
        line.and_then(|line| line.rsplit_once(' ')?.1.parse::<f64>().ok()).unwrap_or_default()
    };
    let requests = |page: &str, name| value(page, "keda_scaler_http_requests_total", name);
    for (name, demand) in [("older", 2.0), ("mover", 1.0)] {
        scene.prometheus.set(name, demand);
        scene.deploy(name, 1, json!({})).await?;
    }
    eventually("five requests", async || {
        let page = upswell.get("/metrics").await?;
        ensure!(requests(&page, "older") >= 5.0 && requests(&page, "mover") >= 1.0);
        Ok(())
    })
    .await;

    let mut trigger = scene.trigger("older");
    trigger["name"] = json!("mover");
    scene.patch("ScaledObject", "mover", json!({"spec": {"triggers": [trigger]}})).await?;
    let page = eventually("the shared reading", async || {
        let page = upswell.get("/metrics").await?;
        ensure!(value(&page, "keda_scaler_metrics_value", "mover") == 2.0);
        Ok(page)
    })
    .await;
    assert!(requests(&page, "mover") + 5.0 <= requests(&page, "older"), "{page}");
    Ok(())
}

#[tokio::test]
async fn every_dashboard_query_returns_data_from_a_real_prometheus() -> Result<()> {
    let address = shared_upswell().await.ops_url().replace("http://", "").parse()?;
    let options = PrometheusOptions {
        targets: vec![address],
        target_namespace: Some("upswell".into()),
        ..Default::default()
    };
    let prometheus = Prometheus::start_with(options).await?;
    let has_data = async |query: &str| {
        eventually(query, async || {
            let request = http_client()?.get(format!("{}/api/v1/query", prometheus.url()));
            let reply: Value = request.query(&[("query", query)]).send().await?.json().await?;
            let value = reply["data"]["result"][0]["value"][1].as_str();
            ensure!(value.is_some_and(|value| value != "NaN"), "{reply}");
            Ok(())
        })
        .await;
    };
    // A rate needs a scrape from before the scale-up.
    has_data("upswell_leader").await;
    let scene = lively("dashboard").await?;

    let dashboard = rendered("ConfigMap").await?;
    let dashboard: Value =
        serde_json::from_str(dashboard["data"]["upswell.json"].as_str().context("no dashboard")?)?;
    let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
    let targets =
        items(&dashboard["panels"]).into_iter().flat_map(|panel| items(&panel["targets"]));
    let mut queries: Vec<_> =
        targets.filter_map(|target| target["expr"].as_str().map(str::to_owned)).collect();
    queries.extend(items(&dashboard["templating"]["list"]).iter().filter_map(|variable| {
        let arguments =
            variable["query"].as_str()?.strip_prefix("label_values(")?.strip_suffix(')')?;
        let (series, label) = arguments.rsplit_once(", ")?;
        Some(format!(
            "{series} and on ({label}) {{__name__=\"upswell_max_replicas\", {label}!=\"\"}}"
        ))
    }));
    assert_eq!(queries.len(), 19);
    for query in queries {
        let query = query.replace("$namespace", scene.name()).replace("$name", ".+");
        // A stand-in for no data must not pass for data.
        has_data(&query.replace("$__rate_interval", "5m").replace(" or vector(0)", "")).await;
    }
    Ok(())
}

#[tokio::test]
async fn the_service_monitor_selects_the_service_s_metrics_port() -> Result<()> {
    let (monitor, service) = tokio::try_join!(rendered("ServiceMonitor"), rendered("Service"))?;
    let selector = monitor["spec"]["selector"]["matchLabels"].as_object().context("no selector")?;
    assert!(
        !selector.is_empty()
            && selector.iter().all(|(key, value)| service["metadata"]["labels"][key] == *value)
    );
    let ports = service["spec"]["ports"].as_array().context("no ports")?;
    let port = ports.iter().find(|port| port["name"] == monitor["spec"]["endpoints"][0]["port"]);
    assert_eq!(port.context("no such port")?["port"], 8080);
    Ok(())
}
