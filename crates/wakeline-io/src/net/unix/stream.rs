//! A Unix stream connection.

use std::fmt;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::unix::net::{self, SocketAddr};
use std::path::Path;
use std::task::{Context, Poll};

use wakeline_reactor::Direction;

use super::{UCred, address};
use crate::descriptor::lend_descriptor;
use crate::io::{Interest, Ready};
use crate::net::UnixSocket;
use crate::net::socket::Socket;
use crate::raw::ReadBuf;

/// A connection over a Unix stream socket.
///
/// Both `UnixStream` and `&UnixStream` implement [`AsyncRead`](crate::io::AsyncRead) and
/// [`AsyncWrite`](crate::io::AsyncWrite). `close` ends the sending direction, and reading goes on.
pub struct UnixStream(pub(super) Socket<net::UnixStream>);

impl UnixStream {
    /// Connects to the socket at `path`. On Linux, a leading NUL byte makes it an abstract name,
    /// and a listener whose queue is full is waited for.
    ///
    /// Cancel safe: dropping the future closes the socket.
    pub async fn connect<P: AsRef<Path>>(path: P) -> io::Result<UnixStream> {
        UnixSocket::new_stream()?.connect(path).await
    }

    /// Like [`connect`](Self::connect), to an address.
    pub async fn connect_addr(address: &SocketAddr) -> io::Result<UnixStream> {
        Self::connect(address::to_path(address)).await
    }

    /// Like [`UnixSocket::try_connect`], to an address.
    pub async fn try_connect_addr(address: &SocketAddr) -> io::Result<UnixStream> {
        UnixSocket::new_stream()?
            .try_connect(address::to_path(address))
            .await
    }

    /// Two streams that are connected to each other.
    pub fn pair() -> io::Result<(UnixStream, UnixStream)> {
        let (one, other) = net::UnixStream::pair()?;
        Ok((Self::from_std(one)?, Self::from_std(other)?))
    }

    /// The identity of the process at the other end.
    pub fn peer_cred(&self) -> io::Result<UCred> {
        UCred::of_peer(self.0.std())
    }

    /// Takes over a socket from the standard library, and makes it non-blocking.
    pub fn from_std(socket: net::UnixStream) -> io::Result<UnixStream> {
        Socket::from_std(socket).map(UnixStream)
    }

    /// Returns the standard library's socket, which is still non-blocking.
    pub fn into_std(self) -> io::Result<net::UnixStream> {
        self.0.into_std()
    }

    /// The address that this socket is bound to.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.std().local_addr()
    }

    /// The address that this socket is connected to.
    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        self.0.std().peer_addr()
    }

    /// Returns and clears the socket's pending error (`SO_ERROR`).
    pub fn take_error(&self) -> io::Result<Option<io::Error>> {
        self.0.raw().take_error()
    }

    /// The socket under this type, for offering it through other I/O traits.
    #[inline]
    pub fn socket(&self) -> &Socket<net::UnixStream> {
        &self.0
    }

    /// Waits until the socket is in one of the states that `interest` asks about.
    ///
    /// It then counts as ready until a `try_` method reports `WouldBlock`. Cancel safe.
    pub async fn ready(&self, interest: Interest) -> io::Result<Ready> {
        self.0.ready(interest).await
    }

    /// Waits until a read is worth trying. Cancel safe.
    pub async fn readable(&self) -> io::Result<()> {
        self.0.ready(Interest::READABLE).await.map(drop)
    }

    /// Waits until a write is worth trying. Cancel safe.
    pub async fn writable(&self) -> io::Result<()> {
        self.0.ready(Interest::WRITABLE).await.map(drop)
    }

    /// Polls [`readable`](Self::readable).
    pub fn poll_read_ready(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.0.poll_ready(cx, Direction::Read)
    }

    /// Polls [`writable`](Self::writable).
    pub fn poll_write_ready(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.0.poll_ready(cx, Direction::Write)
    }

    /// Tries a system call of the caller's own on this socket, without waiting.
    ///
    /// `interest` has one direction. `operation` must return `WouldBlock` only if the socket did.
    pub fn try_io<R>(
        &self,
        interest: Interest,
        operation: impl FnOnce() -> io::Result<R>,
    ) -> io::Result<R> {
        self.0.try_io(interest, operation)
    }

    /// Like [`try_io`](Self::try_io), but waits and tries again after `WouldBlock`. Cancel safe.
    pub async fn async_io<R>(
        &self,
        interest: Interest,
        operation: impl FnMut() -> io::Result<R>,
    ) -> io::Result<R> {
        self.0.async_io(interest, operation).await
    }

    /// Reads what has arrived, or fails with `WouldBlock`. `Ok(0)` is the end of the stream.
    pub fn try_read(&self, buf: &mut [u8]) -> io::Result<usize> {
        self.0.try_read(&mut ReadBuf::new(buf))
    }

    /// Like [`try_read`](Self::try_read), into several buffers.
    pub fn try_read_vectored(&self, bufs: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
        self.0.try_read_vectored(bufs)
    }

    /// Polls a read into memory that need not be initialised, and returns the part that it filled.
    pub fn poll_read_uninit<'a>(
        &self,
        cx: &mut Context<'_>,
        buf: &'a mut [MaybeUninit<u8>],
    ) -> Poll<io::Result<&'a mut [u8]>> {
        let mut buf = ReadBuf::uninit(buf);
        self.0.poll_read(cx, &mut buf).map_ok(|_| buf.into_filled())
    }

    /// Writes what there is room for, or fails with `WouldBlock`.
    pub fn try_write(&self, buf: &[u8]) -> io::Result<usize> {
        self.0.try_write(buf)
    }

    /// Like [`try_write`](Self::try_write), from several buffers.
    pub fn try_write_vectored(&self, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
        self.0.try_write_vectored(bufs)
    }
}

impl TryFrom<net::UnixStream> for UnixStream {
    type Error = io::Error;

    fn try_from(socket: net::UnixStream) -> io::Result<Self> {
        Self::from_std(socket)
    }
}

impl fmt::Debug for UnixStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

lend_descriptor!(UnixStream, |this| this.0.lend());
