//! The `postgresql` trigger.

mod database;
mod dsn;
mod settings;

use upswell_scaler::{
    ConfigError, Metric,
    Origin::{Auth, Env, Metadata},
    Secret, Shared, Trigger,
    net::Address,
    param, parameters,
    tls::TlsSettings,
};

use self::dsn::Keywords;
pub use self::settings::Postgres;
use crate::{Dialect, Query, pool::Pool};

static POOLS: Shared<Postgres, Pool<Postgres>> = Shared::new();

parameters! {
    /// The parameters of a `postgresql` trigger.
    pub struct PostgresParameters {
        /// One statement that gives one number. It runs in a read-only transaction.
        query: String = param("query"),
        /// The value for each replica. Required, unless a formula gives the target.
        target: Option<f64> = param("targetQueryValue").local(),
        /// The trigger is active above this value.
        activation: f64 = param("activationTargetQueryValue").default("0").local(),
        /// A libpq connection string, as a URL or as `key=value` pairs. It replaces the next six.
        connection: Option<Secret> = param("connection").from(&[Auth, Env]),
        /// The server, or several between commas. Required without `connection`.
        host: Option<String> = param("host").from(&[Auth, Metadata]),
        /// Its port, or one for each server. Required without `connection`.
        port: Option<String> = param("port").from(&[Auth, Metadata]),
        /// The user. Required without `connection`.
        user: Option<String> = param("userName").from(&[Auth, Metadata]),
        /// The database. Required without `connection`.
        dbname: Option<String> = param("dbName").from(&[Auth, Metadata]),
        /// `disable`, `allow`, `prefer`, `require`, `verify-ca` or `verify-full`. Required without
        /// `connection`.
        sslmode: Option<String> = param("sslmode").from(&[Auth, Metadata]),
        /// The user's password.
        password: Option<Secret> = param("password").from(&[Auth, Env]),
        /// PEM certificates to trust, in place of an `sslrootcert` file. Not in KEDA.
        ca: Option<String> = param("ca").from(&[Auth]),
        /// The client certificate as PEM, in place of an `sslcert` file. Not in KEDA.
        cert: Option<String> = param("cert").from(&[Auth]),
        /// Its private key as PEM, in place of an `sslkey` file. Not in KEDA.
        key: Option<Secret> = param("key").from(&[Auth]),
        /// The password of an encrypted PKCS#8 key. Not in KEDA.
        key_password: Option<Secret> = param("keyPassword").from(&[Auth]),
    }
}

impl PostgresParameters {
    /// The separate parameters, each with its libpq keyword.
    fn fields(&self) -> [(&'static str, &'static str, &Option<String>); 5] {
        [
            ("host", "host", &self.host),
            ("port", "port", &self.port),
            ("userName", "user", &self.user),
            ("dbName", "dbname", &self.dbname),
            ("sslmode", "sslmode", &self.sslmode),
        ]
    }

    fn keywords(&self) -> Result<Keywords, ConfigError> {
        if let Some(connection) = &self.connection {
            let keywords = dsn::parse(connection.expose());
            return keywords.map_err(|cause| ConfigError::invalid("connection", cause));
        }
        let mut keywords = Keywords::new();
        for (name, keyword, value) in self.fields() {
            let missing = || ConfigError::missing(name, "required, unless connection is given");
            keywords.insert(keyword.into(), value.clone().ok_or_else(missing)?);
        }
        keywords.extend(self.password.iter().map(|it| ("password".into(), it.expose().into())));
        Ok(keywords)
    }

    /// Turns an error about a keyword into one about the parameter that it came from.
    fn blame(&self, error: ConfigError) -> ConfigError {
        if self.connection.is_some() {
            return ConfigError {
                parameter: "connection".into(),
                message: error.to_string(),
                ..error
            };
        }
        match self.fields().into_iter().find(|(_, keyword, _)| *keyword == error.parameter) {
            Some((name, ..)) => ConfigError { parameter: name.into(), ..error },
            None => error,
        }
    }
}

impl Dialect for Postgres {
    type Parameters = PostgresParameters;

    fn query(given: PostgresParameters, trigger: &Trigger) -> Result<Query<Self>, ConfigError> {
        let metric = Metric::new("postgresql", trigger.target("targetQueryValue", given.target)?);
        let login = settings::Login::new(given.keywords()?).map_err(|error| given.blame(error))?;
        let PostgresParameters { ca, cert, key, key_password, .. } = given;
        let certificates = TlsSettings { ca, cert, key, key_password, ..TlsSettings::default() };
        let database = Self::new(login, certificates, &trigger.host)?;
        let pool = POOLS.get_or(database, |database| Pool::new(database.clone()));
        Ok(Query::new(pool, given.query, metric, given.activation))
    }

    fn address(&self) -> &Address {
        &self.login.servers[0]
    }

    fn password(&self) -> Option<&Secret> {
        self.login.password.as_ref()
    }
}
