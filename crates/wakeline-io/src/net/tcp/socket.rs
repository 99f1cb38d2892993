//! A TCP socket that is not yet connected or listening.

use std::io;
use std::net::{self, SocketAddr};
use std::time::Duration;

use socket2::{Domain, Socket};
use wakeline_core::wait::Wait;
use wakeline_reactor::Direction;

use crate::descriptor::lend_descriptor;
use crate::error::during;
use crate::net::socket::{connect_outcome, non_blocking, open_stream, options, start_connect};
use crate::net::{TcpListener, TcpStream};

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
pub struct TcpSocket(Socket);

lend_descriptor!(TcpSocket, |this| this.0);

impl TcpSocket {
    /// Opens an IPv4 socket.
    pub fn new_v4() -> io::Result<TcpSocket> {
        open_stream(Domain::IPV4).map(TcpSocket)
    }

    /// Opens an IPv6 socket.
    pub fn new_v6() -> io::Result<TcpSocket> {
        open_stream(Domain::IPV6).map(TcpSocket)
    }

    pub(super) fn for_address(address: SocketAddr) -> io::Result<TcpSocket> {
        open_stream(Domain::for_address(address)).map(TcpSocket)
    }

    /// Takes over a socket that is not connected yet, which must be non-blocking if it is going to
    /// [`connect`](Self::connect).
    pub fn from_std_stream(std_stream: net::TcpStream) -> TcpSocket {
        TcpSocket(std_stream.into())
    }

    /// Binds the socket to a local address.
    pub fn bind(&self, addr: SocketAddr) -> io::Result<()> {
        self.0.bind(&addr.into())
    }

    /// Starts listening, with room for `backlog` connections that are not yet accepted.
    pub fn listen(self, backlog: u32) -> io::Result<TcpListener> {
        self.0.listen(backlog.try_into().unwrap_or(i32::MAX))?;
        Ok(TcpListener::new(non_blocking(self.0)?.into()))
    }

    /// Connects to `addr`. Cancel safe: dropping the future closes the socket.
    pub async fn connect(self, addr: SocketAddr) -> io::Result<TcpStream> {
        let failed = |error| during(format_args!("connect to {addr}"), error);
        let stream = self.start_connect(addr).map_err(failed)?;
        let connected = stream
            .source
            .io(Direction::Write, Wait::CONNECT, connect_outcome);
        connected.await.map_err(failed)?;
        Ok(stream)
    }

    /// Returns a stream whose connection is under way.
    pub(super) fn start_connect(self, address: SocketAddr) -> io::Result<TcpStream> {
        start_connect(&self.0, &address.into())?;
        Ok(TcpStream::new(self.0.into()))
    }

    /// The address that the socket is bound to.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        let address = self.0.local_addr()?.as_socket();
        address.ok_or_else(|| io::Error::new(io::ErrorKind::InvalidInput, "not an IP socket"))
    }

    /// Whether an address may be bound while old connections still use it (`SO_REUSEADDR`).
    pub fn reuseaddr(&self) -> io::Result<bool> {
        self.0.reuse_address()
    }

    /// Sets [`reuseaddr`](Self::reuseaddr).
    pub fn set_reuseaddr(&self, reuseaddr: bool) -> io::Result<()> {
        self.0.set_reuse_address(reuseaddr)
    }

    /// Whether several sockets may listen on the same port (`SO_REUSEPORT`).
    #[cfg(all(unix, not(any(target_os = "solaris", target_os = "illumos"))))]
    pub fn reuseport(&self) -> io::Result<bool> {
        self.0.reuse_port()
    }

    /// Sets [`reuseport`](Self::reuseport).
    #[cfg(all(unix, not(any(target_os = "solaris", target_os = "illumos"))))]
    pub fn set_reuseport(&self, reuseport: bool) -> io::Result<()> {
        self.0.set_reuse_port(reuseport)
    }

    /// Whether small writes are sent at once, without Nagle's algorithm (`TCP_NODELAY`).
    pub fn nodelay(&self) -> io::Result<bool> {
        self.0.tcp_nodelay()
    }

    /// Sets [`nodelay`](Self::nodelay).
    pub fn set_nodelay(&self, nodelay: bool) -> io::Result<()> {
        self.0.set_tcp_nodelay(nodelay)
    }

    /// The size of the send buffer (`SO_SNDBUF`). Linux reports twice what was set.
    pub fn send_buffer_size(&self) -> io::Result<u32> {
        self.0.send_buffer_size().map(|size| size as u32)
    }

    /// Sets [`send_buffer_size`](Self::send_buffer_size).
    pub fn set_send_buffer_size(&self, size: u32) -> io::Result<()> {
        self.0.set_send_buffer_size(size as usize)
    }

    /// The size of the receive buffer (`SO_RCVBUF`). Linux reports twice what was set.
    pub fn recv_buffer_size(&self) -> io::Result<u32> {
        self.0.recv_buffer_size().map(|size| size as u32)
    }

    /// Sets [`recv_buffer_size`](Self::recv_buffer_size).
    pub fn set_recv_buffer_size(&self, size: u32) -> io::Result<()> {
        self.0.set_recv_buffer_size(size as usize)
    }

    /// Makes dropping the connection discard unsent bytes and reset it.
    pub fn set_zero_linger(&self) -> io::Result<()> {
        self.set_linger(Some(Duration::ZERO))
    }

    options! { socket:
        /// Whether an idle connection is probed (`SO_KEEPALIVE`).
        fn keepalive() -> bool;
        /// Sets [`keepalive`](Self::keepalive).
        fn set_keepalive(keepalive: bool) -> ();
        /// How long dropping the connection waits for unsent bytes (`SO_LINGER`).
        fn linger() -> Option<Duration>;
        /// Sets [`linger`](Self::linger). Any time above zero makes the drop block its thread.
        fn set_linger(duration: Option<Duration>) -> ();
        /// Returns and clears the socket's pending error (`SO_ERROR`).
        fn take_error() -> Option<io::Error>;
        /// The name of the interface that the socket is tied to (`SO_BINDTODEVICE`).
        #[cfg(any(target_os = "linux", target_os = "android"))]
        fn device() -> Option<Vec<u8>>;
        /// Sets [`device`](Self::device).
        #[cfg(any(target_os = "linux", target_os = "android"))]
        fn bind_device(interface: Option<&[u8]>) -> ();
    }

    fn socket(&self) -> &Socket {
        &self.0
    }
}
