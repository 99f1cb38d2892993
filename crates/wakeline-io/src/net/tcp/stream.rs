//! A TCP connection.

use std::fmt;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::{self, SocketAddr};
use std::task::{Context, Poll};
use std::time::Duration;

use wakeline_reactor::Direction;

use super::plain::is_plain_tcp;
use crate::descriptor::lend_descriptor;
use crate::io::{Interest, Ready};
use crate::net::ToSocketAddrs;
use crate::net::socket::Socket;
use crate::net::socket::raw::{RawSocket, Role};
use crate::raw::ReadBuf;

/// A TCP connection.
///
/// Both `TcpStream` and `&TcpStream` implement [`AsyncRead`](crate::io::AsyncRead) and
/// [`AsyncWrite`](crate::io::AsyncWrite). `close` sends FIN, and reading goes on.
pub struct TcpStream(pub(super) Socket<net::TcpStream>);

impl TcpStream {
    pub(super) fn new(socket: RawSocket<socket2::Socket>) -> Self {
        TcpStream(Socket::new(socket.convert()).trusting_short_reads(true))
    }

    /// Connects to `addr`.
    ///
    /// Several addresses are tried in a staggered race (RFC 8305): IPv6 and IPv4 take turns, the
    /// next attempt starts when one fails or after 250 ms, and the first to connect wins. If all
    /// fail, the error names each address with its cause, and has the kind of the most telling one.
    ///
    /// # Cancel safety
    ///
    /// Cancel safe: dropping the future closes every attempt.
    pub async fn connect<A: ToSocketAddrs>(addr: A) -> io::Result<TcpStream> {
        super::connect::staggered(addr.target()).await
    }

    /// Like [`connect`](Self::connect), but tries the addresses strictly in order, each until it
    /// fails. It suits a list by preference, such as a primary and its standby. If all fail, the
    /// error is the last one's.
    pub async fn connect_in_order<A: ToSocketAddrs>(addr: A) -> io::Result<TcpStream> {
        super::connect::in_order(addr.target()).await
    }

    /// Takes over a socket from the standard library, and makes it non-blocking.
    pub fn from_std(socket: net::TcpStream) -> io::Result<TcpStream> {
        let plain = is_plain_tcp(&socket);
        let socket = Socket::new(RawSocket::adopt(socket, Role::Connection)?);
        Ok(TcpStream(socket.trusting_short_reads(plain)))
    }

    /// Returns the standard library's socket, which is still non-blocking.
    pub fn into_std(self) -> io::Result<net::TcpStream> {
        self.0.into_std()
    }

    /// The address that this socket is bound to.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.raw().local_ip_addr()
    }

    /// The address that this socket is connected to.
    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        self.0.raw().peer_ip_addr()
    }

    /// Returns and clears the socket's pending error (`SO_ERROR`).
    pub fn take_error(&self) -> io::Result<Option<io::Error>> {
        self.0.raw().take_error()
    }

    /// The socket under this type, for offering it through other I/O traits.
    #[inline]
    pub fn socket(&self) -> &Socket<net::TcpStream> {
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

    /// Like a read, but leaves the bytes in the stream. Cancel safe.
    pub async fn peek(&self, buf: &mut [u8]) -> io::Result<usize> {
        self.0.peek(&mut ReadBuf::new(buf)).await
    }

    /// Polls [`peek`](Self::peek).
    pub fn poll_peek(&self, cx: &mut Context<'_>, buf: &mut [u8]) -> Poll<io::Result<usize>> {
        self.0.poll_peek(cx, &mut ReadBuf::new(buf))
    }

    /// Whether small writes are sent at once, without Nagle's algorithm (`TCP_NODELAY`).
    pub fn nodelay(&self) -> io::Result<bool> {
        self.0.std().nodelay()
    }

    /// Sets [`nodelay`](Self::nodelay).
    pub fn set_nodelay(&self, nodelay: bool) -> io::Result<()> {
        self.0.std().set_nodelay(nodelay)
    }

    /// Whether acknowledgements are sent at once (`TCP_QUICKACK`). The system changes it too.
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub fn quickack(&self) -> io::Result<bool> {
        self.0.raw().options().tcp_quickack()
    }

    /// Sets [`quickack`](Self::quickack).
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub fn set_quickack(&self, quickack: bool) -> io::Result<()> {
        self.0.raw().options().set_tcp_quickack(quickack)
    }

    /// The time to live of outgoing packets (`IP_TTL`).
    pub fn ttl(&self) -> io::Result<u32> {
        self.0.std().ttl()
    }

    /// Sets [`ttl`](Self::ttl).
    pub fn set_ttl(&self, ttl: u32) -> io::Result<()> {
        self.0.std().set_ttl(ttl)
    }

    /// How long dropping the connection waits for unsent bytes (`SO_LINGER`).
    pub fn linger(&self) -> io::Result<Option<Duration>> {
        self.0.raw().options().linger()
    }

    /// Sets [`linger`](Self::linger). Any time above zero makes the drop block its thread.
    pub fn set_linger(&self, duration: Option<Duration>) -> io::Result<()> {
        self.0.raw().set_linger(duration)
    }

    /// Makes dropping the connection discard unsent bytes and reset it.
    pub fn set_zero_linger(&self) -> io::Result<()> {
        self.set_linger(Some(Duration::ZERO))
    }
}

impl TryFrom<net::TcpStream> for TcpStream {
    type Error = io::Error;

    fn try_from(socket: net::TcpStream) -> io::Result<Self> {
        Self::from_std(socket)
    }
}

impl fmt::Debug for TcpStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

lend_descriptor!(TcpStream, |this| this.0.lend());
