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

    /// Connects to `addr`.
    pub async fn connect(self, addr: SocketAddr) -> io::Result<TcpStream> {
        TcpStream::attach(self.0.connect(addr).await)
    }

    /// Starts listening, with room for `backlog` connections that are not yet accepted.
    pub fn listen(self, backlog: u32) -> io::Result<TcpListener> {
        TcpListener::attach(self.0.listen(backlog))
    }

    ip_options!(layer::TcpSocket);

    forward! { layer::TcpSocket;
        fn bind(addr: SocketAddr) -> io::Result<()>;
        fn local_addr() -> io::Result<SocketAddr>;
        fn take_error() -> io::Result<Option<io::Error>>;
        fn keepalive() -> io::Result<bool>;
        fn set_keepalive(keepalive: bool) -> io::Result<()>;
        fn reuseaddr() -> io::Result<bool>;
        fn set_reuseaddr(reuseaddr: bool) -> io::Result<()>;
        #[cfg(all(unix, not(any(target_os = "solaris", target_os = "illumos"))))]
        fn reuseport() -> io::Result<bool>;
        #[cfg(all(unix, not(any(target_os = "solaris", target_os = "illumos"))))]
        fn set_reuseport(reuseport: bool) -> io::Result<()>;
        fn send_buffer_size() -> io::Result<u32>;
        fn set_send_buffer_size(size: u32) -> io::Result<()>;
        fn recv_buffer_size() -> io::Result<u32>;
        fn set_recv_buffer_size(size: u32) -> io::Result<()>;
        fn linger() -> io::Result<Option<Duration>>;
        #[deprecated = "a time above zero blocks the thread that drops the socket; see `set_zero_linger`"]
        fn set_linger(dur: Option<Duration>) -> io::Result<()>;
        fn set_zero_linger() -> io::Result<()>;
        fn nodelay() -> io::Result<bool>;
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
