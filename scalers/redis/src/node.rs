//! One connection to one server, which every trigger with the same login shares.

use std::{error::Error, sync::Arc};

use redis::{
    AsyncConnectionConfig, Cmd, RedisConnectionInfo, RedisError, ServerError, Value,
    aio::MultiplexedConnection, cmd,
};
use tokio::sync::Mutex;
use tokio_util::task::AbortOnDropHandle;
use upswell_scaler::{
    ReadError, Secret, Shared, Step,
    connections::{Stream, dial},
    net::{Address, Bounded},
    tls::Tls,
};

const MAX_REPLY_BYTES: usize = 4 << 20;

static NODES: Shared<(Address, Arc<Login>), Node> = Shared::new();

/// What a server says to a command: a value, or a refusal that leaves the connection sound.
pub type Reply = Result<Value, ServerError>;

/// Everything about a connection but its address.
#[derive(Clone, PartialEq)]
pub struct Login {
    pub username: Option<String>,
    pub password: Option<Secret>,
    pub database: u32,
    pub tls: Option<Tls>,
}

/// A server, as seen with one login.
pub struct Node {
    pub address: Address,
    pub login: Arc<Login>,
    link: parking_lot::Mutex<Option<Arc<Link>>>,
    /// Held while connecting, so that a crowd of triggers opens one connection.
    connecting: Mutex<()>,
}

#[derive(Clone, Copy)]
enum Message<'a> {
    Plain(&'a Cmd),
    Asking(&'a Cmd),
}

/// An open connection. It closes when its last request ends.
struct Link {
    requests: MultiplexedConnection,
    _driver: AbortOnDropHandle<()>,
}

impl Node {
    /// The node that all triggers with this address and login use.
    pub fn shared(address: Address, login: &Arc<Login>) -> Arc<Self> {
        NODES.get_or((address, login.clone()), |(address, login)| Self {
            address: address.clone(),
            login: login.clone(),
            link: None.into(),
            connecting: Mutex::new(()),
        })
    }

    /// Sends a command.
    pub async fn send(&self, command: &Cmd) -> Result<Reply, ReadError> {
        self.deliver(Message::Plain(command)).await
    }

    /// Sends a command about a cluster slot that this node is still importing.
    pub async fn send_asking(&self, command: &Cmd) -> Result<Reply, ReadError> {
        self.deliver(Message::Asking(command)).await
    }

    async fn deliver(&self, message: Message<'_>) -> Result<Reply, ReadError> {
        // A connection that sat idle may have outlived its server, so it gets a second chance.
        if let Some(link) = self.current() {
            match self.send_on(link, message).await {
                Err(error) if error.step == Step::Connect => {}
                outcome => return outcome,
            }
        }
        self.send_on(self.connect().await?, message).await
    }

    async fn send_on(&self, link: Arc<Link>, message: Message<'_>) -> Result<Reply, ReadError> {
        let mut request = Request { node: self, link, answered: false };
        let reply = request.link.send(message).await.map_err(|error| self.broken(&error))?;
        request.answered = true;
        Ok(reply)
    }

    fn current(&self) -> Option<Arc<Link>> {
        self.link.lock().clone()
    }

    async fn connect(&self) -> Result<Arc<Link>, ReadError> {
        let _turn = self.connecting.lock().await;
        if let Some(link) = self.current() {
            return Ok(link);
        }
        let tls = self.login.tls.as_ref().map(|tls| (tls, self.address.host()));
        let link = Link::open(dial(&self.address, tls).await?).await;
        let link = Arc::new(link.map_err(|error| self.broken(&error))?);
        self.log_in(&link).await?;
        *self.link.lock() = Some(link.clone());
        Ok(link)
    }

    async fn log_in(&self, link: &Link) -> Result<(), ReadError> {
        let send = async |command: &mut Cmd| {
            let reply = link.send(Message::Plain(command)).await;
            reply.map_err(|error| self.broken(&error))
        };
        let Login { username, password, database, .. } = &*self.login;
        if let Some(password) = password
            && let Err(error) = send(cmd("AUTH").arg(username).arg(password.expose())).await?
            // KEDA's client logs in to a server that asks for no password, too.
            && !says(&error, "without any password configured")
        {
            return Err(ReadError { step: Step::Auth, ..refusal(error) });
        }
        if *database != 0 {
            send(cmd("SELECT").arg(database)).await?.map_err(refusal)?;
        }
        Ok(())
    }

    fn broken(&self, error: &RedisError) -> ReadError {
        let address = self.address.to_string();
        // The library keeps the I/O error in an `Arc`, which hides it from a walk over the sources.
        let source = error.source();
        let shared = source.and_then(|it| it.downcast_ref::<Arc<dyn Error + Send + Sync>>());
        match shared {
            Some(cause) => ReadError::transport(&address, &**cause),
            None if error.is_io_error() => ReadError::transport(&address, error),
            // The library's own message quotes the reply.
            None => ReadError::parse(format!("{address} does not answer in Redis's protocol")),
        }
    }
}

impl Link {
    async fn open(stream: Stream) -> Result<Self, RedisError> {
        let info = RedisConnectionInfo::default().set_skip_set_lib_name();
        // The fetch has the deadline.
        let config = AsyncConnectionConfig::new().set_response_timeout(None);
        let stream = Bounded::new(stream, MAX_REPLY_BYTES);
        let (requests, driver) =
            MultiplexedConnection::new_with_config(&info, stream, config).await?;
        Ok(Self { requests, _driver: AbortOnDropHandle::new(tokio::spawn(driver)) })
    }

    async fn send(&self, message: Message<'_>) -> Result<Reply, RedisError> {
        let mut requests = self.requests.clone();
        let reply = match message {
            Message::Plain(command) => requests.send_packed_command(command).await?,
            Message::Asking(command) => {
                // As one pipeline, so that no other trigger's command comes between them.
                let mut both = redis::pipe();
                both.cmd("ASKING").add_command(command.clone());
                requests.send_packed_commands(&both, 0, 2).await?.pop().unwrap_or(Value::Nil)
            }
        };
        Ok(match reply {
            Value::ServerError(error) => Err(error),
            value => Ok(value),
        })
    }
}

/// Retires a connection that left a request unanswered, whether it broke or the fetch gave up. A
/// server that vanished without a word looks just like a slow one.
struct Request<'a> {
    node: &'a Node,
    link: Arc<Link>,
    answered: bool,
}

impl Drop for Request<'_> {
    fn drop(&mut self) {
        if !self.answered {
            self.node.link.lock().take_if(|current| Arc::ptr_eq(current, &self.link));
        }
    }
}

/// Whether the server's message holds `words`.
pub fn says(error: &ServerError, words: &str) -> bool {
    error.details().is_some_and(|details| details.contains(words))
}

/// A refusal as a failed reading.
pub fn refusal(error: ServerError) -> ReadError {
    let (step, advice) = match error.code() {
        "NOAUTH" | "WRONGPASS" | "NOPERM" | "DENIED" => (Step::Auth, ""),
        "LOADING" | "CLUSTERDOWN" | "MASTERDOWN" => (Step::Connect, ""),
        "MOVED" | "ASK" => (Step::Query, "; this is a cluster, so use a redis-cluster type"),
        _ => (Step::Query, ""),
    };
    let details = error.details().unwrap_or_default();
    ReadError::new(step, format!("{} {details}{advice}", error.code()))
}
