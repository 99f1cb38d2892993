//! A Unix server socket.

use std::io;
use std::path::Path;
use std::task::{Context, Poll, ready};

use wakeline_io::net as layer;

use super::SocketAddr;
use crate::net::UnixStream;

/// A Unix socket that accepts connections. Its file stays when it is dropped.
///
/// ```
/// use tokio::io::{AsyncReadExt, AsyncWriteExt};
/// use tokio::net::{UnixListener, UnixStream};
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> std::io::Result<()> {
/// # let dir = tempfile::tempdir()?;
/// let path = dir.path().join("control.sock");
/// let listener = UnixListener::bind(&path)?;
/// UnixStream::connect(&path).await?.write_u8(7).await?;
///
/// let (mut connection, _) = listener.accept().await?;
/// assert_eq!(connection.read_u8().await?, 7);
/// # Ok(()) }
/// ```
pub struct UnixListener(layer::UnixListener);

socket!(UnixListener, std::os::unix::net::UnixListener);

impl UnixListener {
    /// Listens at `path`, which must not exist. On Linux, a leading NUL byte makes it an abstract
    /// name.
    ///
    /// # Panics
    ///
    /// Outside a runtime, and in one that was built without `enable_io`.
    #[track_caller]
    pub fn bind<P: AsRef<Path>>(path: P) -> io::Result<UnixListener> {
        Self::attach(layer::UnixListener::bind(path))
    }

    /// Listens at `socket_addr`.
    ///
    /// # Panics
    ///
    /// Outside a runtime, and in one that was built without `enable_io`.
    #[track_caller]
    pub fn bind_addr(socket_addr: &SocketAddr) -> io::Result<UnixListener> {
        Self::attach(layer::UnixListener::bind_addr(&socket_addr.0))
    }

    /// The address that this socket is bound to.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.local_addr().map(SocketAddr)
    }

    /// Waits for a connection, and returns it with the peer's address.
    ///
    /// Cancel safe: if the future is dropped, no connection was accepted.
    ///
    /// # Panics
    ///
    /// If a connection comes while it is polled outside a runtime that has I/O.
    pub async fn accept(&self) -> io::Result<(UnixStream, SocketAddr)> {
        let (stream, peer) = self.0.accept().await?;
        Ok((UnixStream::accepted(stream)?, peer.into()))
    }

    /// One poll of [`accept`](Self::accept). Only the latest waker is woken.
    pub fn poll_accept(&self, cx: &mut Context<'_>) -> Poll<io::Result<(UnixStream, SocketAddr)>> {
        let (stream, peer) = ready!(self.0.poll_accept(cx))?;
        Poll::Ready(Ok((UnixStream::accepted(stream)?, peer.into())))
    }
}
