//! What the real MySQL of the other tests never sends: older logins, and malformed replies.

use std::net::SocketAddr;

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};
use upswell_scaler::{ReadError, Step};

use crate::account::mysql;

const OK: &[u8] = b"\0\0\0\x02\0\0\0";
/// It ends a script, so that a test can tell that the login got this far.
const DENIED: &[u8] = b"\xff\x15\x04#28000end of script";
const NONCE: &[u8] = b"abcdefghijklmnopqrst";

/// Version 8.0.0, with no TLS.
fn greeting(plugin: &str) -> Vec<u8> {
    let flags = b"\0\xff\xf7\x2d\x02\0\x0f\0\x15\0\0\0\0\0\0\0\0\0\0";
    let (start, rest) = NONCE.split_at(8);
    [b"\x0a8.0.0\0\x01\0\0\0", start, flags, rest, b"\0", plugin.as_bytes(), b"\0"].concat()
}

fn switch_to(plugin: &str) -> Vec<u8> {
    [b"\xfe", plugin.as_bytes(), b"\0", NONCE, b"\0"].concat()
}

/// Greets, answers each packet with the next of `replies`, and hangs up. Gives the packets it got.
async fn play(mut stream: TcpStream, plugin: &str, replies: &[&[u8]]) -> Vec<Vec<u8>> {
    let frame = |sequence: u8, packet: &[u8]| {
        [&packet.len().to_le_bytes()[..3], &[sequence], packet].concat()
    };
    stream.write_all(&frame(0, &greeting(plugin))).await.unwrap();
    let mut heard = Vec::new();
    for reply in replies {
        let Ok(header) = stream.read_u32_le().await else { break };
        let mut packet = vec![0; (header & 0xff_ffff) as usize];
        stream.read_exact(&mut packet).await.unwrap();
        heard.push(packet);
        stream.write_all(&frame((header >> 24) as u8 + 1, reply)).await.unwrap();
    }
    heard
}

async fn read(options: &str, plugin: &str, replies: &[&[u8]]) -> (ReadError, Vec<Vec<u8>>) {
    let listener = TcpListener::bind(SocketAddr::from(([127, 0, 0, 1], 0))).await.unwrap();
    let dsn = format!("u:correct-horse@tcp({})/d?{options}", listener.local_addr().unwrap());
    let trigger = mysql().auth("connectionString", dsn);
    let server = async { play(listener.accept().await.unwrap().0, plugin, replies).await };
    tokio::join!(trigger.read_error(), server)
}

#[tokio::test]
async fn a_result_that_claims_endless_columns_is_an_error() {
    let columns = [&[0xfe], &(1_u64 << 50).to_le_bytes()[..]].concat();
    let (error, _) = read("", "mysql_native_password", &[OK, &columns]).await;
    assert_eq!(error.step, Step::Parse, "{error}");
}

#[tokio::test]
async fn a_request_for_a_local_file_gets_none() {
    let (error, heard) = read("", "mysql_native_password", &[OK, b"\xfbjobs.csv"]).await;
    assert!(error.message.contains("local file"), "{error}");
    let local_files = 0x80;
    assert_eq!(heard[0][0] & local_files, 0, "the client offered files");
}

#[tokio::test]
async fn a_public_key_that_is_malformed_or_huge_is_an_error() {
    let pem = |body: &str| format!("\x01-----BEGIN PUBLIC KEY-----{body}-----END PUBLIC KEY-----");
    for (key, want) in [(pem("AAAA"), "malformed"), (pem(&"A".repeat(4000)), "over 1536 bytes")] {
        let (error, _) = read("", "caching_sha2_password", &[b"\x01\x04", key.as_bytes()]).await;
        assert!(error.step == Step::Auth && error.message.contains(want), "{error}");
    }
}

#[tokio::test]
async fn the_native_plugin_gets_its_proof_at_once_or_after_a_switch() {
    // SHA1(password) XOR SHA1(nonce, SHA1(SHA1(password)))
    let proof = b"\xa3\x28\xf1\xfa\xb2\x54\x63\x67\x53\xca\x9b\x7e\x74\x25\xa0\xbe\x91\x82\xd6\xfa";
    let (error, heard) = read("", "mysql_native_password", &[DENIED]).await;
    assert_eq!(error, ReadError::new(Step::Auth, "ERROR 1045 (28000): end of script"));
    assert!(heard[0].windows(proof.len()).any(|part| part == proof));

    let switch = switch_to("mysql_native_password");
    assert_eq!(read("", "caching_sha2_password", &[&switch, DENIED]).await.1[1], proof);
}

#[tokio::test]
async fn a_password_goes_in_the_clear_only_where_that_is_allowed() {
    let script = [&switch_to("mysql_clear_password"), DENIED];
    let (_, heard) = read("allowCleartextPasswords=true", "", &script).await;
    assert_eq!(heard[1], b"correct-horse\0");

    for (switch, want) in [
        (script[0], "allowCleartextPasswords"),
        (&switch_to("client_ed25519"), "client_ed25519"),
        (b"\xfe", "mysql_old_password"),
    ] {
        let (error, heard) = read("", "", &[switch, DENIED]).await;
        assert!(error.step == Step::Auth && error.message.contains(want), "{error}");
        assert_eq!(heard.len(), 1);
    }
}

#[tokio::test]
async fn a_server_without_tls_is_used_only_where_that_is_allowed() {
    for (options, step, packets) in [
        ("tls=true", Step::Tls, 0),
        ("tls=skip-verify", Step::Tls, 0),
        ("tls=preferred", Step::Auth, 1),
        ("tls=true&allowFallbackToPlaintext=true", Step::Auth, 1),
    ] {
        let (error, heard) = read(options, "mysql_native_password", &[DENIED]).await;
        assert_eq!((error.step, heard.len()), (step, packets), "{options}: {error}");
    }
}
