//! A proxy between upswell and the real API server, for faults that the server gives only under load.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use axum::body::{Body, Bytes, to_bytes};
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode, header};
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::{Json, Router};
use futures::{StreamExt, stream};
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use tokio::sync::watch;
use upswell_sandbox::{Account, Sandbox, Upswell, UpswellOptions};
use upswell_testkit::{HttpServer, TempDir};

use crate::support::BINARY;

#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    None,
    /// Answers 429, perhaps with `Retry-After` in seconds.
    Throttle {
        reads_too: bool,
        retry_after: Option<u32>,
    },
    /// Watches show nothing. When this is lifted, each ends with 410 Gone.
    StallWatches,
}

/// A request. Each try of it compares equal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Call {
    pub is_write: bool,
    pub uri: String,
    body: Bytes,
}

#[derive(Default)]
pub struct Traffic {
    /// When each call was answered 429.
    pub throttled: BTreeMap<Call, Vec<Instant>>,
    /// The calls that the API server has answered.
    pub answered: Vec<Call>,
    /// The most writes that were open at once. A throttled one stays open until a try gets through.
    pub most_open_writes: usize,
    open_writes: BTreeSet<Call>,
}

struct Shared {
    upstream: kube::Client,
    fault: watch::Sender<Fault>,
    traffic: Mutex<Traffic>,
}

pub struct Proxy {
    server: HttpServer,
    shared: Arc<Shared>,
    account: Account,
    dir: TempDir,
}

impl Proxy {
    /// Passes requests on as `account`.
    pub fn start(account: &Account) -> Result<Self> {
        let fault = watch::Sender::new(Fault::None);
        let shared =
            Arc::new(Shared { upstream: account.client(), fault, traffic: Mutex::default() });
        let answer = async |State(shared): State<Arc<Shared>>, request: Request| {
            let reply = shared.answer(request).await;
            reply.map_err(|error| (StatusCode::BAD_GATEWAY, error.to_string()))
        };
        let server = HttpServer::start(Router::new().fallback(answer).with_state(shared.clone()))?;
        Ok(Self { server, shared, account: account.clone(), dir: TempDir::new()? })
    }

    /// Starts an upswell that serves one namespace, and reaches the cluster only through this.
    pub async fn start_upswell(&self, sandbox: &Sandbox, namespace: &str) -> Result<Upswell> {
        let kubeconfig = json!({
            "current-context": "proxy",
            "contexts": [{"name": "proxy", "context": {"cluster": "proxy"}}],
            "clusters": [{"name": "proxy", "cluster": {"server": self.server.url()}}],
        });
        let kubeconfig = self.dir.write("kubeconfig", kubeconfig.to_string())?;
        let options = UpswellOptions {
            account: Some(self.account.clone()),
            args: vec![format!("--watch-namespace={namespace}")],
            env: vec![("KUBECONFIG".into(), kubeconfig.display().to_string())],
            skip_api_service: true,
        };
        Upswell::start_with(sandbox, BINARY, options).await
    }

    pub fn set(&self, fault: Fault) {
        self.shared.fault.send_replace(fault);
    }

    pub fn traffic(&self) -> MutexGuard<'_, Traffic> {
        self.shared.traffic.lock()
    }
}

impl Shared {
    async fn answer(&self, request: Request) -> Result<Response> {
        let (mut head, body) = request.into_parts();
        let (is_write, body) = (head.method != Method::GET, to_bytes(body, usize::MAX).await?);
        let call = Call { is_write, uri: head.uri.to_string(), body: body.clone() };
        if is_write {
            let mut traffic = self.traffic.lock();
            traffic.open_writes.insert(call.clone());
            traffic.most_open_writes = traffic.most_open_writes.max(traffic.open_writes.len());
        }
        if let Fault::Throttle { reads_too, retry_after } = *self.fault.borrow()
            && (is_write || reads_too)
        {
            self.traffic.lock().throttled.entry(call).or_default().push(Instant::now());
            let wait = AppendHeaders(retry_after.map(|seconds| (header::RETRY_AFTER, seconds)));
            let status = Json(failure(429, "TooManyRequests"));
            return Ok((StatusCode::TOO_MANY_REQUESTS, wait, status).into_response());
        }

        head.headers.remove(header::HOST);
        let reply = self.upstream.send(Request::from_parts(head, body.into())).await?;
        let reply = reply.map(Body::new);
        let is_watch = call.uri.contains("watch=true");
        let mut traffic = self.traffic.lock();
        traffic.open_writes.remove(&call);
        traffic.answered.push(call);
        Ok(if is_watch { reply.map(|events| self.until_expired(events)) } else { reply })
    }

    fn until_expired(&self, events: Body) -> Body {
        let stall_is = |wanted: bool| {
            let mut fault = self.fault.subscribe();
            async move { _ = fault.wait_for(|now| (*now == Fault::StallWatches) == wanted).await }
        };
        let (stalled, lifted) = (stall_is(true), stall_is(false));
        let expiry = stream::once(async {
            lifted.await;
            // The first line break ends an event that the stall has cut short.
            let event = json!({"type": "ERROR", "object": failure(410, "Expired")});
            Ok(format!("\n{event}\n").into())
        });
        Body::from_stream(events.into_data_stream().take_until(stalled).chain(expiry))
    }
}

fn failure(code: u16, reason: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code, "reason": reason, "message": reason})
}
