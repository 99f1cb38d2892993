//! Where connections come from.

use std::io;
use std::task::{Context, Poll};

use futures_io::{AsyncRead, AsyncWrite};
use wakeline_io::net::{TcpListener, TcpStream};

/// A source of connections for [`serve`](super::serve).
pub trait Listener: Send + 'static {
    /// A connection.
    type Io: AsyncRead + AsyncWrite + Unpin + Send + 'static;
    /// What is known of the peer.
    type Addr: Clone + Send + Sync + 'static;

    /// Polls for the next connection. It is called again after an error.
    fn poll_accept(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<(Self::Io, Self::Addr)>>;

    /// How task dumps and the error of a shutdown name `peer`. By default they do not.
    fn peer_name(&self, peer: &Self::Addr) -> Option<String> {
        let _ = peer;
        None
    }
}

/// Sets `TCP_NODELAY`: hyper does its own batching, and Nagle's algorithm would only delay it.
impl Listener for TcpListener {
    type Io = TcpStream;
    type Addr = std::net::SocketAddr;

    fn poll_accept(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<(Self::Io, Self::Addr)>> {
        TcpListener::poll_accept(self, cx).map_ok(|(stream, peer)| {
            // It fails only if the peer has gone, which the first read reports.
            let _ = stream.set_nodelay(true);
            (stream, peer)
        })
    }

    fn peer_name(&self, peer: &Self::Addr) -> Option<String> {
        Some(peer.to_string())
    }
}

#[cfg(unix)]
impl Listener for wakeline_io::net::UnixListener {
    type Io = wakeline_io::net::UnixStream;
    type Addr = wakeline_io::net::unix::SocketAddr;

    fn poll_accept(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<(Self::Io, Self::Addr)>> {
        Self::poll_accept(self, cx)
    }

    fn peer_name(&self, peer: &Self::Addr) -> Option<String> {
        peer.as_pathname().map(|path| format!("{path:?}"))
    }
}
