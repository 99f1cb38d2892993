//! A Unix server socket.

use std::os::fd::OwnedFd;
use std::os::unix::net::{self, SocketAddr};
use std::path::Path;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{fmt, io};

use futures_core::Stream;
use socket2::SockAddr;

use super::address;
use super::stream::UnixStream;
use crate::descriptor::lend_descriptor;
use crate::net::UnixSocket;
use crate::net::socket::raw::RawSocket;
use crate::net::socket::{BACKLOG, Socket};

/// A Unix socket that accepts connections. It is also an endless [`Stream`] of them.
pub struct UnixListener(Socket<net::UnixListener>);

impl UnixListener {
    pub(super) fn new(socket: RawSocket<net::UnixListener>) -> Self {
        UnixListener(Socket::new(socket))
    }

    /// Creates a socket at `path` and listens on it. The file stays when the listener is dropped.
    ///
    /// On Linux, a leading NUL byte makes `path` an abstract name, which has no file.
    pub fn bind<P: AsRef<Path>>(path: P) -> io::Result<UnixListener> {
        let socket = UnixSocket::new_stream()?;
        socket.bind(path)?;
        socket.listen(BACKLOG)
    }

    /// Like [`bind`](Self::bind), to an address.
    pub fn bind_addr(address: &SocketAddr) -> io::Result<UnixListener> {
        Self::bind(address::to_path(address))
    }

    /// Waits for a connection, and returns it with the peer's address.
    ///
    /// Errors are as for [`TcpListener::accept`](crate::net::TcpListener::accept). Cancel safe: if
    /// the future is dropped, no connection was accepted.
    pub async fn accept(&self) -> io::Result<(UnixStream, SocketAddr)> {
        let (socket, peer) = self.0.accept().await?;
        accepted(socket, &peer)
    }

    /// Polls [`accept`](Self::accept).
    pub fn poll_accept(&self, cx: &mut Context<'_>) -> Poll<io::Result<(UnixStream, SocketAddr)>> {
        let (socket, peer) = ready!(self.0.poll_accept(cx))?;
        Poll::Ready(accepted(socket, &peer))
    }

    /// Takes over a socket from the standard library, and makes it non-blocking.
    pub fn from_std(socket: net::UnixListener) -> io::Result<UnixListener> {
        Socket::from_std(socket).map(UnixListener)
    }

    /// Returns the standard library's socket, which is still non-blocking.
    pub fn into_std(self) -> io::Result<net::UnixListener> {
        self.0.into_std()
    }

    /// The address that this socket is bound to.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.std().local_addr()
    }

    /// Returns and clears the socket's pending error (`SO_ERROR`).
    pub fn take_error(&self) -> io::Result<Option<io::Error>> {
        self.0.raw().take_error()
    }

    /// The socket under this type, for offering it through other I/O traits.
    #[inline]
    pub fn socket(&self) -> &Socket<net::UnixListener> {
        &self.0
    }
}

fn accepted(
    socket: RawSocket<socket2::Socket>,
    peer: &SockAddr,
) -> io::Result<(UnixStream, SocketAddr)> {
    let stream = Socket::new(socket.convert::<OwnedFd>().convert());
    Ok((UnixStream(stream), address::to_std(Some(peer))?))
}

impl Stream for UnixListener {
    type Item = io::Result<UnixStream>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.poll_accept(cx).map_ok(|(stream, _)| stream).map(Some)
    }
}

impl TryFrom<net::UnixListener> for UnixListener {
    type Error = io::Error;

    fn try_from(socket: net::UnixListener) -> io::Result<Self> {
        Self::from_std(socket)
    }
}

impl fmt::Debug for UnixListener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

lend_descriptor!(UnixListener, |this| this.0.lend());
