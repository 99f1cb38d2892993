//! A TCP server socket.

use std::net::{self, SocketAddr};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{fmt, io};

use futures_core::Stream;
use socket2::SockAddr;

use crate::descriptor::lend_descriptor;
use crate::net::address::first_that_works;
use crate::net::socket::raw::{self, RawSocket, Role};
use crate::net::socket::{BACKLOG, Socket};
use crate::net::{TcpSocket, TcpStream, ToSocketAddrs};

/// A TCP socket that accepts connections. It is also an endless [`Stream`] of them.
pub struct TcpListener(pub(super) Socket<net::TcpListener>);

impl TcpListener {
    /// Listens on the first address of `addr` that can be bound. Port 0 picks a free port.
    ///
    /// On Unix it sets `SO_REUSEADDR`, so that a restarted server gets its port back at once.
    /// [`TcpSocket`] offers other options. Cancel safe.
    pub async fn bind<A: ToSocketAddrs>(addr: A) -> io::Result<TcpListener> {
        first_that_works("bind to", addr.target(), Self::listen_at).await
    }

    fn listen_at(address: SocketAddr) -> io::Result<TcpListener> {
        let socket = TcpSocket::for_address(address)?;
        // On Windows the option would let another process take over the port.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    }

    /// Waits for a connection, and returns it with the peer's address.
    ///
    /// An error, such as running out of descriptors, does not harm the listener. The next call
    /// yields before it tries again, so a loop that ignores errors lets other tasks run.
    ///
    /// # Cancel safety
    ///
    /// Cancel safe: if the future is dropped, no connection was accepted.
    pub async fn accept(&self) -> io::Result<(TcpStream, SocketAddr)> {
        let (socket, peer) = self.0.accept().await?;
        accepted(socket, &peer)
    }

    /// Polls [`accept`](Self::accept).
    pub fn poll_accept(&self, cx: &mut Context<'_>) -> Poll<io::Result<(TcpStream, SocketAddr)>> {
        let (socket, peer) = ready!(self.0.poll_accept(cx))?;
        Poll::Ready(accepted(socket, &peer))
    }

    /// Takes over a socket from the standard library, and makes it non-blocking.
    pub fn from_std(socket: net::TcpListener) -> io::Result<TcpListener> {
        let socket = RawSocket::adopt(socket, Role::Listener)?;
        Ok(TcpListener(Socket::new(socket)))
    }

    /// Returns the standard library's socket, which is still non-blocking.
    pub fn into_std(self) -> io::Result<net::TcpListener> {
        self.0.into_std()
    }

    /// The address that this socket is bound to.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.raw().local_ip_addr()
    }

    /// Returns and clears the socket's pending error (`SO_ERROR`).
    pub fn take_error(&self) -> io::Result<Option<io::Error>> {
        self.0.raw().take_error()
    }

    /// The socket under this type, for offering it through other I/O traits.
    #[inline]
    pub fn socket(&self) -> &Socket<net::TcpListener> {
        &self.0
    }

    /// The time to live of outgoing packets (`IP_TTL`).
    pub fn ttl(&self) -> io::Result<u32> {
        self.0.std().ttl()
    }

    /// Sets [`ttl`](Self::ttl).
    pub fn set_ttl(&self, ttl: u32) -> io::Result<()> {
        self.0.std().set_ttl(ttl)
    }
}

fn accepted(
    socket: RawSocket<socket2::Socket>,
    peer: &SockAddr,
) -> io::Result<(TcpStream, SocketAddr)> {
    Ok((TcpStream::new(socket), raw::ip_address(peer)?))
}

impl Stream for TcpListener {
    type Item = io::Result<TcpStream>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.poll_accept(cx).map_ok(|(stream, _)| stream).map(Some)
    }
}

impl TryFrom<net::TcpListener> for TcpListener {
    type Error = io::Error;

    fn try_from(socket: net::TcpListener) -> io::Result<Self> {
        Self::from_std(socket)
    }
}

impl fmt::Debug for TcpListener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

lend_descriptor!(TcpListener, |this| this.0.lend());
