//! UDP.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::task::{Context, Poll};

use wakeline_io::net as layer;
use wakeline_io::raw::Receive::{self, Peek, Take};
use wakeline_io::raw::Received;
use wakeline_io::raw::os_error;

use super::ToSocketAddrs;
use crate::io::ReadBuf;

/// A UDP socket. Its methods take `&self`, so tasks can share it in an `Arc`.
///
/// ```
/// use tokio::net::UdpSocket;
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> std::io::Result<()> {
/// let collector = UdpSocket::bind("127.0.0.1:0").await?;
/// let probe = UdpSocket::bind("127.0.0.1:0").await?;
/// probe.send_to(b"load=3", collector.local_addr()?).await?;
///
/// let mut packet = [0; 1500];
/// let (len, sender) = collector.recv_from(&mut packet).await?;
/// assert_eq!(&packet[..len], b"load=3");
/// assert_eq!(sender, probe.local_addr()?);
/// # Ok(()) }
/// ```
pub struct UdpSocket(layer::UdpSocket);

socket!(UdpSocket, std::net::UdpSocket);
datagram!(UdpSocket, SocketAddr, with_ip_sender);

impl UdpSocket {
    /// Binds to the first address of `addr` that can be bound. Port 0 picks a free port. Cancel
    /// safe.
    ///
    /// # Panics
    ///
    /// Outside a runtime, and in one that was built without `enable_io`.
    pub async fn bind<A: ToSocketAddrs>(addr: A) -> io::Result<UdpSocket> {
        Self::attach(layer::UdpSocket::bind(addr).await)
    }

    /// Sets the peer for [`send`](Self::send), and ignores datagrams from others. It sends nothing.
    /// Cancel safe.
    pub async fn connect<A: ToSocketAddrs>(&self, addr: A) -> io::Result<()> {
        self.0.connect(addr).await.map_err(os_error)
    }

    /// Sends one datagram to the first address of `addr`, and returns its length.
    ///
    /// Cancel safe: if the future is dropped, nothing was sent.
    pub async fn send_to<A: ToSocketAddrs>(&self, buf: &[u8], addr: A) -> io::Result<usize> {
        self.0.send_to(buf, addr).await.map_err(os_error)
    }

    /// One poll of [`peek`](Self::peek). Only the latest waker is woken.
    pub fn poll_peek(&self, cx: &mut Context<'_>, buf: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        self.poll_receive(cx, buf, Peek).map_ok(drop)
    }

    /// One poll of [`peek_from`](Self::peek_from). Only the latest waker is woken.
    pub fn poll_peek_from(
        &self,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<SocketAddr>> {
        self.poll_receive(cx, buf, Peek)
            .map(|received| Ok(Self::with_sender(received?)?.1))
    }

    /// The sender of the next datagram, which stays in the queue. Cancel safe.
    pub async fn peek_sender(&self) -> io::Result<SocketAddr> {
        Ok(self.peek_from(&mut [0]).await?.1)
    }

    /// One poll of [`peek_sender`](Self::peek_sender). Only the latest waker is woken.
    pub fn poll_peek_sender(&self, cx: &mut Context<'_>) -> Poll<io::Result<SocketAddr>> {
        self.poll_peek_from(cx, &mut ReadBuf::new(&mut [0]))
    }

    /// The sender of the next datagram, which stays in the queue, or `WouldBlock`.
    pub fn try_peek_sender(&self) -> io::Result<SocketAddr> {
        Ok(self.try_peek_from(&mut [0])?.1)
    }

    ip_options!();

    forward! {
        /// One poll of [`send_to`](Self::send_to). Only the latest waker is woken.
        fn poll_send_to(cx: &mut Context<'_>, buf: &[u8], target: SocketAddr) -> Poll<io::Result<usize>>;
        /// Sends one datagram to `target`, or fails with `WouldBlock`.
        fn try_send_to(buf: &[u8], target: SocketAddr) -> io::Result<usize>;
        /// Waits for a datagram and copies it to `buf`, but leaves it in the queue. Cancel safe.
        async fn peek(buf: &mut [u8]) -> io::Result<usize>;
        /// Copies the next datagram, which stays in the queue, or fails with `WouldBlock`.
        fn try_peek(buf: &mut [u8]) -> io::Result<usize>;
        /// Like [`peek`](Self::peek), and also returns the sender. Cancel safe.
        async fn peek_from(buf: &mut [u8]) -> io::Result<(usize, SocketAddr)>;
        /// Like [`try_peek`](Self::try_peek), and also returns the sender.
        fn try_peek_from(buf: &mut [u8]) -> io::Result<(usize, SocketAddr)>;
        /// Whether the socket may send to a broadcast address (`SO_BROADCAST`).
        fn broadcast() -> io::Result<bool>;
        /// Allows or forbids sending to a broadcast address (`SO_BROADCAST`).
        fn set_broadcast(on: bool) -> io::Result<()>;
        /// The time to live of outgoing packets (`IP_TTL`).
        fn ttl() -> io::Result<u32>;
        /// Sets how many hops outgoing packets may make (`IP_TTL`).
        fn set_ttl(ttl: u32) -> io::Result<()>;
        /// Whether IPv4 multicast packets come back to this host (`IP_MULTICAST_LOOP`).
        fn multicast_loop_v4() -> io::Result<bool>;
        /// Sets whether IPv4 multicast packets come back to this host (`IP_MULTICAST_LOOP`).
        fn set_multicast_loop_v4(on: bool) -> io::Result<()>;
        /// Whether IPv6 multicast packets come back to this host (`IPV6_MULTICAST_LOOP`).
        fn multicast_loop_v6() -> io::Result<bool>;
        /// Sets whether IPv6 multicast packets come back to this host (`IPV6_MULTICAST_LOOP`).
        fn set_multicast_loop_v6(on: bool) -> io::Result<()>;
        /// The time to live of outgoing IPv4 multicast packets (`IP_MULTICAST_TTL`).
        fn multicast_ttl_v4() -> io::Result<u32>;
        /// Sets how many hops IPv4 multicast packets may make (`IP_MULTICAST_TTL`).
        fn set_multicast_ttl_v4(ttl: u32) -> io::Result<()>;
        /// Joins an IPv4 group on the interface with that address. `0.0.0.0` lets the system pick.
        fn join_multicast_v4(multiaddr: Ipv4Addr, interface: Ipv4Addr) -> io::Result<()>;
        /// Leaves a group that was joined with the same arguments.
        fn leave_multicast_v4(multiaddr: Ipv4Addr, interface: Ipv4Addr) -> io::Result<()>;
        /// Joins an IPv6 group on the interface with that index. 0 lets the system pick.
        fn join_multicast_v6(multiaddr: &Ipv6Addr, interface: u32) -> io::Result<()>;
        /// Leaves a group that was joined with the same arguments.
        fn leave_multicast_v6(multiaddr: &Ipv6Addr, interface: u32) -> io::Result<()>;
    }
}
