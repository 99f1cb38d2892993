//! A TCP connection.

use std::io;
use std::net::SocketAddr;
use std::task::{Context, Poll};
use std::time::Duration;

use wakeline_io::net as layer;

use crate::io::ReadBuf;
use crate::net::ToSocketAddrs;

/// A TCP connection.
pub struct TcpStream(layer::TcpStream);

socket!(TcpStream, std::net::TcpStream);
stream!(TcpStream, SocketAddr);

impl TcpStream {
    /// Connects to `addr`. Several addresses are tried one after another, and if all fail the
    /// error is the last one's. It is cancel safe.
    pub async fn connect<A: ToSocketAddrs>(addr: A) -> io::Result<TcpStream> {
        Self::attach(layer::TcpStream::connect_in_order(addr).await)
    }

    /// Polls [`peek`](Self::peek).
    pub fn poll_peek(
        &self,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<usize>> {
        self.0.socket().poll_peek(cx, buf)
    }

    forward! { layer::TcpStream;
        async fn peek(buf: &mut [u8]) -> io::Result<usize>;
        fn nodelay() -> io::Result<bool>;
        fn set_nodelay(nodelay: bool) -> io::Result<()>;
        #[cfg(any(target_os = "linux", target_os = "android"))]
        fn quickack() -> io::Result<bool>;
        #[cfg(any(target_os = "linux", target_os = "android"))]
        fn set_quickack(quickack: bool) -> io::Result<()>;
        fn linger() -> io::Result<Option<Duration>>;
        #[deprecated = "a time above zero blocks the thread that drops the stream; see `set_zero_linger`"]
        fn set_linger(dur: Option<Duration>) -> io::Result<()>;
        fn set_zero_linger() -> io::Result<()>;
        fn ttl() -> io::Result<u32>;
        fn set_ttl(ttl: u32) -> io::Result<()>;
    }
}

macro_rules! peek {
    ($($half:ty),*) => {$(
        impl $half {
            /// See [`TcpStream::peek`].
            pub async fn peek(&mut self, buf: &mut [u8]) -> io::Result<usize> {
                self.0.peek(buf).await
            }

            /// Polls [`peek`](Self::peek).
            pub fn poll_peek(&mut self, cx: &mut Context<'_>, buf: &mut ReadBuf<'_>) -> Poll<io::Result<usize>> {
                self.0.poll_peek(cx, buf)
            }
        }
    )*};
}

peek!(ReadHalf<'_>, OwnedReadHalf);
