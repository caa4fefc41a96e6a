//! The parameters of a `kafka` trigger, and the rules between them.

use std::{collections::BTreeMap, ops::RangeInclusive};

use upswell_scaler::{
    ConfigError, Host,
    Origin::{self, Auth, Env, Metadata},
    Secret, Url, choice,
    http::{Grant, TokenSource},
    net::Address,
    param, parameters,
    params::{Positive, Value},
    tls::{TlsParameters, TlsSettings, TlsSwitch},
};

use crate::{client::Settings, lag::Cap, sasl::Login};

const AUTH: &[Origin] = &[Auth];
const METADATA_OR_AUTH: &[Origin] = &[Metadata, Auth];
const METADATA_OR_ENV: &[Origin] = &[Metadata, Env];

const NO_KERBEROS: &str = "Kerberos needs system libraries and files that upswell does not have; \
                           use SCRAM, OAuth or a client certificate";
const NO_IAM: &str = "upswell cannot sign in to MSK with IAM; use SCRAM or a client certificate";

const MAX_BOOTSTRAP_SERVERS: usize = 100;
const MAX_PARTITION_RANGES: usize = 1000;

choice! {
    /// Where a consumer starts in a partition with no committed offset.
    pub enum OffsetReset { Latest = "latest", Earliest = "earliest" }
}

choice! {
    /// A SASL mechanism.
    enum Sasl {
        None = "none", Plain = "plaintext", ScramSha256 = "scram_sha256",
        ScramSha512 = "scram_sha512", OAuthBearer = "oauthbearer", Gssapi = "gssapi",
    }
}

choice! {
    /// Where an OAUTHBEARER token comes from.
    enum TokenProvider { Bearer = "bearer", AwsMskIam = "aws_msk_iam" }
}

parameters! {
    /// The parameters of a `kafka` trigger.
    pub struct KafkaParameters {
        /// The brokers to ask first.
        bootstrap: Servers = param("bootstrapServers").from(METADATA_OR_ENV),
        /// The group whose lag counts.
        pub group: String = param("consumerGroup").from(METADATA_OR_ENV),
        /// The topic. Without it, every topic that the group has committed offsets for counts.
        pub topic: Option<String> = param("topic").from(METADATA_OR_ENV),
        /// The lag that one replica should handle.
        pub threshold: Positive<i64> = param("lagThreshold").default("10").local(),
        /// The lag above which the workload wakes from zero.
        pub activation: u64 = param("activationLagThreshold").default("0").local(),
        /// The consumers' own `auto.offset.reset`. It sets the lag of a partition with no offset.
        pub offset_reset: OffsetReset = param("offsetResetPolicy").default("latest"),
        /// Gives no lag to a partition with no offset.
        pub zero_without_offset: bool = param("scaleToZeroOnInvalidOffset").default("false"),
        /// The partitions of `topic` that count, such as `1,2,5-8`. All, if unset.
        pub partitions: Vec<PartitionRange> = param("partitionLimitation"),
        /// Leaves out partitions whose committed offset has not moved for 15 seconds.
        pub exclude_stuck: bool = param("excludePersistentLag").default("false"),
        /// Allows more replicas than partitions.
        allow_idle: bool = param("allowIdleConsumers").default("false").local(),
        /// Allows no more replicas than partitions with lag. Needs `topic`.
        limit_to_lagging: bool = param("limitToPartitionsWithLag").default("false").local(),
        /// Asks for a number of replicas that divides the number of partitions. Needs `topic`.
        even_shares: bool = param("ensureEvenDistributionOfPartitions").default("false").local(),
        /// The brokers' version. Any will do: each broker is asked what it speaks.
        _version: Option<String> = param("version").local(),
        /// Whether to use TLS. `unsafeSsl`, `ca`, `cert` and `key` apply to brokers only with it.
        tls: TlsSwitch = param("tls").from(METADATA_OR_AUTH).default("disable"),
        /// The SASL mechanism. `plaintext` is PLAIN. `gssapi` is refused.
        sasl: Sasl = param("sasl").from(METADATA_OR_AUTH).default("none"),
        /// The SASL user, or the OAuth client's id.
        username: Option<String> = param("username").from(AUTH),
        /// The SASL password, or the OAuth client's secret.
        password: Option<Secret> = param("password").from(AUTH),
        /// Where `oauthbearer` gets its token. `aws_msk_iam` is refused.
        token_provider: TokenProvider =
            param("saslTokenProvider").from(METADATA_OR_AUTH).default("bearer"),
        /// The token endpoint, asked with the client credentials grant.
        token_url: Option<Url> = param("oauthTokenEndpointUri").from(AUTH),
        /// The OAuth scopes to ask for.
        scopes: Vec<String> = param("scopes").from(AUTH),
        /// SASL extensions to send with the token.
        extensions: BTreeMap<String, Secret> = param("oauthExtensions").from(AUTH),
        /// The region of `aws_msk_iam`. Other mechanisms ignore it.
        _aws_region: Option<String> = param("awsRegion"),
        /// The realm of `gssapi`. Other mechanisms ignore it.
        _realm: Option<String> = param("realm").from(AUTH),
        /// The keytab of `gssapi`. Other mechanisms ignore it.
        _keytab: Option<Secret> = param("keytab").from(AUTH),
        /// The `krb5.conf` of `gssapi`. Other mechanisms ignore it.
        _config: Option<String> = param("kerberosConfig").from(AUTH),
        /// The service name of `gssapi`. Other mechanisms ignore it.
        _service: Option<String> = param("kerberosServiceName").from(AUTH),
        /// Turns FAST off in `gssapi`. Other mechanisms ignore it.
        _no_fast: Option<bool> = param("kerberosDisableFAST").from(AUTH),
        ..certificates: TlsParameters,
    }
}

