//! TLS for a scaler's connections, from the parameters that KEDA's scalers have in common.
//!
//! ```text
//! let tls = TlsSettings { ca, cert, key, ..TlsSettings::default() }.build(&trigger.host)?;
//! let stream = connections::dial(&address, Some((&tls, address.host()))).await?;
//! ```

mod identity;
mod parameters;
mod verifier;

use std::sync::Arc;

pub use rustls;
use rustls::{
    ClientConfig,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, pem::PemObject},
};

pub use self::parameters::{TlsParameters, TlsSwitch};
use self::verifier::Verifier;
use crate::{ConfigError, Host, Secret, Shared};

/// What a trigger says about TLS. Errors name the parameters `ca`, `cert`, `key` and `keyPassword`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TlsSettings {
    /// PEM certificates to trust beside the system's and the operator's.
    pub ca: Option<String>,
    /// The client's certificate chain, as PEM.
    pub cert: Option<String>,
    /// The client's private key, as PEM.
    pub key: Option<Secret>,
    /// Opens `key`, if that is encrypted PKCS#8.
    pub key_password: Option<Secret>,
    /// Accepts any server certificate.
    pub unsafe_ssl: bool,
    /// Accepts a certificate for any name, as `sslmode=verify-ca` does. The system's roots are then
    /// left out, since anybody can get a certificate from them.
    pub any_name: bool,
}

/// A client configuration. Those built from equal settings are equal, so one can key a [`Shared`].
#[derive(Clone)]
pub struct Tls(Arc<ClientConfig>);

impl TlsSettings {
    /// Checks the settings, and gives the configuration that all triggers with them share.
    pub fn build(&self, host: &Host) -> Result<Tls, ConfigError> {
        static CONFIGS: Shared<(TlsSettings, String), ClientConfig> = Shared::new();
        let key = (self.clone(), host.extra_roots.clone());
        CONFIGS.get_or_try(key, |_| self.client_config(host)).map(Tls)
    }

    fn client_config(&self, host: &Host) -> Result<ClientConfig, ConfigError> {
        let provider = Arc::new(provider());
        let verifier = Verifier::new(self, host, provider.signature_verification_algorithms)?;
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(|error| ConfigError::invalid("tls", error))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        match (&self.cert, &self.key) {
            (None, None) => Ok(builder.with_no_client_auth()),
            (None, Some(_)) => Err(ConfigError::missing("cert", "a client key needs it")),
            (Some(_), None) => Err(ConfigError::missing("key", "a client certificate needs it")),
            (Some(cert), Some(key)) => {
                let chain = certificates("cert", cert)?;
                let key = identity::private_key(key, self.key_password.as_ref())?;
                builder.with_client_auth_cert(chain, key).map_err(identity::unusable)
            }
        }
    }
}

impl Tls {
    /// The configuration, with no ALPN protocol set.
    pub fn client_config(&self) -> Arc<ClientConfig> {
        Arc::clone(&self.0)
    }

    /// Whether it presents a client certificate.
    pub fn has_identity(&self) -> bool {
        self.0.client_auth_cert_resolver.has_certs()
    }
}

impl PartialEq for Tls {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Tls {}

/// The cryptography behind all of upswell's TLS.
#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, and is the only provider here"
)]
pub fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

fn certificates(parameter: &str, pem: &str) -> Result<Vec<CertificateDer<'static>>, ConfigError> {
    // The PEM parser's errors quote the text, which may be a key in the wrong place.
    let parsed = CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<Vec<_>, _>>();
    let found = parsed.ok().filter(|certificates| !certificates.is_empty());
    found.ok_or_else(|| ConfigError::invalid(parameter, "must hold certificates in PEM form"))
}
