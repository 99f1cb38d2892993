//! A Unix server socket.

use std::io;
use std::path::Path;
use std::task::{Context, Poll, ready};

use wakeline_io::net as layer;

use super::SocketAddr;
use crate::net::UnixStream;

/// A Unix socket that accepts connections.
pub struct UnixListener(layer::UnixListener);

socket!(UnixListener, std::os::unix::net::UnixListener);

impl UnixListener {
    /// Listens at `path`. On Linux, a leading NUL byte makes it an abstract name.
    #[track_caller]
    pub fn bind<P: AsRef<Path>>(path: P) -> io::Result<UnixListener> {
        Self::attach(layer::UnixListener::bind(path))
    }

    /// Listens at `socket_addr`.
    #[track_caller]
    pub fn bind_addr(socket_addr: &SocketAddr) -> io::Result<UnixListener> {
        Self::attach(layer::UnixListener::bind_addr(&socket_addr.0))
    }

    /// The address that this socket is bound to.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.local_addr().map(SocketAddr)
    }

    /// Waits for a connection, and returns it with the peer's address. Cancel safe.
    pub async fn accept(&self) -> io::Result<(UnixStream, SocketAddr)> {
        let (stream, peer) = self.0.accept().await?;
        Ok((UnixStream::accepted(stream)?, peer.into()))
    }

    /// Polls [`accept`](Self::accept).
    pub fn poll_accept(&self, cx: &mut Context<'_>) -> Poll<io::Result<(UnixStream, SocketAddr)>> {
        let (stream, peer) = ready!(self.0.poll_accept(cx))?;
        Poll::Ready(Ok((UnixStream::accepted(stream)?, peer.into())))
    }
}
