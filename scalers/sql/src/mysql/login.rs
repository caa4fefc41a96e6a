//! From a new connection to a session: the greeting, TLS, and the password.

use std::panic::catch_unwind;

use futures::FutureExt;
use mysql_common::{
    collations::CollationId,
    constants::{CapabilityFlags as Flags, Command},
    io::ParseBuf,
    packets::{AuthPlugin, HandshakePacket, HandshakeResponse, SslRequest},
    proto::MySerialize,
    scramble::{scramble_native, scramble_sha256},
};
use upswell_scaler::{ReadError, Secret, Step, tls::Tls};

use super::{
    dsn::Dsn,
    wire::{OK, Wire},
};
use crate::answer::MAX_REPLY_BYTES;

/// Neither several statements in one query, nor local files.
const WANTED: Flags = Flags::CLIENT_PROTOCOL_41
    .union(Flags::CLIENT_LONG_PASSWORD)
    .union(Flags::CLIENT_SECURE_CONNECTION)
    .union(Flags::CLIENT_PLUGIN_AUTH)
    .union(Flags::CLIENT_CONNECT_ATTRS)
    .union(Flags::CLIENT_TRANSACTIONS)
    .union(Flags::CLIENT_MULTI_RESULTS)
    .union(Flags::CLIENT_PS_MULTI_RESULTS);

/// For any server since this one, the library asks for [`COLLATION`].
const OLDEST_SERVER: (u16, u16, u16) = (5, 5, 3);
const COLLATION: u8 = CollationId::UTF8MB4_GENERAL_CI as u8;

/// Room for 8,192 bits. The server chooses the key, and the work grows with the cube of its size.
const MAX_KEY_BYTES: usize = 1536;

const SWITCH_PLUGIN: u8 = 0xfe;
/// The messages of `caching_sha2_password`.
const MORE: u8 = 1;
const SEND_KEY: u8 = 2;
const PROOF_ACCEPTED: u8 = 3;
const SEND_PASSWORD: u8 = 4;

/// The library does not know this plugin. It has its own way to ask for the key.
const SHA256: &[u8] = b"sha256_password";
const SHA256_SEND_KEY: u8 = 1;

/// A connection that has logged in.
pub struct Session {
    pub wire: Wire,
    /// The server's number for it.
    pub id: u32,
}

impl Session {
    pub async fn open(dsn: &Dsn, tls: Option<&Tls>) -> Result<Self, ReadError> {
        let mut wire = Wire::open(&dsn.address).await?;
        let packet = wire.receive().await?;
        let greeting: HandshakePacket =
            ParseBuf(&packet).parse(()).map_err(|_| wire.malformed())?;
        let offered = greeting.capabilities();
        let tls = match tls {
            Some(_) if offered.contains(Flags::CLIENT_SSL) => tls,
            Some(_) if !dsn.options.plaintext_fallback => {
                return Err(wire.error(Step::Tls, "the server does not offer TLS"));
            }
            _ => None,
        };
        let mut flags = WANTED & offered;
        flags.set(Flags::CLIENT_SSL, tls.is_some());
        flags.set(Flags::CLIENT_CONNECT_WITH_DB, !dsn.dbname.is_empty());
        if let Some(tls) = tls {
            wire.send(&bytes(&SslRequest::new(flags, MAX_REPLY_BYTES as u32, COLLATION))).await?;
            wire = wire.secure(tls).await?;
        }

        let login = Login { dsn, encrypted: tls.is_some(), nonce: greeting.nonce() };
        // If the account has another plugin, the server says so next.
        let plugin = greeting.auth_plugin().filter(|it| *it == AuthPlugin::CachingSha2Password);
        let plugin = plugin.unwrap_or(AuthPlugin::MysqlNativePassword);
        let attributes = [("program_name".into(), "upswell".into())];
        let response = bytes(&HandshakeResponse::new(
            Some(login.proof(&plugin)?),
            OLDEST_SERVER,
            Some(dsn.user.as_bytes()),
            (!dsn.dbname.is_empty()).then_some(dsn.dbname.as_bytes()),
            Some(plugin),
            flags,
            flags.contains(Flags::CLIENT_CONNECT_ATTRS).then(|| attributes.into()),
            MAX_REPLY_BYTES as u32,
        ));
        wire.send(&response).await?;
        login.finish(&mut wire).await?;
        Ok(Self { wire, id: greeting.connection_id() })
    }
}

