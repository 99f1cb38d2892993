//! A Unix datagram socket.

use std::future::poll_fn;
use std::mem::{self, MaybeUninit};
use std::net::Shutdown;
use std::os::unix::net::{self, SocketAddr};
use std::path::Path;
use std::sync::Mutex;
use std::task::{Context, Poll, ready};
use std::{fmt, io};

use wakeline_core::budget;
use wakeline_core::util::lock;
use wakeline_reactor::Direction;

use super::address::from_path;
use super::retry::{Backoff, is_full, until_there_is_room};
use crate::descriptor::lend_descriptor;
use crate::error::during;
use crate::io::{Interest, Ready};
use crate::net::UnixSocket;
use crate::net::socket::Receive::Take;
use crate::net::socket::Socket;
use crate::raw::ReadBuf;

/// A Unix datagram socket. Share it in an `Arc` to send and receive from several tasks.
pub struct UnixDatagram {
    socket: Socket<net::UnixDatagram>,
    /// For the latest caller of a `poll_` method that sends.
    backoff: Mutex<Backoff>,
}

impl UnixDatagram {
    pub(super) fn new(socket: Socket<net::UnixDatagram>) -> Self {
        let backoff = Mutex::default();
        UnixDatagram { socket, backoff }
    }

    /// Creates a socket at `path`. The file stays when the socket is dropped.
    pub fn bind<P: AsRef<Path>>(path: P) -> io::Result<UnixDatagram> {
        let socket = UnixSocket::new_datagram()?;
        socket.bind(path)?;
        socket.datagram()
    }

    /// Creates a socket that has no address.
    pub fn unbound() -> io::Result<UnixDatagram> {
        Self::from_std(net::UnixDatagram::unbound()?)
    }

    /// Two sockets that are connected to each other.
    pub fn pair() -> io::Result<(UnixDatagram, UnixDatagram)> {
        let (one, other) = net::UnixDatagram::pair()?;
        Ok((Self::from_std(one)?, Self::from_std(other)?))
    }

    /// Sets the peer for [`send`](Self::send), and refuses datagrams from others.
    pub fn connect<P: AsRef<Path>>(&self, path: P) -> io::Result<()> {
        let path = path.as_ref();
        let connected = from_path(path).and_then(|peer| self.socket.raw().connect(&peer));
        connected.map_err(|error| during(format_args!("connect to {path:?}"), error))
    }

