//! An HTTP server for tower services.

mod accept;
mod activity;
mod connection;
mod error;
mod in_flight;
mod lent;
mod listener;
mod supervisor;
mod transport;

use std::future::pending;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use hyper::body::{Body, Incoming};
use hyper::http::Extensions;
use hyper::{Request, Response};
use tower_service::Service;

pub use error::ServeError;
pub use listener::Listener;

type BoxError = Box<dyn std::error::Error + Send + Sync>;
type BoxFuture<T> = Pin<Box<dyn Future<Output = T> + Send>>;
type Annotate<A> = Box<dyn Fn(&A, &mut Extensions) + Send + Sync>;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// Serves HTTP/1 and HTTP/2, with upgrades, from an axum `Router` or any other tower service.
///
/// Await the result, after setting its options. Each connection is a task on the current wakeline
/// executor, and each request gets a clone of `service`.
///
/// End a `Router` with `.with_state(..)`, even if the state is `()`. Until then axum builds a
/// handler's route, with its layers, anew for each request.
///
/// # Errors
///
/// If there is no current executor, or the [shutdown timeout](Serve::shutdown_timeout) passes.
/// Nothing that a client does ends the server, and neither does a failed `accept`.
///
/// # Cancel safety
///
/// Dropping the future closes the listener and the connections, and cancels their requests.
pub fn serve<L: Listener, S>(listener: L, service: S) -> Serve<L, S> {
    Serve {
        listener,
        service,
        signal: Box::pin(pending()),
        shutdown_timeout: DEFAULT_TIMEOUT,
        options: Options {
            header_read_timeout: DEFAULT_TIMEOUT,
            annotate: None,
            on_error: Box::new(|_| {}),
            #[cfg(feature = "tls")]
            tls: None,
        },
    }
}

/// A server that has not started yet. See [`serve`].
#[must_use = "a server does nothing unless awaited"]
pub struct Serve<L: Listener, S> {
    listener: L,
    service: S,
    signal: BoxFuture<()>,
    shutdown_timeout: Duration,
    options: Options<L::Addr>,
}

/// The options that concern each connection.
struct Options<A> {
    header_read_timeout: Duration,
    annotate: Option<Annotate<A>>,
    on_error: Box<dyn Fn(&ServeError) + Send + Sync>,
    #[cfg(feature = "tls")]
    tls: Option<futures_rustls::TlsAcceptor>,
}

impl<L: Listener, S> Serve<L, S> {
    /// Once `signal` is ready, closes the listener and the idle connections, answers the requests
    /// that have arrived, and returns.
    ///
    /// A connection that was upgraded, such as a WebSocket, belongs to its handler and is not
    /// waited for.
    pub fn with_graceful_shutdown(
        mut self,
        signal: impl Future<Output = ()> + Send + 'static,
    ) -> Self {
        self.signal = Box::pin(signal);
        self
    }

    /// Limits a graceful shutdown. Connections that are still open then are closed, and the server
    /// fails with a `TimedOut` error that names their requests. The default is 30 s, and
    /// `Duration::MAX` waits forever.
    pub fn shutdown_timeout(mut self, timeout: Duration) -> Self {
        self.shutdown_timeout = timeout;
        self
    }

    /// Closes a connection that takes longer than this to send the head of a request. The default
    /// is 30 s, and `Duration::MAX` waits forever.
    ///
    /// For the first request it counts from the accept, so it covers the TLS handshake and the
    /// choice of protocol. After that, on HTTP/1, it counts from the previous response, so it also
    /// closes idle connections. An HTTP/2 client that has been silent for this long is pinged, and
    /// has as long again to answer.
    pub fn header_read_timeout(mut self, timeout: Duration) -> Self {
        // hyper adds it to an `Instant`, which panics on overflow.
        const DECADES: Duration = Duration::from_secs(30 * 365 * 24 * 60 * 60);
        self.options.header_read_timeout = timeout.min(DECADES);
        self
    }

    /// Puts `wrap(the peer's address)` in the extensions of each request.
    ///
    /// `.connect_info(axum::extract::ConnectInfo)` makes axum's extractor of that name work.
    pub fn connect_info<T>(mut self, wrap: impl Fn(L::Addr) -> T + Send + Sync + 'static) -> Self
    where
        T: Clone + Send + Sync + 'static,
    {
        self.options.annotate = Some(Box::new(move |peer, extensions| {
            extensions.insert(wrap(peer.clone()));
        }));
        self
    }

    /// Tells `hook` of each failed accept and failed connection. By default nobody is told.
    pub fn on_error(mut self, hook: impl Fn(&ServeError) + Send + Sync + 'static) -> Self {
        self.options.on_error = Box::new(hook);
        self
    }

    /// Serves HTTPS. If `config` names no ALPN protocols, it offers `h2` and `http/1.1`.
    #[cfg(feature = "tls")]
    pub fn tls(mut self, config: impl Into<Arc<rustls::ServerConfig>>) -> Self {
        let mut config = config.into();
        if config.alpn_protocols.is_empty() {
            Arc::make_mut(&mut config).alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        }
        self.options.tls = Some(config.into());
        self
    }
}

impl<L, S, B> IntoFuture for Serve<L, S>
where
    L: Listener,
    S: Service<Request<Incoming>, Response = Response<B>> + Clone + Send + 'static,
    S::Future: Send,
    S::Error: Into<BoxError>,
    B: Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
{
    type Output = io::Result<()>;
    type IntoFuture = Pin<Box<dyn Future<Output = io::Result<()>> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move {
            let executor = wakeline_executor::Handle::try_current().map_err(io::Error::other)?;
            let server = connection::Server::new(self.options, executor, self.shutdown_timeout);
            let server = Arc::new(server);
            let shared = server.clone();
            let service = self.service;
            let start = move |io, peer, activity| -> BoxFuture<()> {
                Box::pin(shared.clone().serve(io, peer, activity, service.clone()))
            };
            let acceptor = accept::Acceptor::new(self.listener, server, start);
            acceptor.run(self.signal, self.shutdown_timeout).await
        })
    }
}

impl<L: Listener, S> fmt::Debug for Serve<L, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Serve")
            .field("header_read_timeout", &self.options.header_read_timeout)
            .field("shutdown_timeout", &self.shutdown_timeout)
            .finish_non_exhaustive()
    }
}
