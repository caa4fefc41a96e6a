//! HTTP for scalers: shared connections, bounded replies, and errors that are safe to show.
//!
//! Prepare an [`Endpoint`] when the trigger is built, and use it in each fetch:
//!
//! ```text
//! let endpoint = Endpoint::new("url", url, &TlsSettings::default(), &trigger.host)?;
//!
//! let queue: Queue = endpoint.get().send().await?.success()?.json()?;
//! ```
//!
//! `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY` apply, except to loopback addresses. There is no
//! timeout here: upswell drops a fetch at its deadline, and that closes its connection.

mod auth;
mod client;
mod endpoint;
mod oauth;
mod observe;
mod reply;
mod request;

pub use auth::{AuthMode, HttpAuth};
pub use bytes::Bytes;
pub use endpoint::Endpoint;
pub use oauth::{Grant, TokenSource};
pub use observe::observe;
pub use reply::Reply;
pub use request::{DEFAULT_REPLY_LIMIT, Request};
pub use reqwest::{Method, StatusCode, header};
