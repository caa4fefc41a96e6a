//! A trigger's parameters: a subject, a layout of servers, and the connection to them.

use std::sync::Arc;

use upswell_scaler::{
    ConfigError, Inputs,
    Origin::{Auth, Env, Metadata},
    Param, Parameters, Secret, Trigger,
    net::Address,
    param, parameters,
    params::Positive,
    tls::{Tls, TlsSettings, TlsSwitch},
};

use crate::{
    count::Count,
    node::Login,
    route::{Route, Seeds},
};

const MAX_ADDRESSES: usize = 256;

/// All the parameters of one trigger type.
pub struct RedisParameters<S, L> {
    pub subject: S,
    pub layout: L,
    pub connection: Connection,
}

impl<S: Subject, L: Layout> Parameters for RedisParameters<S, L> {
    fn declare() -> Vec<Param> {
        [S::declare(), L::declare(), Connection::declare()].concat()
    }

    fn parse(inputs: &Inputs, errors: &mut Vec<ConfigError>) -> Option<Self> {
        let subject = S::parse(inputs, errors);
        let layout = L::parse(inputs, errors);
        let connection = Connection::parse(inputs, errors);
        Some(Self { subject: subject?, layout: layout?, connection: connection? })
    }
}

/// What a trigger measures.
pub trait Subject: Parameters + 'static {
    /// The count that one replica should handle.
    fn target(&self) -> Result<u64, ConfigError>;
    /// The count above which the trigger is active.
    fn activation(&self) -> i64;
    /// What to count.
    fn count(self) -> Count;
}

parameters! {
    /// A list, or another collection.
    pub struct List {
        /// The key of a list, set, sorted set or hash.
        name: String = param("listName"),
        /// Items for each replica.
        length: Positive<u64> = param("listLength").default("5").local(),
        /// The trigger is active above this many items.
        activation: i64 = param("activationListLength").default("0").local(),
    }
}

impl Subject for List {
    fn target(&self) -> Result<u64, ConfigError> {
        Ok(self.length.0)
    }

    fn activation(&self) -> i64 {
        self.activation
    }

    fn count(self) -> Count {
        Count::Items { key: self.name }
    }
}

parameters! {
    /// A stream.
    pub struct Stream {
        /// The key of the stream.
        stream: String = param("stream"),
        /// The consumer group to measure. Without it, the stream's length is measured.
        group: Option<String> = param("consumerGroup"),
        /// Entries for each replica, without a group.
        length: u64 = param("streamLength").default("5").local(),
        /// Unacknowledged entries for each replica, with a group and no `lagCount`.
        pending: u64 = param("pendingEntriesCount").default("5").local(),
        /// Undelivered entries for each replica. Above 0, the group's lag is measured.
        lag: u64 = param("lagCount").default("0").local(),
        /// The trigger is active above this many entries, whichever is measured.
        activation: i64 = param("activationLagCount").default("0").local(),
    }
}

impl Subject for Stream {
    fn target(&self) -> Result<u64, ConfigError> {
        let (name, target) = match (&self.group, self.lag) {
            (None, _) => ("streamLength", self.length),
            (Some(_), 0) => ("pendingEntriesCount", self.pending),
            (Some(_), lag) => ("lagCount", lag),
        };
        if target == 0 { Err(ConfigError::invalid(name, "must be above 0")) } else { Ok(target) }
    }

    fn activation(&self) -> i64 {
        self.activation
    }

    fn count(self) -> Count {
        match (self.stream, self.group, self.lag) {
            (stream, None, _) => Count::Entries { stream },
            (stream, Some(group), 0) => Count::Pending { stream, group },
            (stream, Some(group), _) => Count::Lag { stream, group },
        }
    }
}

/// How the servers are arranged.
pub trait Layout: Parameters + 'static {
    /// The way from the trigger's addresses to its key.
    fn route(self, seeds: Seeds) -> Route;
}

parameters! {
    /// One server.
    pub struct Single {
        /// The database that holds the key.
        database: u32 = param("databaseIndex").default("0"),
    }
}

impl Layout for Single {
    fn route(self, seeds: Seeds) -> Route {
        Route::single(seeds, self.database)
    }
}

/// A cluster. It has only database 0, so it adds no parameters.
pub struct Cluster;

impl Parameters for Cluster {
    fn declare() -> Vec<Param> {
        Vec::new()
    }

    fn parse(_: &Inputs, _: &mut Vec<ConfigError>) -> Option<Self> {
        Some(Self)
    }
}

impl Layout for Cluster {
    fn route(self, seeds: Seeds) -> Route {
        Route::cluster(seeds)
    }
}

