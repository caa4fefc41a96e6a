//! A few connections to one server, for protocols that answer one request at a time.

use std::time::Duration;

use parking_lot::Mutex;
use rustls::pki_types::ServerName;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    sync::Semaphore,
    time::Instant,
};
use tokio_rustls::TlsConnector;

use crate::{ReadError, Step, net::Address, tls::Tls};

/// The most connections in one set.
const MAX_CONNECTIONS: usize = 4;

/// Load balancers forget a quiet connection, some after four minutes, and tell neither end.
const MAX_IDLE: Duration = Duration::from_secs(120);

/// A TCP stream, with or without TLS.
pub type Stream = Box<dyn Io>;

/// What a [`Stream`] can do.
pub trait Io: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Io for T {}

/// Connects to `address`. With `tls`, the server's certificate must be for the name given.
pub async fn dial(address: &Address, tls: Option<(&Tls, &str)>) -> Result<Stream, ReadError> {
    let stream = Box::new(address.connect().await?);
    match tls {
        Some((tls, name)) => secure(stream, address, tls, name).await,
        None => Ok(stream),
    }
}

/// Starts TLS on a stream to `address`, for protocols that begin without it. The server's
/// certificate must be for `name`.
pub async fn secure(
    stream: Stream,
    address: &Address,
    tls: &Tls,
    name: &str,
) -> Result<Stream, ReadError> {
    let name = ServerName::try_from(name.to_owned())
        .map_err(|error| ReadError::new(Step::Tls, format!("{address}: {error}")))?;
    match TlsConnector::from(tls.client_config()).connect(name, stream).await {
        Ok(stream) => Ok(Box::new(stream)),
        Err(error) => {
            Err(ReadError { step: Step::Tls, ..ReadError::transport(&address.to_string(), &error) })
        }
    }
}

/// Up to four connections, opened as they are needed.
///
/// An exchange owns its connection, and hands it back when it is over. One that fails or is dropped
/// at its deadline takes the connection with it, so no later exchange can read its reply.
pub struct Connections<C> {
    idle: Mutex<Vec<(C, Instant)>>,
    turns: Semaphore,
}

impl<C> Default for Connections<C> {
    fn default() -> Self {
        Self { idle: Mutex::default(), turns: Semaphore::new(MAX_CONNECTIONS) }
    }
}

impl<C> Connections<C> {
    /// Runs `exchange` on an idle connection, or else on the one that `open` gives. If an idle one
    /// fails at [`Step::Connect`], as it does after a restart, the exchange runs again on a new one.
    pub async fn run<T, Open, Exchange>(
        &self,
        open: impl FnOnce() -> Open,
        exchange: impl Fn(C) -> Exchange,
    ) -> Result<T, ReadError>
    where
        Open: Future<Output = Result<C, ReadError>>,
        Exchange: Future<Output = Result<(C, T), ReadError>>,
    {
        let _turn = self.turns.acquire().await;
        if let Some(connection) = self.take() {
            match exchange(connection).await {
                Err(error) if error.step == Step::Connect => {}
                outcome => return outcome.map(|done| self.put_back(done)),
            }
        }
        // Boxed, since a handshake's future is large and seldom needed.
        exchange(Box::pin(open()).await?).await.map(|done| self.put_back(done))
    }

    fn take(&self) -> Option<C> {
        let mut idle = self.idle.lock();
        idle.retain(|(_, since)| since.elapsed() < MAX_IDLE);
        idle.pop().map(|(connection, _)| connection)
    }

    fn put_back<T>(&self, (connection, value): (C, T)) -> T {
        self.idle.lock().push((connection, Instant::now()));
        value
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use futures::{FutureExt, future::join_all};

    use super::*;

    /// Connections that are numbered from 1 as they open.
    #[derive(Default)]
    struct Numbered(Connections<usize>, Cell<usize>);

    impl Numbered {
        /// The number of the connection that answered. Those up to `broken` fail.
        async fn ask(&self, broken: usize) -> Result<usize, ReadError> {
            let open = || async {
                self.1.set(self.1.get() + 1);
                Ok(self.1.get())
            };
            let exchange = |number| async move {
                tokio::task::yield_now().await;
                let failure = ReadError::new(Step::Connect, "reset");
                if number > broken { Ok((number, number)) } else { Err(failure) }
            };
            self.0.run(open, exchange).await
        }
    }

    #[tokio::test]
    async fn many_exchanges_share_a_few_connections() {
        let set = Numbered::default();
        assert!(join_all((0..50).map(|_| set.ask(0))).await.iter().all(Result::is_ok));
        assert_eq!(set.1.get(), MAX_CONNECTIONS);
    }

    #[tokio::test]
    async fn a_dropped_or_broken_connection_is_replaced() {
        let set = Numbered::default();
        assert_eq!((set.ask(0).await, set.ask(0).await), (Ok(1), Ok(1)));
        assert_eq!(set.ask(0).now_or_never(), None);
        assert_eq!(set.ask(0).await, Ok(2));
        assert_eq!(set.ask(2).await, Ok(3));
        assert!(set.ask(9).await.is_err());
        assert_eq!(set.1.get(), 4, "a new connection gets one try");
    }
}
