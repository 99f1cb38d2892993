//! UDP.

mod options;

use std::mem::MaybeUninit;
use std::net::{self, SocketAddr};
use std::task::{Context, Poll, ready};
use std::{fmt, io};

use socket2::{Domain, Type};
use wakeline_reactor::Direction;

use super::address::sealed::Target;
use super::address::{ToSocketAddrs, first_that_works, no_addresses};
use super::socket::Receive::{Peek, Take};
use super::socket::Socket;
use super::socket::raw::{self, RawSocket, Role};
use crate::descriptor::lend_descriptor;
use crate::io::{Interest, Ready};
use crate::raw::ReadBuf;

/// A UDP socket. Share it in an `Arc` to send and receive from several tasks.
///
/// ```
/// use wakeline_io::net::UdpSocket;
///
/// # futures::executor::block_on(async {
/// let server = UdpSocket::bind("127.0.0.1:0").await?;
/// let client = UdpSocket::bind("127.0.0.1:0").await?;
/// client.send_to(b"ping", server.local_addr()?).await?;
///
/// let mut buf = [0; 1500];
/// let (len, sender) = server.recv_from(&mut buf).await?;
/// assert_eq!((&buf[..len], sender), (&b"ping"[..], client.local_addr()?));
/// # std::io::Result::Ok(()) }).unwrap();
/// ```
pub struct UdpSocket(Socket<net::UdpSocket>);

impl UdpSocket {
    /// Binds to the first address of `addr` that can be bound. Cancel safe.
    pub async fn bind<A: ToSocketAddrs>(addr: A) -> io::Result<UdpSocket> {
        first_that_works("bind to", addr.target(), Self::bind_to).await
    }

    fn bind_to(address: SocketAddr) -> io::Result<UdpSocket> {
        let os = raw::open(Domain::for_address(address), Type::DGRAM)?;
        let socket = RawSocket::on_current_network(os, Type::DGRAM);
        socket.bind(&address.into())?;
        Ok(UdpSocket(Socket::new(socket)))
    }

    /// Sets the peer for [`send`](Self::send), and ignores datagrams from others. Cancel safe.
    pub async fn connect<A: ToSocketAddrs>(&self, addr: A) -> io::Result<()> {
        let connect = |peer: SocketAddr| self.0.raw().connect(&peer.into());
        first_that_works("connect to", addr.target(), connect).await
    }

    /// Takes over a socket from the standard library, and makes it non-blocking.
    pub fn from_std(socket: net::UdpSocket) -> io::Result<UdpSocket> {
        let socket = RawSocket::adopt(socket, Role::Datagrams)?;
        Ok(UdpSocket(Socket::new(socket)))
    }

