//! A TCP connection.

use std::io;
use std::net::SocketAddr;
use std::task::{Context, Poll};
use std::time::Duration;

use wakeline_io::net as layer;

use crate::io::ReadBuf;
use crate::net::ToSocketAddrs;

/// A TCP connection. Read and write it with `AsyncReadExt` and `AsyncWriteExt`.
///
/// `shutdown` ends the sending direction, and reading goes on. Dropping it closes the connection.
///
/// ```
/// use tokio::io::{AsyncReadExt, AsyncWriteExt};
/// use tokio::net::{TcpListener, TcpStream};
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> std::io::Result<()> {
/// let listener = TcpListener::bind("127.0.0.1:0").await?;
/// let mut client = TcpStream::connect(listener.local_addr()?).await?;
/// let (mut server, _) = listener.accept().await?;
///
/// client.write_all(b"STATUS").await?;
/// client.shutdown().await?;
/// let mut request = Vec::new();
/// server.read_to_end(&mut request).await?;
/// assert_eq!(request, b"STATUS");
/// # Ok(()) }
/// ```
pub struct TcpStream(layer::TcpStream);

socket!(TcpStream, std::net::TcpStream);
stream!(TcpStream, SocketAddr);

impl TcpStream {
    /// Connects to `addr`. Several addresses are tried one after another, and if all fail the error
    /// is the last one's. It has no timeout but the system's.
    ///
    /// Cancel safe: dropping the future closes the socket.
    ///
    /// # Panics
    ///
    /// Outside a runtime, and in one that was built without `enable_io`.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use tokio::net::{TcpListener, TcpStream};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> std::io::Result<()> {
    /// # let listener = TcpListener::bind("127.0.0.1:0").await?;
    /// # let address = listener.local_addr()?;
    /// let connecting = TcpStream::connect(address);
    /// let stream = tokio::time::timeout(Duration::from_secs(60), connecting).await??;
    /// assert_eq!(stream.peer_addr()?, address);
    /// # Ok(()) }
    /// ```
    pub async fn connect<A: ToSocketAddrs>(addr: A) -> io::Result<TcpStream> {
        Self::attach(layer::TcpStream::connect_in_order(addr).await)
    }

    /// One poll of [`peek`](Self::peek). Only the latest waker is woken.
    pub fn poll_peek(
        &self,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<usize>> {
        self.0.socket().poll_peek(cx, buf)
    }

    forward! {
        /// Waits for bytes and copies them to `buf`, but leaves them in the stream. Cancel safe.
        async fn peek(buf: &mut [u8]) -> io::Result<usize>;
        /// Whether small writes are sent at once (`TCP_NODELAY`).
        fn nodelay() -> io::Result<bool>;
        /// With `true`, sends small writes at once, without Nagle's algorithm (`TCP_NODELAY`).
        fn set_nodelay(nodelay: bool) -> io::Result<()>;
        /// Whether acknowledgements are sent at once (`TCP_QUICKACK`).
        #[cfg(any(target_os = "linux", target_os = "android"))]
        fn quickack() -> io::Result<bool>;
        /// Sets whether acknowledgements are sent at once (`TCP_QUICKACK`). The system changes this
        /// too, so it does not last.
        #[cfg(any(target_os = "linux", target_os = "android"))]
        fn set_quickack(quickack: bool) -> io::Result<()>;
        /// How long dropping the connection waits for unsent bytes (`SO_LINGER`).
        fn linger() -> io::Result<Option<Duration>>;
        /// Sets how long dropping the connection blocks its thread for unsent bytes (`SO_LINGER`).
        #[deprecated = "a time above zero blocks the thread that drops the stream; see `set_zero_linger`"]
        fn set_linger(dur: Option<Duration>) -> io::Result<()>;
        /// Makes dropping the connection discard unsent bytes and reset it.
        fn set_zero_linger() -> io::Result<()>;
        /// The time to live of outgoing packets (`IP_TTL`).
        fn ttl() -> io::Result<u32>;
        /// Sets how many hops outgoing packets may make (`IP_TTL`).
        fn set_ttl(ttl: u32) -> io::Result<()>;
    }
}

macro_rules! peek {
    ($($half:ty),*) => {$(
        impl $half {
            /// Waits for bytes and copies them to `buf`, but leaves them in the stream. Cancel
            /// safe.
            pub async fn peek(&mut self, buf: &mut [u8]) -> io::Result<usize> {
                self.0.peek(buf).await
            }

            /// One poll of [`peek`](Self::peek). Only the latest waker is woken.
            pub fn poll_peek(&mut self, cx: &mut Context<'_>, buf: &mut ReadBuf<'_>) -> Poll<io::Result<usize>> {
                self.0.poll_peek(cx, buf)
            }
        }
    )*};
}

peek!(ReadHalf<'_>, OwnedReadHalf);
