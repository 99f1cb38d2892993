//! A TCP server socket.

use std::io;
use std::net::SocketAddr;
use std::task::{Context, Poll, ready};

use wakeline_io::net as layer;

use crate::net::{TcpStream, ToSocketAddrs};

/// A TCP socket that accepts connections.
pub struct TcpListener(layer::TcpListener);

socket!(TcpListener, std::net::TcpListener);

impl TcpListener {
    /// Listens on the first address of `addr` that can be bound.
    pub async fn bind<A: ToSocketAddrs>(addr: A) -> io::Result<TcpListener> {
        Self::attach(layer::TcpListener::bind(addr).await)
    }

    /// Waits for a connection, and returns it with the peer's address. Cancel safe.
    pub async fn accept(&self) -> io::Result<(TcpStream, SocketAddr)> {
        let (stream, peer) = self.0.accept().await?;
        Ok((TcpStream::accepted(stream)?, peer))
    }

    /// Polls [`accept`](Self::accept).
    pub fn poll_accept(&self, cx: &mut Context<'_>) -> Poll<io::Result<(TcpStream, SocketAddr)>> {
        let (stream, peer) = ready!(self.0.poll_accept(cx))?;
        Poll::Ready(Ok((TcpStream::accepted(stream)?, peer)))
    }

    forward! { layer::TcpListener;
        fn local_addr() -> io::Result<SocketAddr>;
        fn ttl() -> io::Result<u32>;
        fn set_ttl(ttl: u32) -> io::Result<()>;
    }
}
