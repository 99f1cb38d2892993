//! A Unix server socket.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::{self, SocketAddr};
use std::path::Path;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_core::Stream;
use socket2::{Domain, SockAddr};
use wakeline_reactor::Source;

use crate::error::during;
use crate::net::UnixStream;
use crate::net::acceptor::{Acceptor, BACKLOG};
use crate::net::socket::{open_stream, socket_basics};

/// A Unix socket that accepts connections. It is also an endless [`Stream`] of them.
pub struct UnixListener {
    source: Source<net::UnixListener>,
    acceptor: Acceptor,
}

socket_basics!(UnixListener, net::UnixListener, SocketAddr);

impl UnixListener {
    fn new(listener: net::UnixListener) -> Self {
        UnixListener {
            source: Source::new(listener),
            acceptor: Acceptor::default(),
        }
    }

    /// Creates a socket at `path` and listens on it. The file stays when the listener is dropped.
    ///
    /// On Linux, a leading NUL byte makes `path` an abstract name, which has no file.
    pub fn bind<P: AsRef<Path>>(path: P) -> io::Result<UnixListener> {
        let path = path.as_ref();
        let listen = || {
            let socket = open_stream(Domain::UNIX)?;
            socket.bind(&SockAddr::unix(path)?)?;
            socket.listen(BACKLOG.into())?;
            Ok(Self::new(OwnedFd::from(socket).into()))
        };
        listen().map_err(|error| during(format_args!("bind to {path:?}"), error))
    }

    /// Waits for a connection, and returns it with the peer's address.
    ///
    /// Errors are as for [`TcpListener::accept`](crate::net::TcpListener::accept). Cancel safe: if
    /// the future is dropped, no connection was accepted.
    pub async fn accept(&self) -> io::Result<(UnixStream, SocketAddr)> {
        self.acceptor.accept(&self.source, accept).await
    }

    /// Polls [`accept`](Self::accept).
    pub fn poll_accept(&self, cx: &mut Context<'_>) -> Poll<io::Result<(UnixStream, SocketAddr)>> {
        self.acceptor.poll_accept(cx, &self.source, accept)
    }
}

impl Stream for UnixListener {
    type Item = io::Result<UnixStream>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.poll_accept(cx).map_ok(|(stream, _)| stream).map(Some)
    }
}

fn accept(listener: &net::UnixListener) -> io::Result<(UnixStream, SocketAddr)> {
    let (socket, peer) = listener.accept()?;
    Ok((UnixStream::from_std(socket)?, peer))
}
