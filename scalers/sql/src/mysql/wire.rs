//! MySQL's packets, and the few commands that a trigger needs.
//!
//! The mysql_async driver allocates for as many columns as a reply claims, and a failed allocation
//! aborts the process. Here nothing is kept but one packet, and the first row.

use std::io;

use mysql_common::{
    constants::{Command, StatusFlags},
    io::ParseBuf,
};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use upswell_scaler::{
    ReadError, Step,
    connections::{Stream, dial, secure},
    net::Address,
    tls::Tls,
};

use crate::answer::{MAX_REPLY_BYTES, MAX_ROWS};

/// The first byte of a packet of each kind.
pub const OK: u8 = 0x00;
const LOCAL_FILE: u8 = 0xfb;
const END: u8 = 0xfe;
const ERROR: u8 = 0xff;
/// In place of a cell.
const NULL: u8 = 0xfb;

/// Why a command failed.
pub enum Failure {
    /// The server refused it, and awaits the next.
    Refused(ReadError),
    /// The connection is unfit for use.
    Broken(ReadError),
}

impl From<ReadError> for Failure {
    fn from(error: ReadError) -> Self {
        Self::Broken(error)
    }
}

impl From<Failure> for ReadError {
    fn from((Failure::Refused(error) | Failure::Broken(error)): Failure) -> Self {
        error
    }
}

/// The cells of a row as text, where `None` is NULL.
pub type Row = Vec<Option<String>>;

/// What a statement gave.
pub struct Outcome {
    /// The first row of its first result.
    pub row: Option<Row>,
    /// False if it has over [`MAX_ROWS`] rows, and is still running.
    pub ended: bool,
}

/// What a statement would take and give.
pub struct Shape {
    pub placeholders: u16,
    pub columns: u16,
}

/// Packets over a stream.
pub struct Wire {
    stream: Stream,
    address: Address,
    sequence: u8,
}

impl Wire {
    pub async fn open(address: &Address) -> Result<Self, ReadError> {
        Ok(Self { stream: dial(address, None).await?, address: address.clone(), sequence: 0 })
    }

    pub async fn secure(self, tls: &Tls) -> Result<Self, ReadError> {
        let stream = secure(self.stream, &self.address, tls, self.address.host()).await?;
        Ok(Self { stream, ..self })
    }

    /// Prepares a statement without running it. Only a single one can be prepared.
    pub async fn describe(&mut self, statement: &str) -> Result<Shape, Failure> {
        self.command(Command::COM_STMT_PREPARE, statement.as_bytes()).await?;
        let [OK, a, b, c, d, c0, c1, p0, p1, ..] = self.receive().await?[..] else {
            return Err(self.malformed().into());
        };
        let [columns, placeholders] = [[c0, c1], [p0, p1]].map(u16::from_le_bytes);
        self.skip_definitions(placeholders).await?;
        self.skip_definitions(columns).await?;
        self.command(Command::COM_STMT_CLOSE, &[a, b, c, d]).await?;
        Ok(Shape { placeholders, columns })
    }

    /// Runs a statement of upswell's own, which gives few rows or none.
    pub async fn execute(&mut self, statement: &str) -> Result<Option<Row>, Failure> {
        let Outcome { row, ended } = self.query(statement).await?;
        if ended { Ok(row) } else { Err(self.malformed().into()) }
    }

    /// Runs a statement. A procedure gives several results.
    pub async fn query(&mut self, statement: &str) -> Result<Outcome, Failure> {
        self.command(Command::COM_QUERY, statement.as_bytes()).await?;
        let (mut row, mut is_first_result) = (None, true);
        // Those of the result whose rows are being read.
        let mut columns = None;
        // Each turn reads a row, or the start or the end of a result.
        for _ in 0..MAX_ROWS + 2 {
            let packet = self.receive().await?;
            let status = match (columns, &packet[..]) {
                (None, [OK, rest @ ..]) => status_of(rest).ok_or_else(|| self.malformed())?,
                (None, [LOCAL_FILE, ..]) => {
                    return Err(self
                        .error(Step::Query, "the server asked for a local file")
                        .into());
                }
                (None, start) => {
                    let count = ParseBuf(start).checked_eat_lenenc_int();
                    let count = count.and_then(|count| count.try_into().ok());
                    let count = *columns.insert(count.ok_or_else(|| self.malformed())?);
                    self.skip_definitions(count).await?;
                    continue;
                }
                (Some(_), &[END, _, _, low, high]) => u16::from_le_bytes([low, high]),
                (Some(count), cells) => {
                    if is_first_result && row.is_none() {
                        row = Some(row_of(cells, count).ok_or_else(|| self.malformed())?);
                    }
                    continue;
                }
            };
            if status & StatusFlags::SERVER_MORE_RESULTS_EXISTS.bits() == 0 {
                return Ok(Outcome { row, ended: true });
            }
            (columns, is_first_result) = (None, false);
        }
        Ok(Outcome { row, ended: false })
    }

