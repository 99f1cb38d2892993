//! Sockets in known states.

use std::net::SocketAddr;

use wakeline_io::net::{TcpListener, TcpSocket, TcpStream, UdpSocket};

pub(crate) const ANY_PORT: &str = "127.0.0.1:0";

pub(crate) async fn listener() -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind(ANY_PORT).await.unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

pub(crate) async fn tcp_pair() -> (TcpStream, TcpStream) {
    let (listener, address) = listener().await;
    let client = TcpStream::connect(address).await.unwrap();
    (client, listener.accept().await.unwrap().0)
}

/// A stream of ours, and a blocking peer for the test to script.
pub(crate) async fn tcp_with_std_peer() -> (TcpStream, std::net::TcpStream) {
    let (listener, address) = listener().await;
    let peer = std::net::TcpStream::connect(address).unwrap();
    peer.set_nodelay(true).unwrap();
    (listener.accept().await.unwrap().0, peer)
}

pub(crate) async fn udp_pair() -> (UdpSocket, UdpSocket) {
    let one = UdpSocket::bind(ANY_PORT).await.unwrap();
    let other = UdpSocket::bind(ANY_PORT).await.unwrap();
    one.connect(other.local_addr().unwrap()).await.unwrap();
    other.connect(one.local_addr().unwrap()).await.unwrap();
    (one, other)
}

/// Turns on a socket option that has no method.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub(crate) fn enable_option(socket: &impl std::os::fd::AsRawFd, level: i32, name: i32) {
    let on: libc::c_int = 1;
    let (value, len) = ((&raw const on).cast(), size_of_val(&on) as libc::socklen_t);
    // SAFETY: the socket is borrowed, and `len` is the size of `on`.
    let failed = unsafe { libc::setsockopt(socket.as_raw_fd(), level, name, value, len) } != 0;
    assert!(!failed, "{}", std::io::Error::last_os_error());
}

/// A port that refuses connections for as long as the socket holds it.
pub(crate) fn refusing() -> (TcpSocket, SocketAddr) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(ANY_PORT.parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap();
    (socket, address)
}

/// A port that never answers: Linux drops the SYN while a listener's queue is full.
#[cfg(target_os = "linux")]
pub(crate) fn silent() -> (impl Sized, SocketAddr) {
    use rustix::event::{PollFd, PollFlags, poll};

    let (socket, address) = refusing();
    let listener = socket.listen(0).unwrap();
    let filler = std::net::TcpStream::connect(address).unwrap();
    let queued = || poll(&mut [PollFd::new(&listener, PollFlags::IN)], None);
    rustix::io::retry_on_intr(queued).unwrap();
    ((listener, filler), address)
}

/// Bytes in which a lost, repeated or misplaced piece shows.
pub(crate) fn noise(len: usize) -> Vec<u8> {
    // Random numbers are slow in a debug build. A prime period lines up with no buffer's size.
    const PERIOD: usize = 65_521;
    let mut block = vec![0; len.min(PERIOD)];
    fastrand::Rng::with_seed(len as u64).fill(&mut block);
    let mut bytes = block.repeat(len.div_ceil(PERIOD));
    bytes.truncate(len);
    bytes
}

/// Polls `future` once, checks that it has to wait, and drops it.
pub(crate) async fn cancel(future: impl Future) {
    assert!(futures::poll!(std::pin::pin!(future)).is_pending());
}
