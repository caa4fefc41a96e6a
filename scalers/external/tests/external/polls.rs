//! What a poll sends, and what it makes of the replies.

use upswell_scaler::{Level, Metric, Sample, Step, conformance::TestTrigger};

use crate::server::Server;

async fn trigger(object: &str) -> TestTrigger {
    Server::shared().await.trigger("external", object)
}

fn sample(name: &str, target: f64, value: f64) -> Sample {
    Sample { name: name.into(), target, value }
}

#[tokio::test]
async fn the_server_names_the_metrics_and_their_targets() {
    let specs = r#"[{"metricName": "Jobs.a", "targetSize": 5},
                    {"metricName": "load", "targetSize": 9, "targetSizeFloat": 0.5}]"#;
    let values = r#"{"Jobs.a": [{"metricValue": 7}], "load": [{"metricValueFloat": 1.25}]}"#;
    let instance = trigger("several").await.with("specs", specs).with("values", values).build();
    assert_eq!(instance.metric, Metric::Reported);
    assert!(instance.news().is_none());
    let want = vec![sample("Jobs.a", 5.0, 7.0), sample("load", 0.5, 1.25)];
    assert_eq!(instance.read_once().await.unwrap().level, Level::Reported(want));
}

#[tokio::test]
async fn values_are_read_as_keda_reads_them() {
    for (values, want) in [
        (r#"{"metricValue": 3, "metricValueFloat": 0.5}"#, 0.5),
        (r#"{"metricValue": 3, "metricValueFloat": -1}"#, 3.0),
        (r#"{"metricValue": 3, "metricValueFloat": NaN}"#, 3.0),
        (r#"{"metricValueFloat": NaN}"#, 0.0),
        (r#"{"metricValue": -3}"#, 0.0),
        (r#"{"metricName": "other", "metricValue": 3}, {"metricValue": 4}"#, 7.0),
        ("{}", 0.0),
        ("", 0.0),
    ] {
        let trigger = trigger("values").await.with("values", format!(r#"{{"jobs": [{values}]}}"#));
        let want = Level::Reported(vec![sample("jobs", 5.0, want)]);
        assert_eq!(trigger.read().await.unwrap().level, want, "{values}");
    }
}

#[tokio::test]
async fn is_active_alone_decides_activation() {
    let trigger = trigger("activation").await;
    assert!(!trigger.read().await.unwrap().active);
    let idle = trigger.with("values", r#"{"jobs": [{}]}"#).with("active", true);
    assert!(idle.read().await.unwrap().active);
}

#[tokio::test]
async fn a_senseless_reply_is_an_error() {
    let many = format!("[{}{{}}]", "{},".repeat(32));
    let huge = format!(r#"{{"jobs": [{{"metricName": "{}"}}]}}"#, "x".repeat(300 << 10));
    for (key, value, want) in [
        ("specs", "[]", "0 metrics"),
        ("specs", &many, "33 metrics"),
        ("specs", r#"[{"metricName": "jobs"}]"#, "no target above 0"),
        ("specs", r#"[{"metricName": "a\n"}]"#, "unprintable"),
        ("specs", r#"[{"metricName": "a"}, {"metricName": "A"}]"#, "the metric A twice"),
        ("values", r#"{"jobs": [{"metricValueFloat": Infinity}]}"#, "no finite value"),
        ("values", r#"{"jobs": [{"metricValueFloat": NaN}]}"#, "no finite value"),
        ("values", "{}", "no finite value"),
        ("values", &huge, "too large"),
    ] {
        let error =
            trigger("senseless").await.with("active", true).with(key, value).read_error().await;
        assert!(error.message.contains(want), "{want}: {error}");
    }
}

#[tokio::test]
async fn a_formula_needs_no_target_from_the_server() {
    let mut trigger = trigger("formula").await.with("specs", r#"[{"metricName": "jobs"}]"#);
    trigger.trigger.under_formula = true;
    assert_eq!(
        trigger.read().await.unwrap().level,
        Level::Reported(vec![sample("jobs", 1.0, 7.0)])
    );
}

#[tokio::test]
async fn any_failed_call_fails_the_poll_and_shows_no_secret() {
    for (method, code, step) in [
        ("GetMetricSpec", "UNAUTHENTICATED", Step::Auth),
        ("GetMetrics", "UNAVAILABLE", Step::Query),
        ("IsActive", "UNIMPLEMENTED", Step::Query),
    ] {
        let trigger = trigger("failing").await.env("password", "correct-horse");
        let error = trigger.with("fail", format!("{method}:{code}")).read_error().await;
        assert_eq!(error.step, step, "{error}");
        assert!(error.message.starts_with(method), "{error}");
        assert!(error.message.contains(r#""passwordFromEnv": "***""#), "{error}");
    }
}

#[tokio::test]
async fn the_server_is_told_the_object_and_its_metadata_but_no_auth_parameter() {
    let server = Server::shared().await;
    let trigger = server.trigger("external", "told").env("token", "resolved").auth("key", "kept");
    trigger.with_all(&[("absentFromEnv", "UNSET"), ("spaced", " é ")]).read().await.unwrap();
    let want = format!(
        r#"{{"scalerAddress": "127.0.0.1:{}", "spaced": " \u00e9 ", "tokenFromEnv": "resolved"}}"#,
        server.port
    );
    for method in ["GetMetricSpec", "GetMetrics", "IsActive"] {
        let calls = server.calls(method, "told");
        assert!(matches!(&calls[..], [call] if call.ends_with(&want)), "{calls:?}");
    }
}

#[tokio::test]
async fn objects_never_share_a_fetch() {
    let mut elsewhere = trigger("a").await;
    let key = elsewhere.build().key;
    elsewhere.trigger.namespace = "other".into();
    assert_ne!(elsewhere.build().key, key);
    assert_ne!(trigger("b").await.build().key, key);
    assert_ne!(trigger("a").await.with("queue", "other").build().key, key);
}