impl KafkaParameters {
    /// What holds the number of replicas down.
    pub fn cap(&self) -> Result<Cap, ConfigError> {
        const LAGGING: &str = "limitToPartitionsWithLag";
        const EVEN: &str = "ensureEvenDistributionOfPartitions";
        let clash = |other| Err(ConfigError::invalid(LAGGING, format!("cannot go with {other}")));
        let (cap, flag) = match (self.limit_to_lagging, self.even_shares, self.allow_idle) {
            (true, true, _) => return clash(EVEN),
            (true, _, true) => return clash("allowIdleConsumers"),
            (true, ..) => (Cap::LaggingPartitions, LAGGING),
            (_, true, _) => (Cap::EvenShares, EVEN),
            (.., true) => return Ok(Cap::None),
            _ => return Ok(Cap::Partitions),
        };
        let needed = || ConfigError::missing("topic", format!("{flag} needs it"));
        self.topic.as_ref().map(|_| cap).ok_or_else(needed)
    }

    /// Checks what the types alone do not.
    pub fn check_sizes(&self) -> Result<(), ConfigError> {
        let at_most = |parameter, size, limit, unit| match size > limit {
            true => Err(ConfigError::invalid(parameter, format!("has over {limit} {unit}"))),
            false => Ok(()),
        };
        at_most("bootstrapServers", self.bootstrap.0.len(), MAX_BOOTSTRAP_SERVERS, "servers")?;
        at_most("partitionLimitation", self.partitions.len(), MAX_PARTITION_RANGES, "items")?;
        at_most("consumerGroup", self.group.len(), i16::MAX as usize, "bytes")?;
        at_most("topic", self.topic.as_ref().map_or(0, String::len), 249, "bytes")
    }

    /// How to reach the cluster.
    pub fn settings(&self, host: &Host) -> Result<Settings, ConfigError> {
        let login = self.login(host)?;
        let tls = self.certificates.settings();
        let tls = (self.tls == TlsSwitch::Enable).then(|| tls.build(host)).transpose()?;
        Ok(Settings { bootstrap: self.bootstrap.0.clone(), tls, login })
    }

    fn login(&self, host: &Host) -> Result<Option<Login>, ConfigError> {
        let mechanism = match self.sasl {
            Sasl::None => return Ok(None),
            Sasl::Plain => "PLAIN",
            Sasl::ScramSha256 => "SCRAM-SHA-256",
            Sasl::ScramSha512 => "SCRAM-SHA-512",
            Sasl::OAuthBearer => return self.token_login(host).map(Some),
            Sasl::Gssapi => return Err(ConfigError::unsupported("sasl", NO_KERBEROS)),
        };
        let (username, password) =
            (needed(&self.username, "username")?, needed(&self.password, "password")?);
        Ok(Some(Login::Password { mechanism, username, password }))
    }

    fn token_login(&self, host: &Host) -> Result<Login, ConfigError> {
        if self.token_provider == TokenProvider::AwsMskIam {
            return Err(ConfigError::unsupported("saslTokenProvider", NO_IAM));
        }
        let sendable = |(key, value): (&String, &Secret)| {
            key != "auth"
                && key.bytes().all(|byte| byte.is_ascii_alphabetic())
                && !value.expose().contains(char::is_control)
        };
        if !self.extensions.iter().all(sendable) {
            let rule = "a key must be letters only, and not auth; a value must be printable";
            return Err(ConfigError::invalid("oauthExtensions", rule));
        }
        const URL: &str = "oauthTokenEndpointUri";
        let grant = Grant {
            client_id: needed(&self.username, "username")?,
            client_secret: Some(needed(&self.password, "password")?),
            url: needed(&self.token_url, URL)?,
            scopes: self.scopes.join(" "),
            extra_fields: None,
        };
        // The client certificate and `unsafeSsl` are meant for the brokers.
        let tls = TlsSettings { ca: self.certificates.ca.clone(), ..TlsSettings::default() };
        let tokens =
            TokenSource::shared(grant, &tls, host).map_err(|error| match &*error.parameter {
                "ca" => error,
                _ => ConfigError { parameter: URL.into(), ..error },
            })?;
        Ok(Login::Token { tokens, extensions: self.extensions.clone() })
    }
}

fn needed<T: Clone>(value: &Option<T>, parameter: &str) -> Result<T, ConfigError> {
    let message = "this sasl mechanism needs it, in a TriggerAuthentication";
    value.clone().ok_or_else(|| ConfigError::missing(parameter, message))
}

/// One address or more.
struct Servers(Vec<Address>);

impl Value for Servers {
    const QUOTABLE: bool = Address::QUOTABLE;

    fn type_name() -> String {
        Vec::<Address>::type_name()
    }

    fn parse(text: &str) -> Result<Self, String> {
        let servers = Vec::parse(text)?;
        if servers.is_empty() { Err("must list a host:port".into()) } else { Ok(Self(servers)) }
    }
}

/// One partition number, or a range of them.
pub struct PartitionRange(pub RangeInclusive<i32>);

impl Value for PartitionRange {
    fn type_name() -> String {
        "number or range".into()
    }

    fn parse(text: &str) -> Result<Self, String> {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        match (first.trim().parse(), last.trim().parse()) {
            (Ok(first), Ok(last)) if first <= last => Ok(Self(first..=last)),
            _ => Err("must be a partition number, or a rising range such as 5-8".into()),
        }
    }
}
