//! Connections, redirects and limits.

use std::{process::Command, time::Duration};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpListener,
    time::timeout,
};
use upswell_scaler::{
    Host, Step,
    conformance::{Response, ScriptedServer},
    http::{Endpoint, StatusCode, observe},
    tls::TlsSettings,
};

use crate::gauge;

async fn redirecting(to: String) -> ScriptedServer {
    ScriptedServer::start(move |request| match request.uri.path() {
        "/moved" => Response::new(200, 1),
        _ => Response::new(307, "").header("location", &to),
    })
    .await
}

#[tokio::test]
async fn many_triggers_share_one_connection() {
    let server = ScriptedServer::replying(200, 1).await;
    let triggers: Vec<_> =
        (0..200).map(|i| gauge(format!("{}/{i}", server.url())).build()).collect();
    for trigger in &triggers {
        trigger.read_once().await.unwrap();
    }
    assert_eq!((server.requests().len(), server.connections()), (200, 1));
}

#[tokio::test]
async fn credentials_in_a_url_become_basic_auth() {
    let server = ScriptedServer::replying(200, 1).await;
    gauge(format!("http://me:p%40ss@{}", server.address())).value().await;
    assert_eq!(server.last_request().header("authorization"), Some("Basic bWU6cEBzcw=="));
}

#[tokio::test]
async fn credentials_follow_a_redirect_within_the_origin() {
    let server = redirecting("/moved".into()).await;
    assert_eq!(gauge(format!("http://me:p%40ss@{}", server.address())).value().await, 1.0);
    assert!(server.last_request().header("authorization").is_some());
}

#[tokio::test]
async fn only_a_request_without_credentials_follows_a_redirect_to_another_origin() {
    let other = ScriptedServer::replying(200, 2).await;
    let server = redirecting(format!("{}/?session=hidden", other.url())).await;
    let client = upswell_testkit::Ca::new("ca").unwrap().client("me").unwrap();
    let with_key = || gauge(server.url()).with("authModes", "apiKey").auth("apiKey", "key");
    for trigger in [
        gauge(format!("http://me:pass@{}", server.address())),
        with_key(),
        with_key().with("method", "query"),
        gauge(server.url()).auth_all(&[("cert", &client.cert), ("key", &client.key)]),
    ] {
        let message = trigger.read_error().await.message;
        assert!(message.starts_with(&format!("redirected to {}, ", other.url())), "{message}");
    }
    assert!(other.requests().is_empty());
    assert_eq!(gauge(server.url()).value().await, 2.0);
}

#[tokio::test]
async fn a_redirect_loop_or_one_to_another_scheme_fails() {
    for (to, want) in [("/again", "more than 5 times"), ("ftp://127.0.0.1/", "HTTP 307")] {
        let server = redirecting(to.into()).await;
        let error = gauge(server.url()).read_error().await;
        assert!(error.message.contains(want), "{error}");
    }
}

#[tokio::test]
async fn a_reply_may_be_as_long_as_the_limit_and_no_longer() {
    let server = ScriptedServer::replying(200, "12345").await;
    let url = server.url().parse().unwrap();
    let endpoint = Endpoint::new("url", url, &TlsSettings::default(), &Host::default()).unwrap();
    assert_eq!(endpoint.get().limit(5).send().await.unwrap().body, b"12345");
    let error = endpoint.get().limit(4).send().await.err().unwrap();
    assert_eq!(error.to_string(), "parse: the reply is larger than 4 bytes");
}

#[tokio::test]
async fn a_broken_connection_is_tried_once_more_and_its_error_shows_no_url() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move {
        for reply in ["", "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n7", "", ""] {
            let (mut stream, _) = listener.accept().await.unwrap();
            assert_ne!(stream.read(&mut [0; 4096]).await.unwrap(), 0);
            stream.write_all(reply.as_bytes()).await.unwrap();
        }
    });
    let trigger = gauge(format!("http://me:pw@{address}/path?k=v"));
    assert_eq!(trigger.value().await, 7.0);
    let error = trigger.read_error().await;
    assert_eq!(error.step, Step::Connect);
    assert_eq!(error.message, format!("{address}: connection closed before message completed"));
}

/// The variables belong to the whole process, so the test runs itself again with them set.
#[tokio::test]
async fn proxy_variables_apply_except_to_loopback() {
    if std::env::var_os("BEHIND_PROXY").is_some() {
        let direct = ScriptedServer::replying(200, 1).await;
        assert_eq!(gauge(direct.url()).value().await, 1.0);
        // Not a loopback address, and yet without the proxy it would reach only `direct`.
        assert_eq!(gauge(format!("http://0.0.0.0:{}", direct.address().port())).value().await, 2.0);
        return;
    }
    let proxy = ScriptedServer::replying(200, 2).await;
    let mut again = Command::new(std::env::current_exe().unwrap());
    again.arg("proxy_variables_apply").env_clear();
    again.env("BEHIND_PROXY", "1").env("HTTP_PROXY", proxy.url());
    let output = tokio::process::Command::from(again).output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    assert_eq!(proxy.last_request().uri.host(), Some("0.0.0.0"));
}

#[tokio::test]
async fn every_request_is_observed_with_its_status_or_with_none() {
    let moved = redirecting("/moved".into()).await;
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (sender, statuses) = std::sync::mpsc::channel();
    let note = move |status: Option<StatusCode>, _| sender.send(status.map(u16::from)).unwrap();
    observe(note, async {
        gauge(moved.url()).value().await;
        let hung = gauge(format!("http://{}", silent.local_addr().unwrap())).build();
        timeout(Duration::from_millis(50), hung.read_once()).await.unwrap_err();
    })
    .await;
    assert_eq!(Vec::from_iter(statuses), [Some(307), Some(200), None]);
}
