//! The `mysql` trigger.

mod database;
mod dsn;
mod login;
mod wire;

use upswell_scaler::{
    ConfigError, Metric,
    Origin::{Auth, Env, Metadata},
    Secret, Shared, Trigger,
    net::Address,
    param, parameters,
    tls::{Tls, TlsSettings},
};

pub use self::database::MySql;
use self::dsn::{DEFAULT_PORT, Dsn, Options, TlsMode};
use crate::{Dialect, Query, answer::server_deadline, pool::Pool};

static POOLS: Shared<MySql, Pool<MySql>> = Shared::new();

parameters! {
    /// The parameters of a `mysql` trigger.
    pub struct MySqlParameters {
        /// One statement that gives one number. It runs in a read-only transaction.
        query: String = param("query"),
        /// The value for each replica.
        target: f64 = param("queryValue").local(),
        /// The trigger is active above this value.
        activation: f64 = param("activationQueryValue").default("0").local(),
        /// The Go driver's form, `user:password@tcp(host:3306)/dbname?tls=true`. It replaces the
        /// next five.
        connection: Option<Secret> = param("connectionString").from(&[Auth, Env]),
        /// The server. Required without `connectionString`.
        host: Option<String> = param("host").from(&[Metadata, Auth]),
        /// Its port, if not 3306.
        port: Option<u16> = param("port").from(&[Metadata, Auth]),
        /// The database.
        dbname: Option<String> = param("dbName").from(&[Metadata, Auth]),
        /// The user.
        user: Option<String> = param("username").from(&[Metadata, Auth, Env]),
        /// The user's password.
        password: Option<Secret> = param("password").from(&[Auth, Env]),
        /// Has no effect, as in KEDA.
        _metric_name: Option<String> = param("metricName").local(),
        /// PEM certificates to trust with `tls=true`, beside the usual roots. Not in KEDA.
        ca: Option<String> = param("ca").from(&[Auth]),
        /// The client certificate, as PEM. Not in KEDA.
        cert: Option<String> = param("cert").from(&[Auth]),
        /// Its private key, as PEM and not encrypted. Not in KEDA.
        key: Option<Secret> = param("key").from(&[Auth]),
    }
}

impl MySqlParameters {
    fn dsn(&self) -> Result<Dsn, ConfigError> {
        if let Some(connection) = &self.connection {
            let dsn = dsn::parse(connection.expose());
            return dsn.map_err(|cause| ConfigError::invalid("connectionString", cause));
        }
        let missing = || ConfigError::missing("host", "required, unless connectionString is given");
        let host = self.host.as_deref().ok_or_else(missing)?;
        let address = Address::new(host, self.port.unwrap_or(DEFAULT_PORT));
        Ok(Dsn {
            address: address.map_err(|cause| ConfigError::invalid("host", cause))?,
            user: self.user.clone().unwrap_or_default(),
            password: self.password.clone(),
            dbname: self.dbname.clone().unwrap_or_default(),
            options: Options::default(),
        })
    }

    /// KEDA names the metric after all that follows the last `/`, options included.
    fn metric_name(&self) -> String {
        let name = match &self.connection {
            Some(connection) => connection.expose().rsplit('/').next(),
            None => self.dbname.as_deref(),
        };
        format!("mysql-{}", name.unwrap_or_default())
    }

    fn tls(&self, mode: TlsMode, trigger: &Trigger) -> Result<Option<Tls>, ConfigError> {
        let given = [("ca", &self.ca), ("cert", &self.cert)];
        if mode == TlsMode::Off
            && let Some((name, _)) = given.into_iter().find(|(_, value)| value.is_some())
        {
            return Err(ConfigError::invalid(name, "needs tls=true in connectionString"));
        }
        let (ca, cert, key) = (self.ca.clone(), self.cert.clone(), self.key.clone());
        let unsafe_ssl = mode == TlsMode::Unverified;
        let settings = TlsSettings { ca, cert, key, unsafe_ssl, ..TlsSettings::default() };
        match settings.build(&trigger.host) {
            Err(error) if error.parameter == "keyPassword" => {
                Err(ConfigError::unsupported("key", "must not be encrypted"))
            }
            outcome => outcome.map(|tls| (mode != TlsMode::Off).then_some(tls)),
        }
    }
}

impl Dialect for MySql {
    type Parameters = MySqlParameters;

    fn query(given: MySqlParameters, trigger: &Trigger) -> Result<Query<Self>, ConfigError> {
        let target = trigger.target("queryValue", Some(given.target))?;
        let dsn = given.dsn()?;
        let tls = given.tls(dsn.options.tls, trigger)?;
        let database = Self { dsn, tls, deadline: server_deadline(&trigger.host) };
        let pool = POOLS.get_or(database, |database| Pool::new(database.clone()));
        let metric = Metric::new(&given.metric_name(), target);
        Ok(Query::new(pool, given.query, metric, given.activation))
    }

    fn address(&self) -> &Address {
        &self.dsn.address
    }

    fn password(&self) -> Option<&Secret> {
        self.dsn.password.as_ref()
    }
}
