//! The parameters of a `rabbitmq` trigger, and the rules between them.

use std::time::Duration;

use percent_encoding::percent_decode_str;
use upswell_scaler::{
    ConfigError, Host,
    Origin::{self, Auth, Env, Metadata},
    Secret, Url, choice,
    http::{Endpoint, Grant, TokenSource},
    net::Address,
    param, parameters,
    params::Positive,
    tls::{TlsParameters, TlsSwitch},
};

use crate::{
    Transport, amqp,
    management::{Management, Matching},
    measure::{Measure, Mode, Operation},
};

const AUTH: &[Origin] = &[Auth];
const AUTH_OR_ENV: &[Origin] = &[Auth, Env];
const METADATA_OR_AUTH: &[Origin] = &[Metadata, Auth];

const DEFAULT_LENGTH: f64 = 20.0;
/// RabbitMQ refuses a larger page.
const MAX_PAGE_SIZE: u32 = 500;
/// AMQP has no room for a longer name.
const MAX_NAME_BYTES: usize = 255;

choice! {
    /// How to ask.
    enum Protocol { Auto = "auto", Amqp = "amqp", Http = "http" }
}

parameters! {
    /// The parameters of a `rabbitmq` trigger.
    pub struct RabbitParameters {
        /// `amqp[s]://user:password@host:port/vhost`, or the same with `http[s]` for the management API.
        url: Url = param("host").from(&[Metadata, Auth, Env]),
        /// The queue, or a regular expression with `useRegex`.
        pub queue: String = param("queueName"),
        /// The protocol. It must agree with the scheme of `host`.
        protocol: Protocol = param("protocol").from(METADATA_OR_AUTH).default("auto"),
        /// The vhost, in place of the one in `host`.
        vhost: Option<String> = param("vhostName").from(METADATA_OR_AUTH),
        /// What to measure. It goes with `value`; without both, it is `QueueLength` with a value of 20.
        mode: Option<Mode> = param("mode").local(),
        /// The value that one replica should handle.
        value: Option<Positive<f64>> = param("value").local(),
        /// The old way to write `mode: QueueLength` and its `value`.
        queue_length: Option<Positive<f64>> = param("queueLength").local(),
        /// The value above which the workload wakes from zero.
        activation: f64 = param("activationValue").default("0").local(),
        /// Counts only ready messages. HTTP only; AMQP never counts any others.
        only_ready: bool = param("excludeUnacknowledged").default("false").local(),
        /// Takes `queueName` as a regular expression. HTTP only.
        use_regex: bool = param("useRegex").default("false"),
        /// The most queues that the expression may match, up to 500.
        page_size: Positive<u32> = param("pageSize").default("100"),
        /// How to combine the queues that it matches.
        operation: Operation = param("operation").default("sum"),
        /// The deadline of one reading, in place of the operator's.
        pub timeout: Option<Duration> = param("timeout"),
        /// The user, in place of the one in `host`. It goes with `password`.
        username: Option<String> = param("username").from(AUTH_OR_ENV),
        /// That user's password.
        password: Option<Secret> = param("password").from(AUTH_OR_ENV),
        /// The scheme of `host` turns TLS on. `enable` makes it an error if it does not.
        tls: TlsSwitch = param("tls").from(AUTH).default("disable"),
        /// Where to get an OAuth token, by the client credentials grant. HTTP only.
        token_url: Option<Url> = param("oauthTokenURI").from(AUTH),
        /// The OAuth client.
        client_id: Option<String> = param("clientID").from(AUTH),
        /// That client's secret.
        client_secret: Option<Secret> = param("clientSecret").from(AUTH),
        /// The OAuth scopes to ask for.
        scopes: Vec<String> = param("scopes").aliases(&["scope"]).from(AUTH),
        /// More fields for the token request, written as a query string.
        endpoint_params: Option<Secret> = param("endpointParams").from(AUTH),
        /// The resource of an Azure workload identity.
        _azure: Option<String> = param("workloadIdentityResource").from(AUTH).unsupported(
            "it would send a token of upswell's own identity to host; use an OAuth client"
        ),
        ..certificates: TlsParameters,
    }
}

impl RabbitParameters {
    /// What the trigger makes of a queue's statistics.
    pub fn measure(&self) -> Result<Measure, ConfigError> {
        let (mode, target) = match (self.queue_length, self.mode, self.value) {
            (None, None, None) => (Mode::QueueLength, DEFAULT_LENGTH),
            (Some(length), None, None) => (Mode::QueueLength, length.0),
            (None, Some(mode), Some(value)) => (mode, value.0),
            (None, Some(_), None) => return Err(ConfigError::invalid("mode", "needs value")),
            (None, None, Some(_)) => return Err(ConfigError::invalid("value", "needs mode")),
            (Some(_), ..) => {
                let message = "cannot go with mode or value, which replace it";
                return Err(ConfigError::invalid("queueLength", message));
            }
        };
        Ok(Measure { mode, target, activation: self.activation, only_ready: self.only_ready })
    }

    /// How it gets them.
    pub fn transport(&self, host: &Host) -> Result<Transport, ConfigError> {
        let (protocol, secure) = match self.url.scheme() {
            scheme @ ("amqp" | "amqps") => (Protocol::Amqp, scheme == "amqps"),
            scheme @ ("http" | "https") => (Protocol::Http, scheme == "https"),
            _ => return Err(ConfigError::invalid("host", "must be an amqp[s] or http[s] URL")),
        };
        if ![Protocol::Auto, protocol].contains(&self.protocol) {
            return Err(ConfigError::invalid("protocol", "does not agree with the scheme of host"));
        }
        if self.tls == TlsSwitch::Enable && !secure {
            return Err(ConfigError::invalid("tls", "host must then be amqps:// or https://"));
        }
        Ok(match protocol {
            Protocol::Http => Transport::Http(self.management(host)?),
            _ => Transport::Amqp(amqp::Client::shared(self.amqp(secure, host)?)),
        })
    }

