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

/// A UDP socket.
pub struct UdpSocket(layer::UdpSocket);

socket!(UdpSocket, std::net::UdpSocket);
datagram!(UdpSocket, SocketAddr, with_ip_sender);

impl UdpSocket {
    /// Binds to the first address of `addr` that can be bound.
    pub async fn bind<A: ToSocketAddrs>(addr: A) -> io::Result<UdpSocket> {
        Self::attach(layer::UdpSocket::bind(addr).await)
    }

    /// Sets the peer for [`send`](Self::send), and ignores datagrams from others.
    pub async fn connect<A: ToSocketAddrs>(&self, addr: A) -> io::Result<()> {
        self.0.connect(addr).await.map_err(os_error)
    }

    /// Sends one datagram to the first address of `addr`. Cancel safe.
    pub async fn send_to<A: ToSocketAddrs>(&self, buf: &[u8], addr: A) -> io::Result<usize> {
        self.0.send_to(buf, addr).await.map_err(os_error)
    }

    /// Polls [`peek`](Self::peek).
    pub fn poll_peek(&self, cx: &mut Context<'_>, buf: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        self.poll_receive(cx, buf, Peek).map_ok(drop)
    }

    /// Polls [`peek_from`](Self::peek_from).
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

    /// Polls [`peek_sender`](Self::peek_sender).
    pub fn poll_peek_sender(&self, cx: &mut Context<'_>) -> Poll<io::Result<SocketAddr>> {
        self.poll_peek_from(cx, &mut ReadBuf::new(&mut [0]))
    }

    /// Like [`peek_sender`](Self::peek_sender), but fails with `WouldBlock` and does not wait.
    pub fn try_peek_sender(&self) -> io::Result<SocketAddr> {
        Ok(self.try_peek_from(&mut [0])?.1)
    }

    ip_options!(layer::UdpSocket);

    forward! { layer::UdpSocket;
        fn poll_send_to(cx: &mut Context<'_>, buf: &[u8], target: SocketAddr) -> Poll<io::Result<usize>>;
        fn try_send_to(buf: &[u8], target: SocketAddr) -> io::Result<usize>;
        async fn peek(buf: &mut [u8]) -> io::Result<usize>;
        fn try_peek(buf: &mut [u8]) -> io::Result<usize>;
        async fn peek_from(buf: &mut [u8]) -> io::Result<(usize, SocketAddr)>;
        fn try_peek_from(buf: &mut [u8]) -> io::Result<(usize, SocketAddr)>;
        fn broadcast() -> io::Result<bool>;
        fn set_broadcast(on: bool) -> io::Result<()>;
        fn ttl() -> io::Result<u32>;
        fn set_ttl(ttl: u32) -> io::Result<()>;
        fn multicast_loop_v4() -> io::Result<bool>;
        fn set_multicast_loop_v4(on: bool) -> io::Result<()>;
        fn multicast_loop_v6() -> io::Result<bool>;
        fn set_multicast_loop_v6(on: bool) -> io::Result<()>;
        fn multicast_ttl_v4() -> io::Result<u32>;
        fn set_multicast_ttl_v4(ttl: u32) -> io::Result<()>;
        fn join_multicast_v4(multiaddr: Ipv4Addr, interface: Ipv4Addr) -> io::Result<()>;
        fn leave_multicast_v4(multiaddr: Ipv4Addr, interface: Ipv4Addr) -> io::Result<()>;
        fn join_multicast_v6(multiaddr: &Ipv6Addr, interface: u32) -> io::Result<()>;
        fn leave_multicast_v6(multiaddr: &Ipv6Addr, interface: u32) -> io::Result<()>;
    }
}
