//! A TCP server socket.

use std::io;
use std::net::{self, SocketAddr};
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_core::Stream;
use wakeline_reactor::Source;

use crate::net::acceptor::{Acceptor, BACKLOG};
use crate::net::address::first_that_works;
use crate::net::socket::{options, socket_basics};
use crate::net::{TcpSocket, TcpStream, ToSocketAddrs};

/// A TCP socket that accepts connections. It is also an endless [`Stream`] of them.
pub struct TcpListener {
    source: Source<net::TcpListener>,
    acceptor: Acceptor,
}

socket_basics!(TcpListener, net::TcpListener, SocketAddr);

impl TcpListener {
    pub(super) fn new(listener: net::TcpListener) -> Self {
        TcpListener {
            source: Source::new(listener),
            acceptor: Acceptor::default(),
        }
    }

    /// Listens on the first address of `addr` that can be bound. Port 0 picks a free port.
    ///
    /// On Unix it sets `SO_REUSEADDR`, so that a restarted server gets its port back at once.
    /// [`TcpSocket`] offers other options. Cancel safe.
    pub async fn bind<A: ToSocketAddrs>(addr: A) -> io::Result<TcpListener> {
        first_that_works("bind to", addr.target(), |address| {
            let socket = TcpSocket::for_address(address)?;
            // On Windows the option would let another process take over the port.
            socket.set_reuseaddr(cfg!(unix))?;
            socket.bind(address)?;
            socket.listen(BACKLOG.into())
        })
        .await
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
        self.acceptor.accept(&self.source, accept).await
    }

    /// Polls [`accept`](Self::accept).
    pub fn poll_accept(&self, cx: &mut Context<'_>) -> Poll<io::Result<(TcpStream, SocketAddr)>> {
        self.acceptor.poll_accept(cx, &self.source, accept)
    }

    options! { std:
        /// The time to live of outgoing packets (`IP_TTL`).
        fn ttl() -> u32;
        /// Sets [`ttl`](Self::ttl).
        fn set_ttl(ttl: u32) -> ();
    }

    fn std(&self) -> &net::TcpListener {
        self.source.get_ref()
    }
}

impl Stream for TcpListener {
    type Item = io::Result<TcpStream>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.poll_accept(cx).map_ok(|(stream, _)| stream).map(Some)
    }
}

/// Linux can make the new socket non-blocking in the same system call.
#[cfg(any(target_os = "linux", target_os = "android"))]
fn accept(listener: &net::TcpListener) -> io::Result<(TcpStream, SocketAddr)> {
    let flags = libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC;
    let (socket, peer) = socket2::SockRef::from(listener).accept4(flags)?;
    let peer = peer.as_socket().ok_or_else(|| {
        io::Error::new(
            io::ErrorKind::InvalidInput,
            "the listener is not an IP socket",
        )
    })?;
    Ok((TcpStream::new(socket.into()), peer))
}

#[cfg(not(any(target_os = "linux", target_os = "android")))]
fn accept(listener: &net::TcpListener) -> io::Result<(TcpStream, SocketAddr)> {
    let (socket, peer) = listener.accept()?;
    Ok((TcpStream::from_std(socket)?, peer))
}
