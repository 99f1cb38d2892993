//! A TCP socket that is not yet connected or listening.

use std::io;
use std::net::SocketAddr;
#[cfg(unix)]
use std::os::fd::{FromRawFd, IntoRawFd, RawFd};
#[cfg(windows)]
use std::os::windows::io::{FromRawSocket, IntoRawSocket, RawSocket};
use std::time::Duration;

use wakeline_io::net as layer;

use crate::net::{TcpListener, TcpStream};

/// A TCP socket to set options on before it connects or listens.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> std::io::Result<()> {
/// let socket = tokio::net::TcpSocket::new_v4()?;
/// socket.set_keepalive(true)?;
/// socket.bind(([127, 0, 0, 1], 0).into())?;
/// let listener = socket.listen(4096)?;
/// assert!(listener.local_addr()?.ip().is_loopback());
/// # Ok(()) }
/// ```
pub struct TcpSocket(layer::TcpSocket);

descriptor!(TcpSocket, |this| this.0);

impl TcpSocket {
    /// Opens an IPv4 socket.
    pub fn new_v4() -> io::Result<TcpSocket> {
        layer::TcpSocket::new_v4().map(TcpSocket)
    }

    /// Opens an IPv6 socket.
    pub fn new_v6() -> io::Result<TcpSocket> {
        layer::TcpSocket::new_v6().map(TcpSocket)
    }

    /// Takes over a non-blocking socket that is not connected yet.
    pub fn from_std_stream(std_stream: std::net::TcpStream) -> TcpSocket {
        TcpSocket(layer::TcpSocket::from_std_stream(std_stream))
    }

    /// Connects to `addr`. Cancel safe: dropping the future closes the socket.
    ///
    /// # Panics
    ///
    /// Outside a runtime, and in one that was built without `enable_io`.
    pub async fn connect(self, addr: SocketAddr) -> io::Result<TcpStream> {
        TcpStream::attach(self.0.connect(addr).await)
    }

    /// Starts listening, with room for `backlog` connections that are not yet accepted.
    ///
    /// # Panics
    ///
    /// Outside a runtime, and in one that was built without `enable_io`.
    pub fn listen(self, backlog: u32) -> io::Result<TcpListener> {
        TcpListener::attach(self.0.listen(backlog))
    }

    ip_options!();

    forward! {
        /// Binds the socket to a local address. Port 0 picks a free port.
        fn bind(addr: SocketAddr) -> io::Result<()>;
        /// The address that the socket is bound to.
        fn local_addr() -> io::Result<SocketAddr>;
        /// Returns and clears the socket's pending error (`SO_ERROR`).
        fn take_error() -> io::Result<Option<io::Error>>;
        /// Whether an idle connection is probed (`SO_KEEPALIVE`).
        fn keepalive() -> io::Result<bool>;
        /// Sets whether an idle connection is probed, to find a peer that has gone
        /// (`SO_KEEPALIVE`).
        fn set_keepalive(keepalive: bool) -> io::Result<()>;
        /// Whether an address may be bound while old connections still use it (`SO_REUSEADDR`).
        fn reuseaddr() -> io::Result<bool>;
        /// Lets `bind` take an address that old connections still use (`SO_REUSEADDR`). On Windows
        /// it also lets it take one that another socket listens on.
        fn set_reuseaddr(reuseaddr: bool) -> io::Result<()>;
        /// Whether several sockets may listen on the same port (`SO_REUSEPORT`).
        #[cfg(all(unix, not(any(target_os = "solaris", target_os = "illumos"))))]
        fn reuseport() -> io::Result<bool>;
        /// Lets several sockets listen on one port, if each sets this before `bind`
        /// (`SO_REUSEPORT`).
        #[cfg(all(unix, not(any(target_os = "solaris", target_os = "illumos"))))]
        fn set_reuseport(reuseport: bool) -> io::Result<()>;
        /// The size of the send buffer (`SO_SNDBUF`). Linux reports twice what was set.
        fn send_buffer_size() -> io::Result<u32>;
        /// Asks for a send buffer of `size` bytes (`SO_SNDBUF`). The system may adjust it.
        fn set_send_buffer_size(size: u32) -> io::Result<()>;
        /// The size of the receive buffer (`SO_RCVBUF`). Linux reports twice what was set.
        fn recv_buffer_size() -> io::Result<u32>;
        /// Asks for a receive buffer of `size` bytes (`SO_RCVBUF`). The system may adjust it.
        fn set_recv_buffer_size(size: u32) -> io::Result<()>;
        /// How long dropping the connection waits for unsent bytes (`SO_LINGER`).
        fn linger() -> io::Result<Option<Duration>>;
        /// Sets how long dropping the connection blocks its thread for unsent bytes (`SO_LINGER`).
        #[deprecated = "a time above zero blocks the thread that drops the socket; see `set_zero_linger`"]
        fn set_linger(dur: Option<Duration>) -> io::Result<()>;
        /// Makes dropping the connection discard unsent bytes and reset it.
        fn set_zero_linger() -> io::Result<()>;
        /// Whether small writes are sent at once (`TCP_NODELAY`).
        fn nodelay() -> io::Result<bool>;
        /// With `true`, sends small writes at once, without Nagle's algorithm (`TCP_NODELAY`).
        fn set_nodelay(nodelay: bool) -> io::Result<()>;
    }
}

#[cfg(unix)]
#[allow(unsafe_code)]
impl FromRawFd for TcpSocket {
    unsafe fn from_raw_fd(fd: RawFd) -> TcpSocket {
        // SAFETY: the caller makes the same promise.
        Self::from_std_stream(unsafe { FromRawFd::from_raw_fd(fd) })
    }
}

#[cfg(unix)]
impl IntoRawFd for TcpSocket {
    fn into_raw_fd(self) -> RawFd {
        self.0.into_std_stream().into_raw_fd()
    }
}

#[cfg(windows)]
#[allow(unsafe_code)]
impl FromRawSocket for TcpSocket {
    unsafe fn from_raw_socket(socket: RawSocket) -> TcpSocket {
        // SAFETY: the caller makes the same promise.
        Self::from_std_stream(unsafe { FromRawSocket::from_raw_socket(socket) })
    }
}

#[cfg(windows)]
impl IntoRawSocket for TcpSocket {
    fn into_raw_socket(self) -> RawSocket {
        self.0.into_std_stream().into_raw_socket()
    }
}
