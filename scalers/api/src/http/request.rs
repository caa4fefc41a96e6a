//! Sending a request and reading its reply.

use reqwest::{
    Method, StatusCode,
    header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue, LOCATION},
};
use url::Url;

use super::{Bytes, Endpoint, Reply, endpoint::take_credentials, observe::Underway};
use crate::{ReadError, Source, Step};

/// The most bytes that a reply's body may hold, unless [`Request::limit`] says otherwise.
pub const DEFAULT_REPLY_LIMIT: usize = 4 << 20;

const MAX_REDIRECTS: usize = 5;

/// A request that an [`Endpoint`] has started.
#[must_use]
pub struct Request<'a> {
    endpoint: &'a Endpoint,
    method: Method,
    url: Url,
    headers: HeaderMap,
    body: Option<Bytes>,
    limit: usize,
}

impl<'a> Request<'a> {
    pub(super) fn new(
        endpoint: &'a Endpoint,
        method: Method,
        url: Url,
        headers: HeaderMap,
    ) -> Self {
        Self { endpoint, method, url, headers, body: None, limit: DEFAULT_REPLY_LIMIT }
    }

    /// Sets a header. Mark a credential with [`HeaderValue::set_sensitive`].
    pub fn header(mut self, name: HeaderName, value: HeaderValue) -> Self {
        self.headers.insert(name, value);
        self
    }

    /// Adds a query parameter.
    pub fn query(mut self, name: &str, value: &str) -> Self {
        self.url.query_pairs_mut().append_pair(name, value);
        self
    }

    /// Sets the body.
    pub fn body(self, body: impl Into<Bytes>) -> Self {
        Self { body: Some(body.into()), ..self }
    }

    /// Sets the most bytes that the reply's body may hold.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    /// Sends the request and reads the whole reply, whatever its status.
    pub async fn send(mut self) -> Result<Reply, ReadError> {
        let Some(tokens) = &self.endpoint.tokens else { return self.follow().await };
        // Boxed, so that the futures of triggers without OAuth stay small.
        let token = Box::pin(tokens.current()).await?;
        self.headers.insert(AUTHORIZATION, token.clone());
        let reply = self.follow().await?;
        if reply.status != StatusCode::UNAUTHORIZED || !tokens.discard(&token).await {
            return Ok(reply);
        }
        self.headers.insert(AUTHORIZATION, Box::pin(tokens.current()).await?);
        self.follow().await
    }

    /// Sends the request as it stands, and follows redirects.
    pub(super) async fn follow(&mut self) -> Result<Reply, ReadError> {
        for _ in 0..=MAX_REDIRECTS {
            let reply = self.exchange().await?;
            let Some(mut next) = self.redirect_of(&reply) else { return Ok(reply) };
            take_credentials(&mut next);
            if next.origin() != self.url.origin() && self.is_confidential() {
                return Err(ReadError::query(format!(
                    "redirected to {}, and credentials never follow a redirect to another origin; \
                     use that address if you trust it",
                    next.origin().ascii_serialization()
                )));
            }
            if reply.status == StatusCode::SEE_OTHER {
                (self.method, self.body) = (Method::GET, None);
            }
            self.url = next;
        }
        Err(ReadError::query(format!("redirected more than {MAX_REDIRECTS} times")))
    }

    fn redirect_of(&self, reply: &Reply) -> Option<Url> {
        if !matches!(reply.status.as_u16(), 301..=303 | 307 | 308) {
            return None;
        }
        let next = self.url.join(reply.headers.get(LOCATION)?.to_str().ok()?).ok()?;
        matches!(next.scheme(), "http" | "https").then_some(next)
    }

    fn is_confidential(&self) -> bool {
        self.headers.values().any(HeaderValue::is_sensitive)
            || self.body.is_some()
            || self.endpoint.secret_query
            || self.endpoint.client.tls.has_identity()
    }

    async fn exchange(&self) -> Result<Reply, ReadError> {
        let mut first_try = true;
        loop {
            let error = match self.attempt().await {
                Ok(Some(reply)) => return Ok(reply),
                Ok(None) => {
                    let message = format!("the reply is larger than {} bytes", self.limit);
                    return Err(ReadError::parse(message));
                }
                Err(error) => error.without_url(),
            };
            let mut failure = ReadError::transport(&Source::at(&self.url).server, &error);
            if error.is_dns() {
                failure.step = Step::Dns;
            }
            // A server may close an idle connection just as it is reused.
            let broke = failure.step == Step::Connect && !error.is_connect();
            if !(broke && std::mem::take(&mut first_try)) {
                return Err(failure);
            }
        }
    }

    /// `None` means that the reply passed the limit.
    async fn attempt(&self) -> Result<Option<Reply>, reqwest::Error> {
        let mut request = reqwest::Request::new(self.method.clone(), self.url.clone());
        *request.headers_mut() = self.headers.clone();
        *request.body_mut() = self.body.clone().map(Into::into);
        let underway = Underway::start();
        let mut response = self.endpoint.client.pool_for(&self.url).execute(request).await?;
        underway.answered(response.status());
        if response.content_length().is_some_and(|length| length > self.limit as u64) {
            return Ok(None);
        }
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            if body.len() + chunk.len() > self.limit {
                return Ok(None);
            }
            body.extend_from_slice(&chunk);
        }
        Ok(Some(Reply {
            status: response.status(),
            headers: std::mem::take(response.headers_mut()),
            body,
            authorization: self.headers.get(AUTHORIZATION).cloned(),
        }))
    }
}
