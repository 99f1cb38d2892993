//! A TCP socket that is not yet connected or listening.

use std::future::poll_fn;
use std::io;
use std::net::{self, SocketAddr};
use std::time::Duration;

use socket2::{Domain, Type};

use super::listener::TcpListener;
use crate::descriptor::lend_descriptor;
use crate::error::during;
use crate::net::TcpStream;
use crate::net::socket::Socket;
use crate::net::socket::raw::{self, RawSocket};

/// A TCP socket to set options on before it connects or listens.
///
/// For an option that is missing here, pass a reference to `socket2::SockRef::from`.
///
/// ```
/// use wakeline_io::net::TcpSocket;
///
/// let socket = TcpSocket::new_v4()?;
/// socket.set_recv_buffer_size(1 << 20)?;
/// socket.bind(([127, 0, 0, 1], 0).into())?;
/// let listener = socket.listen(128)?;
/// assert_ne!(listener.local_addr()?.port(), 0);
/// # std::io::Result::Ok(())
/// ```
#[derive(Debug)]
pub struct TcpSocket(RawSocket<socket2::Socket>);

lend_descriptor!(TcpSocket, |this| this.0);

impl TcpSocket {
    fn on_current_network(os: socket2::Socket) -> TcpSocket {
        TcpSocket(RawSocket::on_current_network(os, Type::STREAM))
    }

    /// Opens an IPv4 socket.
    pub fn new_v4() -> io::Result<TcpSocket> {
        raw::open(Domain::IPV4, Type::STREAM).map(Self::on_current_network)
    }

    /// Opens an IPv6 socket.
    pub fn new_v6() -> io::Result<TcpSocket> {
        raw::open(Domain::IPV6, Type::STREAM).map(Self::on_current_network)
    }

    pub(super) fn for_address(address: SocketAddr) -> io::Result<TcpSocket> {
        raw::open(Domain::for_address(address), Type::STREAM).map(Self::on_current_network)
    }

    /// Takes over a socket that is not connected yet, which must be non-blocking if it is going to
    /// [`connect`](Self::connect).
    pub fn from_std_stream(std_stream: net::TcpStream) -> TcpSocket {
        Self::on_current_network(std_stream.into())
    }

    /// Undoes [`from_std_stream`](Self::from_std_stream).
    pub fn into_std_stream(self) -> net::TcpStream {
        self.0.into_os().into()
    }

    /// Binds the socket to a local address.
    pub fn bind(&self, addr: SocketAddr) -> io::Result<()> {
        self.0.bind(&addr.into())
    }

    /// Starts listening, with room for `backlog` connections that are not yet accepted.
    pub fn listen(self, backlog: u32) -> io::Result<TcpListener> {
        self.0.listen(backlog)?;
        Ok(TcpListener(Socket::new(raw::prepare(self.0)?.convert())))
    }

    /// Connects to `addr`. Cancel safe: dropping the future closes the socket.
    pub async fn connect(self, addr: SocketAddr) -> io::Result<TcpStream> {
        let failed = |error| during(format_args!("connect to {addr}"), error);
        let stream = self.start_connect(addr).map_err(failed)?;
        poll_fn(|cx| stream.0.poll_connected(cx))
            .await
            .map_err(failed)?;
        Ok(stream)
    }

    /// Returns a stream whose connection is under way.
    pub(super) fn start_connect(self, address: SocketAddr) -> io::Result<TcpStream> {
        self.0.connect(&address.into())?;
        Ok(TcpStream::new(self.0))
    }