/// Says goodbye if that takes no waiting, or the server would count an aborted client.
impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.wire.command(Command::COM_QUIT, &[]).now_or_never();
    }
}

struct Login<'a> {
    dsn: &'a Dsn,
    encrypted: bool,
    nonce: Vec<u8>,
}

impl Login<'_> {
    /// Answers the server until it accepts: at most a switch of plugin, and one message of that.
    async fn finish(mut self, wire: &mut Wire) -> Result<(), ReadError> {
        for _ in 0..3 {
            match &wire.receive().await?[..] {
                [OK, ..] => return Ok(()),
                [SWITCH_PLUGIN] => return Err(unsupported(&AuthPlugin::MysqlOldPassword)),
                [SWITCH_PLUGIN, rest @ ..] => {
                    let mut rest = ParseBuf(rest);
                    let plugin = AuthPlugin::from_bytes(rest.eat_null_str());
                    self.nonce = rest.0.strip_suffix(&[0]).unwrap_or(rest.0).into();
                    match plugin.as_bytes() {
                        SHA256 => self.send_password(wire, SHA256_SEND_KEY).await?,
                        _ => wire.send(&self.proof(&plugin)?).await?,
                    }
                }
                [MORE, PROOF_ACCEPTED] => {}
                [MORE, SEND_PASSWORD] => self.send_password(wire, SEND_KEY).await?,
                _ => break,
            }
        }
        Err(wire.malformed())
    }

    /// Sends the password itself: under TLS, or else under the key that `key_request` asks for.
    async fn send_password(&self, wire: &mut Wire, key_request: u8) -> Result<(), ReadError> {
        if self.encrypted || self.password().is_empty() {
            return wire.send(&self.cleartext()).await;
        }
        wire.send(&[key_request]).await?;
        let key = wire.receive().await?;
        wire.send(&self.encrypt(&key)?).await
    }

    fn password(&self) -> &[u8] {
        self.dsn.password.as_ref().map_or("", Secret::expose).as_bytes()
    }

    fn cleartext(&self) -> Vec<u8> {
        [self.password(), &[0]].concat()
    }

    /// Scrambled, an empty password is no bytes.
    fn proof(&self, plugin: &AuthPlugin) -> Result<Vec<u8>, ReadError> {
        let (nonce, password) = (&self.nonce, self.password());
        match plugin {
            AuthPlugin::MysqlNativePassword => {
                Ok(scramble_native(nonce, password).map(Vec::from).unwrap_or_default())
            }
            AuthPlugin::CachingSha2Password => {
                Ok(scramble_sha256(nonce, password).map(Vec::from).unwrap_or_default())
            }
            AuthPlugin::MysqlClearPassword if self.dsn.options.cleartext_passwords => {
                Ok(self.cleartext())
            }
            AuthPlugin::MysqlClearPassword => {
                Err(ReadError::new(Step::Auth, "the account needs allowCleartextPasswords=true"))
            }
            other => Err(unsupported(other)),
        }
    }

    fn encrypt(&self, key: &[u8]) -> Result<Vec<u8>, ReadError> {
        let unusable = |why| ReadError::new(Step::Auth, format!("the server's public key {why}"));
        if key.len() > MAX_KEY_BYTES {
            return Err(unusable(format!("has over {MAX_KEY_BYTES} bytes")));
        }
        let pairs = self.cleartext().into_iter().zip(self.nonce.iter().cycle());
        let masked: Vec<u8> = pairs.map(|(byte, mask)| byte ^ mask).collect();
        // The library has no way to fail but a panic.
        catch_unwind(|| mysql_common::crypto::encrypt(&masked, key))
            .map_err(|_| unusable("is malformed, or too short for the password".into()))
    }
}

fn unsupported(plugin: &AuthPlugin) -> ReadError {
    let name = String::from_utf8_lossy(plugin.as_bytes());
    ReadError::new(Step::Auth, format!("the account's plugin {name} is not supported"))
}

fn bytes(packet: &impl MySerialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    packet.serialize(&mut bytes);
    bytes
}
