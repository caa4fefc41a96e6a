//! The Go driver's connection strings, TLS, and procedures.

use upswell_scaler::{Step, conformance::TestTrigger};
use upswell_testkit::Ca;

use crate::{
    account::{Account, PASSWORD, mysql},
    server::Engine::MySql,
};

fn dsn(account: &Account, host: &str, options: &str) -> TestTrigger {
    let (port, name) = (account.server.port, account.name);
    mysql()
        .auth("connectionString", format!("{name}:{PASSWORD}@tcp({host}:{port})/{name}?{options}"))
}

#[tokio::test]
async fn a_connection_string_carries_settings() {
    let account = Account::new(MySql, "dialects").await;
    for (options, query) in [
        ("parseTime=true&timeout=5s", "SELECT count(*) = 3 FROM jobs"),
        ("time_zone=%27%2B01:00%27", "SELECT @@time_zone = '+01:00'"),
        ("charset=absent,latin1", "SELECT @@character_set_client = 'latin1'"),
        ("collation=utf8mb4_bin", "SELECT @@collation_connection = 'utf8mb4_bin'"),
        ("transaction_read_only=0", "SELECT @@transaction_read_only"),
        (
            "",
            "SELECT host LIKE '%:%' FROM information_schema.processlist WHERE id = connection_id()",
        ),
    ] {
        let trigger = dsn(&account, "127.0.0.1", options).with("host", "unused");
        assert_eq!(trigger.with("query", query).value().await, 1.0, "{query}");
    }
    for options in ["no_such_variable=1", "autocommit=1;DELETE+FROM+jobs"] {
        assert_eq!(dsn(&account, "127.0.0.1", options).read_error().await.step, Step::Query);
    }
}

#[tokio::test]
async fn tls_checks_what_the_go_driver_checks() {
    let account = Account::new(MySql, "modes").await;
    account.admin("ALTER USER modes REQUIRE SSL").await;
    let (ours, other) = (&*account.server.ca.pem(), &*Ca::new("other").unwrap().pem());
    for (tls, host, ca, want) in [
        ("false", "127.0.0.1", "", Some(Step::Auth)),
        ("preferred", "127.0.0.1", "", None),
        ("skip-verify", "127.0.0.1", "", None),
        ("true", "localhost", ours, None),
        ("true", "localhost", "", Some(Step::Tls)),
        ("true", "localhost", other, Some(Step::Tls)),
        ("true", "127.0.0.1", ours, Some(Step::Tls)),
    ] {
        let outcome = dsn(&account, host, &format!("tls={tls}")).auth("ca", ca).read().await;
        assert_eq!(outcome.as_ref().err().map(|error| error.step), want, "{tls}: {outcome:?}");
    }

    let verified =
        dsn(&account, "localhost", "tls=true").host(|host| host.extra_roots = ours.into());
    assert_eq!(verified.value().await, 3.0);
    account.admin("ALTER USER modes REQUIRE X509").await;
    assert_eq!(verified.read_error().await.step, Step::Auth);
    let client = account.server.ca.client("modes").unwrap();
    assert_eq!(verified.auth("cert", client.cert).auth("key", client.key).value().await, 3.0);
}

#[tokio::test]
async fn a_password_is_accepted_whether_or_not_the_server_has_cached_it() {
    let account = Account::new(MySql, "logins").await;
    for tls in ["tls=false", "tls=skip-verify"] {
        // Setting a password clears the cache.
        account.admin(&format!("ALTER USER logins IDENTIFIED BY '{PASSWORD}'")).await;
        for cached in [false, true] {
            assert_eq!(dsn(&account, "127.0.0.1", tls).value().await, 3.0, "{tls} {cached}");
        }
    }
    account.admin("ALTER USER logins IDENTIFIED BY ''").await;
    let bare = account.trigger("SELECT count(*) FROM logins.jobs").without("dbName");
    assert_eq!(bare.without("password").value().await, 3.0);
}

#[tokio::test]
async fn an_account_may_use_the_older_sha256_plugin() {
    let account = Account::new(MySql, "older").await;
    let set =
        |password| format!("ALTER USER older IDENTIFIED WITH sha256_password BY '{password}'");
    account.admin(&set(PASSWORD)).await;
    for tls in ["tls=false", "tls=skip-verify"] {
        assert_eq!(dsn(&account, "127.0.0.1", tls).value().await, 3.0, "{tls}");
    }
    account.admin(&set("")).await;
    let trigger = account.trigger("SELECT count(*) FROM jobs");
    assert_eq!(trigger.read_error().await.step, Step::Auth);
    assert_eq!(trigger.without("password").value().await, 3.0);
}

/// The server pretends that an unknown user has some plugin, picked by chance.
#[tokio::test]
async fn an_unknown_user_is_denied_whichever_plugin_the_server_names() {
    let account = Account::new(MySql, "known").await;
    for number in 0..12 {
        let trigger = account.trigger("SELECT 1").with("username", format!("unknown{number}"));
        let error = trigger.read_error().await;
        assert!(error.step == Step::Auth && error.message.contains("ERROR 1045"), "{error}");
    }
}

#[tokio::test]
async fn a_procedure_gives_its_first_result_and_cannot_write_by_committing() {
    let account = Account::new(MySql, "calls").await;
    for (name, body) in [
        ("two", "SELECT 4; SELECT 5"),
        ("blank", "SELECT id FROM jobs WHERE id > 9; SELECT 5"),
        ("wipe", "COMMIT; DELETE FROM jobs; SELECT 1"),
    ] {
        account.admin(&format!("CREATE PROCEDURE calls.{name}() BEGIN {body}; END")).await;
    }
    assert_eq!(account.trigger("CALL two()").value().await, 4.0);
    for (query, want) in
        [("call blank()", "no rows"), ("CALL wipe()", "READ ONLY"), ("SELECT ?", "placeholder")]
    {
        let error = account.trigger(query).read_error().await;
        assert!(error.message.contains(want), "{query}: {error}");
    }
}