    /// Ends receiving, sending or both. A receive then returns what was queued, and after that 0.
    pub fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        self.socket.shutdown(how)
    }

    /// Takes over a socket from the standard library, and makes it non-blocking.
    pub fn from_std(socket: net::UnixDatagram) -> io::Result<UnixDatagram> {
        Socket::from_std(socket).map(Self::new)
    }

    /// Returns the standard library's socket, which is still non-blocking.
    pub fn into_std(self) -> io::Result<net::UnixDatagram> {
        self.socket.into_std()
    }

    /// The address that this socket is bound to.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.socket.std().local_addr()
    }

    /// The address that this socket is connected to.
    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        self.socket.std().peer_addr()
    }

    /// Returns and clears the socket's pending error (`SO_ERROR`).
    pub fn take_error(&self) -> io::Result<Option<io::Error>> {
        self.socket.raw().take_error()
    }

    /// The socket under this type, for offering it through other I/O traits.
    #[inline]
    pub fn socket(&self) -> &Socket<net::UnixDatagram> {
        &self.socket
    }

    /// Waits until the socket is in one of the states that `interest` asks about.
    ///
    /// It then counts as ready until a `try_` method reports `WouldBlock`. Cancel safe.
    pub async fn ready(&self, interest: Interest) -> io::Result<Ready> {
        self.socket.ready(interest).await
    }

    /// Waits until a read is worth trying. Cancel safe.
    pub async fn readable(&self) -> io::Result<()> {
        self.socket.ready(Interest::READABLE).await.map(drop)
    }

    /// Waits until a write is worth trying. Cancel safe.
    pub async fn writable(&self) -> io::Result<()> {
        self.socket.ready(Interest::WRITABLE).await.map(drop)
    }

    /// Polls [`readable`](Self::readable).
    pub fn poll_recv_ready(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.socket.poll_ready(cx, Direction::Read)
    }

    /// Polls [`writable`](Self::writable).
    pub fn poll_send_ready(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.socket.poll_ready(cx, Direction::Write)
    }

    /// Tries a system call of the caller's own on this socket, without waiting.
    ///
    /// `interest` has one direction. `operation` must return `WouldBlock` only if the socket did.
    pub fn try_io<R>(
        &self,
        interest: Interest,
        operation: impl FnOnce() -> io::Result<R>,
    ) -> io::Result<R> {
        self.socket.try_io(interest, operation)
    }

    /// Like [`try_io`](Self::try_io), but waits and tries again after `WouldBlock`. Cancel safe.
    pub async fn async_io<R>(
        &self,
        interest: Interest,
        operation: impl FnMut() -> io::Result<R>,
    ) -> io::Result<R> {
        self.socket.async_io(interest, operation).await
    }

    /// Sends one datagram to the connected peer.
    ///
    /// Cancel safe: if the future is dropped, nothing was sent.
    pub async fn send(&self, buf: &[u8]) -> io::Result<usize> {
        let mut backoff = Backoff::default();
        loop {
            match self.socket.send(buf).await {
                Err(error) if is_full(&error) => poll_fn(|cx| backoff.poll_pause(cx)).await,
                result => return result,
            }
        }
    }

    /// Polls [`send`](Self::send).
    pub fn poll_send(&self, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_retry(cx, |cx| self.socket.poll_write(cx, buf))
    }

    /// Like [`send`](Self::send), but fails with `WouldBlock` and does not wait.
    pub fn try_send(&self, buf: &[u8]) -> io::Result<usize> {
        self.socket.try_write(buf).map_err(full_as_would_block)
    }

    /// Sends one datagram to the socket at `target`.
    ///
    /// While the target's queue is full this retries on a timer, because the system announces room
    /// only to connected senders. For a steady flow, [`connect`](Self::connect) and
    /// [`send`](Self::send). Cancel safe: if the future is dropped, nothing was sent.
    pub async fn send_to<P: AsRef<Path>>(&self, buf: &[u8], target: P) -> io::Result<usize> {
        let target = from_path(target.as_ref())?;
        until_there_is_room(|| self.socket.raw().send_to(buf, &target)).await
    }

    /// Polls [`send_to`](Self::send_to).
    pub fn poll_send_to<P: AsRef<Path>>(
        &self,
        cx: &mut Context<'_>,
        buf: &[u8],
        target: P,
    ) -> Poll<io::Result<usize>> {
        let target = from_path(target.as_ref())?;
        let send = |_: &mut Context<'_>| Poll::Ready(self.socket.raw().send_to(buf, &target));
        self.poll_retry(cx, |cx| budget::poll_with(cx, send))
    }

    /// Like [`send_to`](Self::send_to), but fails with `WouldBlock` and does not wait.
    pub fn try_send_to<P: AsRef<Path>>(&self, buf: &[u8], target: P) -> io::Result<usize> {
        let target = from_path(target.as_ref())?;
        self.socket
            .try_send_to(buf, &target)
            .map_err(full_as_would_block)
    }

    /// Receives one datagram from the connected peer. What does not fit in `buf` is lost.
    ///
    /// Cancel safe: if the future is dropped, no datagram was taken.
    pub async fn recv(&self, buf: &mut [u8]) -> io::Result<usize> {
        Ok(self
            .socket
            .recv_from(&mut ReadBuf::new(buf), Take)
            .await?
            .len)
    }

    /// Polls [`recv`](Self::recv).
    pub fn poll_recv(&self, cx: &mut Context<'_>, buf: &mut [u8]) -> Poll<io::Result<usize>> {
        self.socket
            .poll_recv_from(cx, &mut ReadBuf::new(buf), Take)
            .map_ok(|received| received.len)
    }

    /// Like [`recv`](Self::recv), but fails with `WouldBlock` and does not wait.
    pub fn try_recv(&self, buf: &mut [u8]) -> io::Result<usize> {
        Ok(self.socket.try_recv_from(&mut ReadBuf::new(buf), Take)?.len)
    }

    /// Receives one datagram, and says who sent it. What does not fit in `buf` is lost.
    ///
    /// Cancel safe: if the future is dropped, no datagram was taken.
    pub async fn recv_from(&self, buf: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        self.socket
            .recv_from(&mut ReadBuf::new(buf), Take)
            .await?
            .with_unix_sender()
    }

    /// Polls [`recv_from`](Self::recv_from).
    pub fn poll_recv_from(
        &self,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<(usize, SocketAddr)>> {
        Poll::Ready(
            ready!(self.socket.poll_recv_from(cx, &mut ReadBuf::new(buf), Take))?
                .with_unix_sender(),
        )
    }

    /// Like [`recv_from`](Self::recv_from), but fails with `WouldBlock` and does not wait.
    pub fn try_recv_from(&self, buf: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        self.socket
            .try_recv_from(&mut ReadBuf::new(buf), Take)?
            .with_unix_sender()
    }

    /// Like [`recv_from`](Self::recv_from), into memory that need not be initialised.
    pub async fn recv_from_uninit<'a>(
        &self,
        buf: &'a mut [MaybeUninit<u8>],
    ) -> io::Result<(&'a mut [u8], SocketAddr)> {
        let mut buf = ReadBuf::uninit(buf);
        let (_, sender) = self
            .socket
            .recv_from(&mut buf, Take)
            .await?
            .with_unix_sender()?;
        Ok((buf.into_filled(), sender))
    }

    fn poll_retry(
        &self,
        cx: &mut Context<'_>,
        send: impl FnMut(&mut Context<'_>) -> Poll<io::Result<usize>>,
    ) -> Poll<io::Result<usize>> {
        // Taken out meanwhile, because its alarm drops wakers, which must not happen under a lock.
        let mut backoff = mem::take(&mut *lock(&self.backoff));
        let sent = backoff.poll_retry(cx, send);
        mem::swap(&mut backoff, &mut lock(&self.backoff));
        sent
    }
}

fn full_as_would_block(error: io::Error) -> io::Error {
    if is_full(&error) && error.kind() != io::ErrorKind::WouldBlock {
        io::ErrorKind::WouldBlock.into()
    } else {
        error
    }
}

impl TryFrom<net::UnixDatagram> for UnixDatagram {
    type Error = io::Error;

    fn try_from(socket: net::UnixDatagram) -> io::Result<Self> {
        Self::from_std(socket)
    }
}

impl fmt::Debug for UnixDatagram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.socket.fmt(f)
    }
}

lend_descriptor!(UnixDatagram, |this| this.socket.lend());
