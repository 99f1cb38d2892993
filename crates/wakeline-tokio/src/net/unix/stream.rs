//! A Unix stream connection.

use std::io;
use std::path::Path;
use std::task::{Context, Poll};

use wakeline_io::net as layer;

use super::{SocketAddr, UCred};

/// A connection over a Unix stream socket. Read and write it with `AsyncReadExt` and
/// `AsyncWriteExt`.
///
/// `shutdown` ends the sending direction, and reading goes on. Dropping it closes the connection.
pub struct UnixStream(layer::UnixStream);

socket!(UnixStream, std::os::unix::net::UnixStream);
stream!(UnixStream, SocketAddr);

impl UnixStream {
    /// Connects to the socket at `path`. On Linux, a leading NUL byte makes it an abstract name,
    /// and a listener whose queue is full gives `WouldBlock`. Cancel safe.
    ///
    /// # Panics
    ///
    /// Outside a runtime, and in one that was built without `enable_io`.
    pub async fn connect<P: AsRef<Path>>(path: P) -> io::Result<UnixStream> {
        Self::attach(layer::UnixSocket::new_stream()?.try_connect(path).await)
    }

    /// Connects to the socket at `socket_addr`. Cancel safe.
    ///
    /// # Panics
    ///
    /// Outside a runtime, and in one that was built without `enable_io`.
    pub async fn connect_addr(socket_addr: &SocketAddr) -> io::Result<UnixStream> {
        Self::attach(layer::UnixStream::try_connect_addr(&socket_addr.0).await)
    }

    /// Two streams that are connected to each other.
    ///
    /// # Panics
    ///
    /// Outside a runtime, and in one that was built without `enable_io`.
    #[track_caller]
    pub fn pair() -> io::Result<(UnixStream, UnixStream)> {
        let (one, other) = layer::UnixStream::pair()?;
        crate::net::readiness::assume_writable(one.socket().source());
        crate::net::readiness::assume_writable(other.socket().source());
        Ok((Self::attach(Ok(one))?, Self::attach(Ok(other))?))
    }

    forward! {
        /// The user, group and process that the peer was when it connected.
        fn peer_cred() -> io::Result<UCred>;
    }
}