    /// Returns the standard library's socket, which is still non-blocking.
    pub fn into_std(self) -> io::Result<net::UdpSocket> {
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
    pub fn socket(&self) -> &Socket<net::UdpSocket> {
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
    pub fn poll_recv_ready(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.0.poll_ready(cx, Direction::Read)
    }

    /// Polls [`writable`](Self::writable).
    pub fn poll_send_ready(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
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

    /// Sends one datagram to the connected peer.
    ///
    /// Cancel safe: if the future is dropped, nothing was sent.
    pub async fn send(&self, buf: &[u8]) -> io::Result<usize> {
        self.0.send(buf).await
    }

    /// Polls [`send`](Self::send).
    pub fn poll_send(&self, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
        self.0.poll_write(cx, buf)
    }

    /// Like [`send`](Self::send), but fails with `WouldBlock` and does not wait.
    pub fn try_send(&self, buf: &[u8]) -> io::Result<usize> {
        self.0.try_write(buf)
    }

    /// Sends one datagram to the first address of `addr`.
    ///
    /// Cancel safe: if the future is dropped, nothing was sent.
    pub async fn send_to<A: ToSocketAddrs>(&self, buf: &[u8], addr: A) -> io::Result<usize> {
        let peer = match addr.target() {
            Target::One(peer) => peer,
            other => *other.resolve().await?.first().ok_or_else(no_addresses)?,
        };
        self.0.send_to(buf, &peer.into()).await
    }

    /// Polls [`send_to`](Self::send_to).
    pub fn poll_send_to(
        &self,
        cx: &mut Context<'_>,
        buf: &[u8],
        target: SocketAddr,
    ) -> Poll<io::Result<usize>> {
        self.0.poll_send_to(cx, buf, &target.into())
    }

    /// Like [`send_to`](Self::send_to), but fails with `WouldBlock` and does not wait.
    pub fn try_send_to(&self, buf: &[u8], target: SocketAddr) -> io::Result<usize> {
        self.0.try_send_to(buf, &target.into())
    }

    /// Receives one datagram from the connected peer. What does not fit in `buf` is lost.
    ///
    /// Cancel safe: if the future is dropped, no datagram was taken.
    pub async fn recv(&self, buf: &mut [u8]) -> io::Result<usize> {
        Ok(self.0.recv_from(&mut ReadBuf::new(buf), Take).await?.len)
    }

    /// Polls [`recv`](Self::recv).
    pub fn poll_recv(&self, cx: &mut Context<'_>, buf: &mut [u8]) -> Poll<io::Result<usize>> {
        self.0
            .poll_recv_from(cx, &mut ReadBuf::new(buf), Take)
            .map_ok(|received| received.len)
    }

    /// Like [`recv`](Self::recv), but fails with `WouldBlock` and does not wait.
    pub fn try_recv(&self, buf: &mut [u8]) -> io::Result<usize> {
        Ok(self.0.try_recv_from(&mut ReadBuf::new(buf), Take)?.len)
    }

    /// Receives one datagram, and says who sent it. What does not fit in `buf` is lost.
    ///
    /// Cancel safe: if the future is dropped, no datagram was taken.
    pub async fn recv_from(&self, buf: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        self.0
            .recv_from(&mut ReadBuf::new(buf), Take)
            .await?
            .with_ip_sender()
    }

    /// Polls [`recv_from`](Self::recv_from).
    pub fn poll_recv_from(
        &self,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<(usize, SocketAddr)>> {
        Poll::Ready(
            ready!(self.0.poll_recv_from(cx, &mut ReadBuf::new(buf), Take))?.with_ip_sender(),
        )
    }

    /// Like [`recv_from`](Self::recv_from), but fails with `WouldBlock` and does not wait.
    pub fn try_recv_from(&self, buf: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        self.0
            .try_recv_from(&mut ReadBuf::new(buf), Take)?
            .with_ip_sender()
    }

    /// Like [`recv_from`](Self::recv_from), into memory that need not be initialised.
    pub async fn recv_from_uninit<'a>(
        &self,
        buf: &'a mut [MaybeUninit<u8>],
    ) -> io::Result<(&'a mut [u8], SocketAddr)> {
        let mut buf = ReadBuf::uninit(buf);
        let (_, sender) = self.0.recv_from(&mut buf, Take).await?.with_ip_sender()?;
        Ok((buf.into_filled(), sender))
    }

    /// Like [`recv`](Self::recv), but leaves the datagram in the queue.
    ///
    /// Cancel safe: if the future is dropped, no datagram was taken.
    pub async fn peek(&self, buf: &mut [u8]) -> io::Result<usize> {
        Ok(self.0.recv_from(&mut ReadBuf::new(buf), Peek).await?.len)
    }

    /// Polls [`peek`](Self::peek).
    pub fn poll_peek(&self, cx: &mut Context<'_>, buf: &mut [u8]) -> Poll<io::Result<usize>> {
        self.0
            .poll_recv_from(cx, &mut ReadBuf::new(buf), Peek)
            .map_ok(|received| received.len)
    }

    /// Like [`peek`](Self::peek), but fails with `WouldBlock` and does not wait.
    pub fn try_peek(&self, buf: &mut [u8]) -> io::Result<usize> {
        Ok(self.0.try_recv_from(&mut ReadBuf::new(buf), Peek)?.len)
    }

    /// Like [`recv_from`](Self::recv_from), but leaves the datagram in the queue.
    ///
    /// Cancel safe: if the future is dropped, no datagram was taken.
    pub async fn peek_from(&self, buf: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        self.0
            .recv_from(&mut ReadBuf::new(buf), Peek)
            .await?
            .with_ip_sender()
    }

    /// Polls [`peek_from`](Self::peek_from).
    pub fn poll_peek_from(
        &self,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<(usize, SocketAddr)>> {
        Poll::Ready(
            ready!(self.0.poll_recv_from(cx, &mut ReadBuf::new(buf), Peek))?.with_ip_sender(),
        )
    }

    /// Like [`peek_from`](Self::peek_from), but fails with `WouldBlock` and does not wait.
    pub fn try_peek_from(&self, buf: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        self.0
            .try_recv_from(&mut ReadBuf::new(buf), Peek)?
            .with_ip_sender()
    }
}

impl TryFrom<net::UdpSocket> for UdpSocket {
    type Error = io::Error;

    fn try_from(socket: net::UdpSocket) -> io::Result<Self> {
        Self::from_std(socket)
    }
}

impl fmt::Debug for UdpSocket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

lend_descriptor!(UdpSocket, |this| this.0.lend());
