//! A Unix stream connection.

use std::io;
use std::path::Path;
use std::task::{Context, Poll};

use wakeline_io::net as layer;

use super::{SocketAddr, UCred};

/// A connection over a Unix stream socket.
pub struct UnixStream(layer::UnixStream);

socket!(UnixStream, std::os::unix::net::UnixStream);
stream!(UnixStream, SocketAddr);

impl UnixStream {
    /// Connects to the socket at `path`. On Linux, a leading NUL byte makes it an abstract name.
    pub async fn connect<P: AsRef<Path>>(path: P) -> io::Result<UnixStream> {
        Self::attach(layer::UnixSocket::new_stream()?.try_connect(path).await)
    }

    /// Connects to the socket at `socket_addr`.
    pub async fn connect_addr(socket_addr: &SocketAddr) -> io::Result<UnixStream> {
        Self::attach(layer::UnixStream::try_connect_addr(&socket_addr.0).await)
    }

    /// Two streams that are connected to each other.
    #[track_caller]
    pub fn pair() -> io::Result<(UnixStream, UnixStream)> {
        let (one, other) = layer::UnixStream::pair()?;
        crate::net::readiness::assume_writable(one.socket().source());
        crate::net::readiness::assume_writable(other.socket().source());
        Ok((Self::attach(Ok(one))?, Self::attach(Ok(other))?))
    }

    forward! { layer::UnixStream;
        fn peer_cred() -> io::Result<UCred>;
    }
}
