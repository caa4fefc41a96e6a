//! The TLS parameters that KEDA's message broker scalers have in common.

use super::TlsSettings;
use crate::{Origin::Auth, Secret, choice, param, parameters};

choice! {
    /// The value of a `tls` parameter.
    pub enum TlsSwitch { Enable = "enable", Disable = "disable" }
}

parameters! {
    /// `unsafeSsl`, `ca`, `cert`, `key` and `keyPassword`, to include in a scaler's parameters.
    pub struct TlsParameters {
        /// Accepts any server certificate.
        unsafe_ssl: bool = param("unsafeSsl").default("false"),
        /// PEM certificates to trust beside the system's.
        pub ca: Option<String> = param("ca").from(&[Auth]),
        /// The PEM client certificate.
        cert: Option<String> = param("cert").from(&[Auth]),
        /// The PEM private key of `cert`.
        key: Option<Secret> = param("key").from(&[Auth]),
        /// Opens `key`, if that is encrypted PKCS#8.
        key_password: Option<Secret> = param("keyPassword").from(&[Auth]),
    }
}

impl TlsParameters {
    /// The settings that they stand for.
    pub fn settings(&self) -> TlsSettings {
        let (ca, cert) = (self.ca.clone(), self.cert.clone());
        let (key, key_password) = (self.key.clone(), self.key_password.clone());
        TlsSettings { ca, cert, key, key_password, unsafe_ssl: self.unsafe_ssl, any_name: false }
    }
}
