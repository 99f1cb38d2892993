//! A Unix socket that is not yet connected or listening.

use std::future::poll_fn;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::task::Poll;

use socket2::{Domain, Type};
use wakeline_core::budget;

use super::address::from_path;
use super::retry::until_there_is_room;
use super::stream::UnixStream;
use crate::descriptor::lend_descriptor;
use crate::error::during;
use crate::net::socket::Socket;
use crate::net::socket::raw::{self, RawSocket};
use crate::net::{UnixDatagram, UnixListener};

/// A Unix socket to bind or set options on before it connects, listens or carries datagrams.
///
/// On Linux, a leading NUL byte makes a path an abstract name, which has no file.
#[derive(Debug)]
pub struct UnixSocket(socket2::Socket);

lend_descriptor!(UnixSocket, |this| this.0);

impl UnixSocket {
    /// Opens a socket to [`connect`](Self::connect) or [`listen`](Self::listen) with.
    pub fn new_stream() -> io::Result<UnixSocket> {
        raw::open(Domain::UNIX, Type::STREAM).map(UnixSocket)
    }

    /// Opens a socket for [`datagram`](Self::datagram).
    pub fn new_datagram() -> io::Result<UnixSocket> {
        raw::open(Domain::UNIX, Type::DGRAM).map(UnixSocket)
    }

    /// Sets the permissions, less the umask, with which [`bind`](Self::bind) creates the file.
    /// Nobody can then connect before they hold. It fails once the socket is bound.
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub fn set_permissions(&self, permissions: std::fs::Permissions) -> io::Result<()> {
        if !self.0.local_addr()?.is_unnamed() {
            return Err(invalid(
                "set_permissions cannot be called on a bound socket",
            ));
        }
        std::fs::File::from(OwnedFd::from(self.0.try_clone()?)).set_permissions(permissions)
    }

    /// Creates the socket's file at `path`. The file stays when the socket is dropped.
    pub fn bind(&self, path: impl AsRef<Path>) -> io::Result<()> {
        let path = path.as_ref();
        let bound = from_path(path).and_then(|address| self.0.bind(&address));
        bound.map_err(|error| during(format_args!("bind to {path:?}"), error))
    }

    /// Starts listening, with room for `backlog` connections that are not yet accepted.
    pub fn listen(self, backlog: u32) -> io::Result<UnixListener> {
        let socket = self.into_raw(false, "listen cannot be called on a datagram socket")?;
        socket.listen(backlog)?;
        Ok(UnixListener::new(socket))
    }

    /// Connects to the socket at `path`. On Linux, a listener whose queue is full is waited for.
    ///
    /// Cancel safe: dropping the future closes the socket.
    pub async fn connect(self, path: impl AsRef<Path>) -> io::Result<UnixStream> {
        self.connect_to(path.as_ref().to_owned(), true).await
    }

    /// Like [`connect`](Self::connect), but fails with `WouldBlock` if the listener's queue is full.
    pub async fn try_connect(self, path: impl AsRef<Path>) -> io::Result<UnixStream> {
        self.connect_to(path.as_ref().to_owned(), false).await
    }

    async fn connect_to(self, path: PathBuf, waits: bool) -> io::Result<UnixStream> {
        let connected = self.establish(&path, waits).await;
        connected.map_err(|error| during(format_args!("connect to {path:?}"), error))
    }

    async fn establish(self, path: &Path, waits: bool) -> io::Result<UnixStream> {
        let address = from_path(path)?;
        let socket = self.into_raw(false, "connect cannot be called on a datagram socket")?;
        let connect = || socket.connect(&address);
        if waits {
            until_there_is_room(connect).await?;
        } else {
            poll_fn(|cx| budget::poll_with(cx, |_| Poll::Ready(connect()))).await?;
        }
        let socket = Socket::new(socket);
        poll_fn(|cx| socket.poll_connected(cx)).await?;
        Ok(UnixStream(socket))
    }

    /// Turns a datagram socket into one that sends and receives.
    pub fn datagram(self) -> io::Result<UnixDatagram> {
        let socket = self.into_raw(true, "datagram cannot be called on a stream socket")?;
        Ok(UnixDatagram::new(Socket::new(socket)))
    }

    fn into_raw<T: From<OwnedFd>>(
        self,
        datagram: bool,
        misuse: &'static str,
    ) -> io::Result<RawSocket<T>> {
        if (self.0.r#type()? == Type::DGRAM) != datagram {
            return Err(invalid(misuse));
        }
        Ok(RawSocket::new(
            OwnedFd::from(raw::prepare(self.0)?).into(),
            None,
        ))
    }
}

/// Takes over a Unix socket that is not connected or listening yet.
impl From<OwnedFd> for UnixSocket {
    fn from(socket: OwnedFd) -> UnixSocket {
        UnixSocket(socket.into())
    }
}

impl From<UnixSocket> for OwnedFd {
    fn from(socket: UnixSocket) -> OwnedFd {
        socket.0.into()
    }
}

fn invalid(why: &'static str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, why)
}
