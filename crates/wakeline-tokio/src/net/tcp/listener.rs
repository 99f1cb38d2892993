//! A TCP server socket.

use std::io;
use std::net::SocketAddr;
use std::task::{Context, Poll, ready};

use wakeline_io::net as layer;

use crate::net::{TcpStream, ToSocketAddrs};

/// A TCP socket that accepts connections. Dropping it stops listening.
///
/// ```
/// use tokio::io::{AsyncReadExt, AsyncWriteExt};
/// use tokio::net::{TcpListener, TcpStream};
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> std::io::Result<()> {
/// let listener = TcpListener::bind("127.0.0.1:0").await?;
/// let address = listener.local_addr()?;
/// tokio::spawn(async move {
///     while let Ok((mut client, _peer)) = listener.accept().await {
///         tokio::spawn(async move { client.write_all(b"220 ready").await });
///     }
/// });
///
/// let mut banner = String::new();
/// TcpStream::connect(address).await?.read_to_string(&mut banner).await?;
/// assert_eq!(banner, "220 ready");
/// # Ok(()) }
/// ```
pub struct TcpListener(layer::TcpListener);

socket!(TcpListener, std::net::TcpListener);

impl TcpListener {
    /// Listens on the first address of `addr` that can be bound. With port 0 the system picks a
    /// free port, which [`local_addr`](Self::local_addr) tells.
    ///
    /// On Unix it sets `SO_REUSEADDR`, so that a restarted server gets its port back at once.
    /// [`TcpSocket`](crate::net::TcpSocket) offers other options. Cancel safe.
    ///
    /// # Panics
    ///
    /// Outside a runtime, and in one that was built without `enable_io`.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> std::io::Result<()> {
    /// let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    /// assert_ne!(listener.local_addr()?.port(), 0);
    /// # Ok(()) }
    /// ```
    pub async fn bind<A: ToSocketAddrs>(addr: A) -> io::Result<TcpListener> {
        Self::attach(layer::TcpListener::bind(addr).await)
    }

    /// Waits for a connection, and returns it with the peer's address. An error, such as running
    /// out of descriptors, does not harm the listener.
    ///
    /// Cancel safe: if the future is dropped, no connection was accepted.
    ///
    /// # Panics
    ///
    /// If a connection comes while it is polled outside a runtime that has I/O.
    ///
    /// ```
    /// # use tokio::net::{TcpListener, TcpStream};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> std::io::Result<()> {
    /// let listener = TcpListener::bind("127.0.0.1:0").await?;
    /// let client = TcpStream::connect(listener.local_addr()?).await?;
    /// let (_connection, peer) = listener.accept().await?;
    /// assert_eq!(peer, client.local_addr()?);
    /// # Ok(()) }
    /// ```
    pub async fn accept(&self) -> io::Result<(TcpStream, SocketAddr)> {
        let (stream, peer) = self.0.accept().await?;
        Ok((TcpStream::accepted(stream)?, peer))
    }

    /// One poll of [`accept`](Self::accept). Only the latest waker is woken.
    pub fn poll_accept(&self, cx: &mut Context<'_>) -> Poll<io::Result<(TcpStream, SocketAddr)>> {
        let (stream, peer) = ready!(self.0.poll_accept(cx))?;
        Poll::Ready(Ok((TcpStream::accepted(stream)?, peer)))
    }

    forward! {
        /// The address that this socket is bound to.
        fn local_addr() -> io::Result<SocketAddr>;
        /// The time to live of outgoing packets (`IP_TTL`).
        fn ttl() -> io::Result<u32>;
        /// Sets how many hops outgoing packets may make (`IP_TTL`).
        fn set_ttl(ttl: u32) -> io::Result<()>;
    }
}