parameters! {
    /// A master that sentinels point to.
    pub struct Sentinel {
        /// The name that the sentinels know the master by.
        master: String = param("sentinelMaster").from(&[Metadata, Auth, Env]),
        /// The user on the sentinels.
        username: Option<String> = param("sentinelUsername").from(&[Metadata, Auth, Env]),
        /// The password of the sentinels.
        password: Option<Secret> = param("sentinelPassword").from(&[Metadata, Auth, Env]),
        ..server: Single,
    }
}

impl Layout for Sentinel {
    fn route(self, seeds: Seeds) -> Route {
        let Self { master, username, password, server } = self;
        let sentinel_login = Login { username, password, ..seeds.login.clone() };
        let master_login = Login { database: server.database, ..seeds.login };
        Route::sentinel(Seeds { login: sentinel_login, ..seeds }, master, Arc::new(master_login))
    }
}

parameters! {
    /// Where the servers are, and how to log in.
    pub struct Connection {
        /// The server, some nodes of the cluster, or the sentinels.
        addresses: Vec<Address> =
            param("address").aliases(&["addresses"]).from(&[Metadata, Auth, Env]),
        /// Hosts, in place of `address` or after it.
        hosts: Vec<String> = param("host").aliases(&["hosts"]).from(&[Metadata, Env, Auth]),
        /// The port of each host.
        ports: Vec<u16> = param("port").aliases(&["ports"]).from(&[Metadata, Env, Auth]),
        /// The ACL user.
        username: Option<String> = param("username").from(&[Metadata, Env, Auth]),
        /// The password.
        password: Option<Secret> = param("password").from(&[Metadata, Env, Auth]),
        /// Connect with TLS. Without this or `tls`, the certificates below have no effect.
        enable_tls: Option<bool> = param("enableTLS"),
        /// Connect with TLS, in place of `enableTLS`.
        tls: Option<TlsSwitch> = param("tls").from(&[Auth]),
        /// Accept any server certificate.
        unsafe_ssl: bool = param("unsafeSsl").default("false"),
        /// PEM certificates to trust, beside the usual roots.
        ca: Option<String> = param("ca").from(&[Auth]),
        /// The client certificate, as PEM.
        cert: Option<String> = param("cert").aliases(&["Cert"]).from(&[Auth]),
        /// Its private key, as PEM.
        key: Option<Secret> = param("key").from(&[Auth]),
        /// The password of an encrypted PKCS#8 key.
        key_password: Option<Secret> = param("keyPassword").from(&[Auth]),
    }
}

impl Connection {
    /// The addresses to start from, and the login for them.
    pub fn seeds(self, trigger: &Trigger) -> Result<Seeds, ConfigError> {
        let tls = self.tls(trigger)?;
        let addresses = self.addresses()?;
        let login = Login { username: self.username, password: self.password, database: 0, tls };
        Ok(Seeds { addresses, login, patience: trigger.host.timeout / 2 })
    }

    fn addresses(&self) -> Result<Vec<Address>, ConfigError> {
        let (hosts, ports) = (self.hosts.len(), self.ports.len());
        if hosts != ports && hosts > 0 && ports > 0 {
            let message = format!("needs one port for each host: got {ports} for {hosts}");
            return Err(ConfigError::invalid("port", message));
        }
        let mut addresses = self.addresses.clone();
        for (host, &port) in self.hosts.iter().zip(&self.ports) {
            let address = Address::new(host, port);
            addresses.push(address.map_err(|cause| ConfigError::invalid("host", cause))?);
        }
        match addresses.len() {
            0 if hosts > 0 => Err(ConfigError::missing("port", "required with host")),
            0 => Err(ConfigError::missing("address", "required, unless host and port are given")),
            1..=MAX_ADDRESSES => Ok(addresses),
            _ => Err(ConfigError::invalid("address", format!("more than {MAX_ADDRESSES} given"))),
        }
    }

    fn tls(&self, trigger: &Trigger) -> Result<Option<Tls>, ConfigError> {
        match (self.enable_tls, self.tls) {
            (Some(_), Some(_)) => Err(ConfigError::invalid(
                "enableTLS",
                "cannot be set together with tls in the TriggerAuthentication",
            )),
            (Some(true), _) | (_, Some(TlsSwitch::Enable)) => {
                let settings = TlsSettings {
                    ca: self.ca.clone(),
                    cert: self.cert.clone(),
                    key: self.key.clone(),
                    key_password: self.key_password.clone(),
                    unsafe_ssl: self.unsafe_ssl,
                    ..TlsSettings::default()
                };
                settings.build(&trigger.host).map(Some)
            }
            _ => Ok(None),
        }
    }
}
