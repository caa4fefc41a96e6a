//! Talking to MySQL.

use std::time::Duration;

use upswell_scaler::{ReadError, async_trait, tls::Tls};

use super::{
    dsn::Dsn,
    login::Session,
    wire::{Failure, Outcome, Row, Shape, Wire},
};
use crate::{
    answer::{Answer, no_rows, number, one_column},
    pool::Database,
};

/// A MySQL database, and everything needed to reach it.
#[derive(Clone, PartialEq)]
pub struct MySql {
    pub dsn: Dsn,
    pub tls: Option<Tls>,
    /// When the server stops a query by itself.
    pub deadline: Duration,
}

/// A session that is ready for queries.
pub struct Connection {
    session: Session,
    /// Which server it is on, where one address stands for several.
    server: Option<Row>,
}

#[async_trait]
impl Database for MySql {
    type Connection = Connection;

    async fn connect(&self) -> Result<Connection, ReadError> {
        let mut session = Session::open(&self.dsn, self.tls.as_ref()).await?;
        self.set_up(&mut session.wire).await?;
        Ok(Connection { server: which_server(&mut session.wire).await?, session })
    }

    async fn ask(&self, on: &mut Connection, query: &str) -> Result<Answer, ReadError> {
        let wire = &mut on.session.wire;
        wire.execute("START TRANSACTION READ ONLY").await?;
        let answer = match first_row(wire, query).await {
            Err(Failure::Refused(error)) => Answer::Whole(Err(error)),
            outcome => outcome?,
        };
        if let Answer::Whole(_) = answer {
            wire.execute("ROLLBACK").await?;
        }
        Ok(answer)
    }

    async fn cancel(&self, Connection { session, server }: Connection) {
        let kill = format!("KILL {}", session.id);
        drop(session);
        let Ok(mut other) = Session::open(&self.dsn, self.tls.as_ref()).await else { return };
        // On another server, the same id is somebody else's session.
        if which_server(&mut other.wire).await.is_ok_and(|reached| reached == server) {
            let _ = other.wire.execute(&kill).await;
        }
    }
}

impl MySql {
    async fn set_up(&self, wire: &mut Wire) -> Result<(), Failure> {
        let options = &self.dsn.options;
        let limits = [
            format!("SET SESSION max_execution_time = {}", self.deadline.as_millis()),
            // MariaDB's.
            format!("SET SESSION max_statement_time = {}", self.deadline.as_secs()),
        ];
        // A proxy may know neither, and `cancel` does not depend on them.
        unless_refused(first_accepted(wire, &limits).await)?;

        let collation = options.collation.as_ref();
        let collate = collation.map(|name| format!(" COLLATE {name}")).unwrap_or_default();
        let names = options.charsets.iter().map(|charset| format!("SET NAMES {charset}{collate}"));
        first_accepted(wire, &names.collect::<Vec<_>>()).await?;
        if let Some(name) = collation {
            wire.execute(&format!("SET collation_connection = {name}")).await?;
        }
        for (name, value) in &options.variables {
            let statement = format!("SET {name} = {value}");
            // Prepared first, so that the value cannot carry a second statement.
            wire.describe(&statement).await?;
            wire.execute(&statement).await?;
        }
        // This also covers a procedure that commits, and goes on outside the transaction.
        wire.execute("SET SESSION TRANSACTION READ ONLY").await.map(drop)
    }
}

async fn first_row(wire: &mut Wire, query: &str) -> Result<Answer, Failure> {
    // Only a single statement can be prepared, so no second one can undo READ ONLY.
    let Shape { placeholders, columns } = wire.describe(query).await?;
    let fit = match placeholders {
        // A procedure's columns are known only once it has run.
        0 if query.get(..4).is_some_and(|word| word.eq_ignore_ascii_case("call")) => Ok(()),
        0 => one_column(columns.into()),
        _ => Err(ReadError::query("the query has a placeholder, and nothing fills it")),
    };
    if let Err(error) = fit {
        return Ok(Answer::Whole(Err(error)));
    }
    let Outcome { row, ended } = wire.query(query).await?;
    let value = row.ok_or_else(no_rows).and_then(|mut row| {
        one_column(row.len())?;
        number(row.pop().flatten().as_deref())
    });
    Ok(if ended { Answer::Whole(value) } else { Answer::CutShort(value) })
}

async fn which_server(wire: &mut Wire) -> Result<Option<Row>, Failure> {
    Ok(unless_refused(wire.execute("SELECT @@hostname, @@port").await)?.flatten())
}

/// Runs statements until the server accepts one.
async fn first_accepted(wire: &mut Wire, statements: &[String]) -> Result<(), Failure> {
    let mut outcome = Ok(());
    for statement in statements {
        outcome = wire.execute(statement).await.map(drop);
        if !matches!(outcome, Err(Failure::Refused(_))) {
            break;
        }
    }
    outcome
}

fn unless_refused<T>(outcome: Result<T, Failure>) -> Result<Option<T>, Failure> {
    match outcome {
        Err(Failure::Refused(_)) => Ok(None),
        outcome => outcome.map(Some),
    }
}