    fn management(&self, host: &Host) -> Result<Management, ConfigError> {
        if self.use_regex && self.page_size.0 > MAX_PAGE_SIZE {
            let message = format!("RabbitMQ allows at most {MAX_PAGE_SIZE}");
            return Err(ConfigError::invalid("pageSize", message));
        }
        let tls = self.certificates.settings();
        let endpoint = Endpoint::new("host", self.url.clone(), &tls, host)?;
        let endpoint = match (self.login()?, self.grant()?) {
            (None, None) => endpoint,
            (Some((user, password)), None) => endpoint.basic_auth(&user, password.expose()),
            (None, Some(grant)) => endpoint.oauth(TokenSource::shared(grant, &tls, host)?),
            (Some(_), Some(_)) => {
                return Err(ConfigError::invalid("oauthTokenURI", "cannot go with username"));
            }
        };
        let matching = Matching { page_size: self.page_size.0, operation: self.operation };
        let matching = self.use_regex.then_some(matching);
        Ok(Management::new(endpoint, self.vhost.as_deref(), &self.queue, matching))
    }

    fn amqp(&self, secure: bool, host: &Host) -> Result<amqp::Settings, ConfigError> {
        self.refuse_what_amqp_lacks()?;
        let url = &self.url;
        let port = url.port().unwrap_or(if secure { 5671 } else { 5672 });
        let address = Address::new(url.host_str().unwrap_or_default(), port)
            .map_err(|cause| ConfigError::invalid("host", cause))?;

        let in_path = url.path().strip_prefix('/').filter(|vhost| !vhost.is_empty());
        let vhost = self.vhost.clone().unwrap_or_else(|| decode(in_path.unwrap_or("/")));
        for (parameter, name) in [("queueName", &self.queue), ("vhostName", &vhost)] {
            if name.len() > MAX_NAME_BYTES {
                let message = format!("is longer than {MAX_NAME_BYTES} bytes");
                return Err(ConfigError::invalid(parameter, message));
            }
        }

        let options = UrlOptions::of(url)?;
        let server_name = options.server_name.unwrap_or_else(|| address.host().into());
        let tls = secure.then(|| self.certificates.settings().build(host)).transpose()?;
        let by_certificate = tls.as_ref().is_some_and(|tls| tls.has_identity())
            && (options.external || url.password().is_none());
        let in_url = || {
            let user = if url.username().is_empty() { "guest" } else { url.username() };
            (decode(user), decode(url.password().unwrap_or("guest")).as_str().into())
        };
        let login = self.login()?.or_else(|| (!by_certificate).then(in_url));
        Ok(amqp::Settings { address, tls: tls.map(|tls| (tls, server_name)), vhost, login })
    }

    fn refuse_what_amqp_lacks(&self) -> Result<(), ConfigError> {
        let used = [
            ("mode", self.mode.is_some_and(|mode| mode != Mode::QueueLength)),
            ("useRegex", self.use_regex),
            ("excludeUnacknowledged", self.only_ready),
            ("oauthTokenURI", self.grant()?.is_some()),
        ];
        let message = "needs the management API; give host as an http[s] URL";
        let first = used.into_iter().find(|(_, used)| *used);
        first.map_or(Ok(()), |(parameter, _)| Err(ConfigError::invalid(parameter, message)))
    }

    fn login(&self) -> Result<Option<(String, Secret)>, ConfigError> {
        match (self.username.clone(), self.password.clone()) {
            (Some(_), None) => Err(ConfigError::missing("password", "username needs it")),
            (None, Some(_)) => Err(ConfigError::missing("username", "password needs it")),
            (username, password) => Ok(username.zip(password)),
        }
    }

    fn grant(&self) -> Result<Option<Grant>, ConfigError> {
        let missing = |parameter| Err(ConfigError::missing(parameter, "OAuth needs it"));
        match (&self.token_url, &self.client_id, &self.client_secret) {
            (None, None, None) => Ok(None),
            (None, ..) => missing("oauthTokenURI"),
            (_, None, _) => missing("clientID"),
            (.., None) => missing("clientSecret"),
            (Some(url), Some(client_id), client_secret) => Ok(Some(Grant {
                url: url.clone(),
                client_id: client_id.clone(),
                client_secret: client_secret.clone(),
                scopes: self.scopes.join(" "),
                extra_fields: self.endpoint_params.clone(),
            })),
        }
    }
}

/// What matters in an AMQP URL's query. The rest tunes a consumer's connection, and is there
/// because the workload uses the same URL.
#[derive(Default)]
struct UrlOptions {
    server_name: Option<String>,
    external: bool,
}

impl UrlOptions {
    fn of(url: &Url) -> Result<Self, ConfigError> {
        let mut options = Self::default();
        for (key, value) in url.query_pairs() {
            match &*key {
                "server_name_indication" => options.server_name = Some(value.into()),
                "auth_mechanism" => options.external |= value.eq_ignore_ascii_case("external"),
                "cacertfile" | "certfile" | "keyfile" => {
                    let message = format!(
                        "{key} names a file, and a trigger may not read upswell's files; \
                         give ca, cert and key in a TriggerAuthentication"
                    );
                    return Err(ConfigError::unsupported("host", message));
                }
                _ => {}
            }
        }
        Ok(options)
    }
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into()
}
