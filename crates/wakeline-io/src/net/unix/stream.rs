//! A Unix stream connection.

use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::{self, SocketAddr};
use std::path::Path;
use std::task::{Context, Poll};

use socket2::{Domain, SockAddr};
use wakeline_core::wait::Wait;
use wakeline_reactor::{Direction, Source};

use super::UCred;
use super::retry::until_there_is_room;
use crate::error::during;
use crate::net::socket::{connect_outcome, open_stream, socket_basics, start_connect};
use crate::net::stream::byte_stream;

/// A connection over a Unix stream socket.
///
/// Both `UnixStream` and `&UnixStream` implement [`AsyncRead`](crate::io::AsyncRead) and
/// [`AsyncWrite`](crate::io::AsyncWrite). `close` ends the sending direction, and reading goes on.
pub struct UnixStream {
    source: Source<net::UnixStream>,
}

socket_basics!(UnixStream, net::UnixStream, SocketAddr);
byte_stream!(UnixStream);

impl UnixStream {
    fn new(socket: net::UnixStream) -> Self {
        let source = Source::new(socket);
        UnixStream { source }
    }

    /// Connects to the socket at `path`. On Linux, a leading NUL byte makes it an abstract name,
    /// and a listener whose queue is full is waited for.
    ///
    /// Cancel safe: dropping the future closes the socket.
    pub async fn connect<P: AsRef<Path>>(path: P) -> io::Result<UnixStream> {
        let path = path.as_ref().to_owned();
        let connected = Self::connect_to(&path).await;
        connected.map_err(|error| during(format_args!("connect to {path:?}"), error))
    }

    async fn connect_to(path: &Path) -> io::Result<UnixStream> {
        let (address, socket) = (SockAddr::unix(path)?, open_stream(Domain::UNIX)?);
        until_there_is_room(|| start_connect(&socket, &address)).await?;
        let stream = Self::new(OwnedFd::from(socket).into());
        stream
            .source
            .io(Direction::Write, Wait::CONNECT, connect_outcome)
            .await?;
        Ok(stream)
    }

    /// Two streams that are connected to each other.
    pub fn pair() -> io::Result<(UnixStream, UnixStream)> {
        let (one, other) = net::UnixStream::pair()?;
        Ok((Self::from_std(one)?, Self::from_std(other)?))
    }

    /// The address of the other end.
    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        self.source.get_ref().peer_addr()
    }

    /// The identity of the process at the other end.
    pub fn peer_cred(&self) -> io::Result<UCred> {
        UCred::of_peer(self.source.get_ref())
    }

    /// A read also stops where descriptors or other credentials are attached, so a short one does
    /// not mean that the socket is drained. Only `WouldBlock` does.
    fn poll_transfer(
        &self,
        cx: &mut Context<'_>,
        direction: Direction,
        label: Wait,
        _capacity: usize,
        transfer: impl FnMut(&net::UnixStream) -> io::Result<usize>,
    ) -> Poll<io::Result<usize>> {
        self.source.poll_io(cx, direction, label, transfer)
    }
}
