//! UDP.

use std::io;
use std::net::{self, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::task::{Context, Poll};

use wakeline_core::wait::Wait;
use wakeline_reactor::{Direction, Source};

use super::address::sealed::Target;
use super::address::{ToSocketAddrs, first_that_works, no_addresses};
use super::datagram::datagram_methods;
use super::socket::{options, socket_basics};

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
pub struct UdpSocket {
    source: Source<net::UdpSocket>,
}

socket_basics!(UdpSocket, net::UdpSocket, SocketAddr);

impl UdpSocket {
    fn new(socket: net::UdpSocket) -> Self {
        let source = Source::new(socket);
        UdpSocket { source }
    }

    fn std(&self) -> &net::UdpSocket {
        self.source.get_ref()
    }

    /// Binds to the first address of `addr` that can be bound. Cancel safe.
    pub async fn bind<A: ToSocketAddrs>(addr: A) -> io::Result<UdpSocket> {
        Self::from_std(first_that_works("bind to", addr.target(), net::UdpSocket::bind).await?)
    }

    /// Sets the peer for [`send`](Self::send), and ignores datagrams from others. Cancel safe.
    pub async fn connect<A: ToSocketAddrs>(&self, addr: A) -> io::Result<()> {
        first_that_works("connect to", addr.target(), |peer| self.std().connect(peer)).await
    }

    /// Sends one datagram to the first address of `addr`.
    ///
    /// Cancel safe: if the future is dropped, nothing was sent.
    pub async fn send_to<A: ToSocketAddrs>(&self, buf: &[u8], addr: A) -> io::Result<usize> {
        let peer = match addr.target() {
            Target::One(peer) => peer,
            other => *other.resolve().await?.first().ok_or_else(no_addresses)?,
        };
        let send = |socket: &net::UdpSocket| socket.send_to(buf, peer);
        self.source
            .io(Direction::Write, Wait::SOCKET_WRITE, send)
            .await
    }

    /// Polls [`send_to`](Self::send_to).
    pub fn poll_send_to(
        &self,
        cx: &mut Context<'_>,
        buf: &[u8],
        target: SocketAddr,
    ) -> Poll<io::Result<usize>> {
        let send = |socket: &net::UdpSocket| socket.send_to(buf, target);
        self.source
            .poll_io(cx, Direction::Write, Wait::SOCKET_WRITE, send)
    }

    /// Like [`send_to`](Self::send_to), but fails with `WouldBlock` and does not wait.
    pub fn try_send_to(&self, buf: &[u8], target: SocketAddr) -> io::Result<usize> {
        self.source
            .try_io(Direction::Write, |socket| socket.send_to(buf, target))
    }

    datagram_methods!(SocketAddr);

    datagram_methods! {
        /// Like [`recv`](Self::recv), but leaves the datagram in the queue.
        @receive peek, poll_peek, try_peek -> usize
    }

    datagram_methods! {
        /// Like [`recv_from`](Self::recv_from), but leaves the datagram in the queue.
        @receive peek_from, poll_peek_from, try_peek_from -> (usize, SocketAddr)
    }

    options! { std:
        /// Whether the socket may send to a broadcast address (`SO_BROADCAST`).
        fn broadcast() -> bool;
        /// Sets [`broadcast`](Self::broadcast).
        fn set_broadcast(on: bool) -> ();
        /// The time to live of outgoing packets (`IP_TTL`).
        fn ttl() -> u32;
        /// Sets [`ttl`](Self::ttl).
        fn set_ttl(ttl: u32) -> ();
        /// Whether IPv4 multicast packets come back to this host (`IP_MULTICAST_LOOP`).
        fn multicast_loop_v4() -> bool;
        /// Sets [`multicast_loop_v4`](Self::multicast_loop_v4).
        fn set_multicast_loop_v4(on: bool) -> ();
        /// Whether IPv6 multicast packets come back to this host (`IPV6_MULTICAST_LOOP`).
        fn multicast_loop_v6() -> bool;
        /// Sets [`multicast_loop_v6`](Self::multicast_loop_v6).
        fn set_multicast_loop_v6(on: bool) -> ();
        /// The time to live of outgoing IPv4 multicast packets (`IP_MULTICAST_TTL`).
        fn multicast_ttl_v4() -> u32;
        /// Sets [`multicast_ttl_v4`](Self::multicast_ttl_v4).
        fn set_multicast_ttl_v4(ttl: u32) -> ();
        /// Joins an IPv6 multicast group on the interface with that index; 0 lets the system pick.
        fn join_multicast_v6(multiaddr: &Ipv6Addr, interface: u32) -> ();
        /// Undoes [`join_multicast_v6`](Self::join_multicast_v6).
        fn leave_multicast_v6(multiaddr: &Ipv6Addr, interface: u32) -> ();
    }

    /// Joins an IPv4 multicast group on the interface with that address; `0.0.0.0` lets the system
    /// pick.
    pub fn join_multicast_v4(&self, multiaddr: Ipv4Addr, interface: Ipv4Addr) -> io::Result<()> {
        self.std().join_multicast_v4(&multiaddr, &interface)
    }

    /// Undoes [`join_multicast_v4`](Self::join_multicast_v4).
    pub fn leave_multicast_v4(&self, multiaddr: Ipv4Addr, interface: Ipv4Addr) -> io::Result<()> {
        self.std().leave_multicast_v4(&multiaddr, &interface)
    }
}
