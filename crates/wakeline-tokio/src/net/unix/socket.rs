//! A Unix socket that is not yet connected or listening.

use std::io;
use std::os::fd::{FromRawFd, IntoRawFd, OwnedFd, RawFd};
use std::path::Path;

use wakeline_io::net as layer;
use wakeline_io::raw::os_error;

use super::mode_t;
use crate::net::{UnixDatagram, UnixListener, UnixStream};

/// The mode bits of a socket's file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Permissions(mode_t);

impl Permissions {
    /// Permissions with these bits, such as `0o600`.
    pub fn from_mode(mode: mode_t) -> Permissions {
        Permissions(mode)
    }

    /// The bits.
    pub fn mode(&self) -> mode_t {
        self.0
    }
}

/// A Unix socket to bind or set options on before it connects, listens or carries datagrams.
pub struct UnixSocket(layer::UnixSocket);

descriptor!(UnixSocket, |this| this.0);

impl UnixSocket {
    /// Opens a socket to [`connect`](Self::connect) or [`listen`](Self::listen) with.
    pub fn new_stream() -> io::Result<UnixSocket> {
        layer::UnixSocket::new_stream().map(UnixSocket)
    }

    /// Opens a socket for [`datagram`](Self::datagram).
    pub fn new_datagram() -> io::Result<UnixSocket> {
        layer::UnixSocket::new_datagram().map(UnixSocket)
    }

    /// Sets the permissions, less the umask, with which [`bind`](Self::bind) creates the file. It
    /// fails once the socket is bound.
    #[cfg(any(target_os = "linux", target_os = "android"))]
    #[allow(
        clippy::useless_conversion,
        reason = "`mode_t` has 16 bits on some systems"
    )]
    pub fn set_permissions(&self, perm: Permissions) -> io::Result<()> {
        self.0
            .set_permissions(std::os::unix::fs::PermissionsExt::from_mode(perm.0.into()))
    }

    /// Creates the socket's file at `path`. The file stays when the socket is dropped.
    pub fn bind(&self, path: impl AsRef<Path>) -> io::Result<()> {
        self.0.bind(path).map_err(os_error)
    }

    /// Starts listening, with room for `backlog` connections that are not yet accepted.
    ///
    /// # Panics
    ///
    /// Outside a runtime, and in one that was built without `enable_io`.
    pub fn listen(self, backlog: u32) -> io::Result<UnixListener> {
        UnixListener::attach(self.0.listen(backlog))
    }

    /// Connects to the socket at `path`. Cancel safe: dropping the future closes the socket.
    ///
    /// # Panics
    ///
    /// Outside a runtime, and in one that was built without `enable_io`.
    pub async fn connect(self, path: impl AsRef<Path>) -> io::Result<UnixStream> {
        UnixStream::attach(self.0.try_connect(path).await)
    }

    /// Turns a datagram socket into one that sends and receives.
    ///
    /// # Panics
    ///
    /// Outside a runtime, and in one that was built without `enable_io`.
    pub fn datagram(self) -> io::Result<UnixDatagram> {
        UnixDatagram::attach(self.0.datagram())
    }
}

#[allow(unsafe_code)]
impl FromRawFd for UnixSocket {
    unsafe fn from_raw_fd(fd: RawFd) -> UnixSocket {
        // SAFETY: the caller makes the same promise.
        UnixSocket(unsafe { OwnedFd::from_raw_fd(fd) }.into())
    }
}

impl IntoRawFd for UnixSocket {
    fn into_raw_fd(self) -> RawFd {
        OwnedFd::from(self.0).into_raw_fd()
    }
}