    /// The address that the socket is bound to.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.local_ip_addr()
    }

    /// Returns and clears the socket's pending error (`SO_ERROR`).
    pub fn take_error(&self) -> io::Result<Option<io::Error>> {
        self.0.take_error()
    }

    /// Whether an address may be bound while old connections still use it (`SO_REUSEADDR`).
    pub fn reuseaddr(&self) -> io::Result<bool> {
        self.0.options().reuse_address()
    }

    /// Sets [`reuseaddr`](Self::reuseaddr).
    pub fn set_reuseaddr(&self, reuseaddr: bool) -> io::Result<()> {
        self.0.options().set_reuse_address(reuseaddr)
    }

    /// Whether several sockets may listen on the same port (`SO_REUSEPORT`).
    #[cfg(all(unix, not(any(target_os = "solaris", target_os = "illumos"))))]
    pub fn reuseport(&self) -> io::Result<bool> {
        self.0.options().reuse_port()
    }

    /// Sets [`reuseport`](Self::reuseport).
    #[cfg(all(unix, not(any(target_os = "solaris", target_os = "illumos"))))]
    pub fn set_reuseport(&self, reuseport: bool) -> io::Result<()> {
        self.0.options().set_reuse_port(reuseport)
    }

    /// Whether small writes are sent at once, without Nagle's algorithm (`TCP_NODELAY`).
    pub fn nodelay(&self) -> io::Result<bool> {
        self.0.options().tcp_nodelay()
    }

    /// Sets [`nodelay`](Self::nodelay).
    pub fn set_nodelay(&self, nodelay: bool) -> io::Result<()> {
        self.0.options().set_tcp_nodelay(nodelay)
    }

    /// The size of the send buffer (`SO_SNDBUF`). Linux reports twice what was set.
    pub fn send_buffer_size(&self) -> io::Result<u32> {
        self.0.options().send_buffer_size().map(|size| size as u32)
    }

    /// Sets [`send_buffer_size`](Self::send_buffer_size).
    pub fn set_send_buffer_size(&self, size: u32) -> io::Result<()> {
        self.0.options().set_send_buffer_size(size as usize)
    }

    /// The size of the receive buffer (`SO_RCVBUF`). Linux reports twice what was set.
    pub fn recv_buffer_size(&self) -> io::Result<u32> {
        self.0.options().recv_buffer_size().map(|size| size as u32)
    }

    /// Sets [`recv_buffer_size`](Self::recv_buffer_size).
    pub fn set_recv_buffer_size(&self, size: u32) -> io::Result<()> {
        self.0.options().set_recv_buffer_size(size as usize)
    }

    /// Whether an idle connection is probed (`SO_KEEPALIVE`).
    pub fn keepalive(&self) -> io::Result<bool> {
        self.0.options().keepalive()
    }

    /// Sets [`keepalive`](Self::keepalive).
    pub fn set_keepalive(&self, keepalive: bool) -> io::Result<()> {
        self.0.options().set_keepalive(keepalive)
    }

    /// How long dropping the connection waits for unsent bytes (`SO_LINGER`).
    pub fn linger(&self) -> io::Result<Option<Duration>> {
        self.0.options().linger()
    }

    /// Sets [`linger`](Self::linger). Any time above zero makes the drop block its thread.
    pub fn set_linger(&self, duration: Option<Duration>) -> io::Result<()> {
        self.0.set_linger(duration)
    }

    /// Makes dropping the connection discard unsent bytes and reset it.
    pub fn set_zero_linger(&self) -> io::Result<()> {
        self.set_linger(Some(Duration::ZERO))
    }

    /// The type of service of outgoing IPv4 packets (`IP_TOS`).
    pub fn tos_v4(&self) -> io::Result<u32> {
        self.0.options().tos_v4()
    }

    /// Sets [`tos_v4`](Self::tos_v4).
    pub fn set_tos_v4(&self, tos: u32) -> io::Result<()> {
        self.0.options().set_tos_v4(tos)
    }

    /// The traffic class of outgoing IPv6 packets (`IPV6_TCLASS`).
    #[cfg(any(
        target_os = "linux",
        target_os = "android",
        target_os = "macos",
        target_os = "freebsd"
    ))]
    pub fn tclass_v6(&self) -> io::Result<u32> {
        self.0.options().tclass_v6()
    }

    /// Sets [`tclass_v6`](Self::tclass_v6).
    #[cfg(any(
        target_os = "linux",
        target_os = "android",
        target_os = "macos",
        target_os = "freebsd"
    ))]
    pub fn set_tclass_v6(&self, tclass: u32) -> io::Result<()> {
        self.0.options().set_tclass_v6(tclass)
    }

    /// The name of the interface that the socket is tied to (`SO_BINDTODEVICE`).
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub fn device(&self) -> io::Result<Option<Vec<u8>>> {
        self.0.options().device()
    }

    /// Sets [`device`](Self::device).
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub fn bind_device(&self, interface: Option<&[u8]>) -> io::Result<()> {
        self.0.os_only("binding to a device")?;
        self.0.options().bind_device(interface)
    }
}