    async fn skip_definitions(&mut self, count: u16) -> Result<(), Failure> {
        for _ in 0..count {
            self.receive().await?;
        }
        if count > 0 && self.receive().await?.first() != Some(&END) {
            return Err(self.malformed().into());
        }
        Ok(())
    }

    pub async fn command(&mut self, command: Command, argument: &[u8]) -> Result<(), ReadError> {
        self.sequence = 0;
        self.send(&[&[command as u8], argument].concat()).await
    }

    /// No parameter is long enough to need the several packets that 16 MiB would.
    pub async fn send(&mut self, packet: &[u8]) -> Result<(), ReadError> {
        let framed = [&packet.len().to_le_bytes()[..3], &[self.sequence], packet].concat();
        self.sequence = self.sequence.wrapping_add(1);
        self.stream.write_all(&framed).await.map_err(|error| self.broken(&error))?;
        self.stream.flush().await.map_err(|error| self.broken(&error))
    }

    pub async fn receive(&mut self) -> Result<Vec<u8>, Failure> {
        let header = self.stream.read_u32_le().await.map_err(|error| self.broken(&error))?;
        let (length, sequence) = ((header & 0xff_ffff) as usize, (header >> 24) as u8);
        if length > MAX_REPLY_BYTES {
            let cause = format!("the reply is larger than {MAX_REPLY_BYTES} bytes, or not MySQL's");
            return Err(self.error(Step::Parse, &cause).into());
        }
        let mut packet = vec![0; length];
        self.stream.read_exact(&mut packet).await.map_err(|error| self.broken(&error))?;
        match packet[..] {
            // A server that is about to hang up says why out of turn.
            [ERROR, low, high, ref rest @ ..] => {
                Err(Failure::Refused(refusal(u16::from_le_bytes([low, high]), rest)))
            }
            _ if sequence != self.sequence => Err(self.malformed().into()),
            _ => {
                self.sequence = sequence.wrapping_add(1);
                Ok(packet)
            }
        }
    }

    pub fn error(&self, step: Step, cause: &str) -> ReadError {
        ReadError::new(step, format!("{}: {cause}", self.address))
    }

    pub fn malformed(&self) -> ReadError {
        self.error(Step::Parse, "the reply is not in MySQL's protocol")
    }

    fn broken(&self, error: &io::Error) -> ReadError {
        ReadError::transport(&self.address.to_string(), error)
    }
}

/// It follows the number of rows changed, and the last id inserted.
fn status_of(ok: &[u8]) -> Option<u16> {
    let mut ok = ParseBuf(ok);
    ok.checked_eat_lenenc_int()?;
    ok.checked_eat_lenenc_int()?;
    ok.checked_eat_u16_le()
}

fn row_of(packet: &[u8], columns: u16) -> Option<Row> {
    let mut rest = ParseBuf(packet);
    let cell = |_| match rest.0.first()? {
        &NULL => rest.checked_skip(1).then_some(None),
        _ => Some(Some(String::from_utf8_lossy(rest.checked_eat_lenenc_str()?).into())),
    };
    (0..columns).map(cell).collect()
}

fn refusal(code: u16, text: &[u8]) -> ReadError {
    let step = match code {
        // Access denied to a database, user or host; password expired; account locked.
        1044 | 1045 | 1130 | 1698 | 1820 | 1862 | 3118 => Step::Auth,
        // Too many connections; shutting down; host blocked; killed (MariaDB); idle for too long.
        1040 | 1203 | 1053 | 1129 | 1927 | 4031 => Step::Connect,
        // The server requires TLS.
        3159 => Step::Tls,
        _ => Step::Query,
    };
    let text = String::from_utf8_lossy(text);
    // A refusal in place of the greeting has no SQLSTATE.
    match text.strip_prefix('#').and_then(|rest| rest.split_at_checked(5)) {
        Some((state, text)) => ReadError::new(step, format!("ERROR {code} ({state}): {text}")),
        None => ReadError::new(step, format!("ERROR {code}: {text}")),
    }
}
