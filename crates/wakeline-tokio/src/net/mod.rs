//! TCP, UDP and Unix sockets, pipes, and name resolution.
//!
//! A socket belongs to the runtime in which it was made, and its operations fail once that has shut
//! down. Making one panics outside a runtime, and in one that was built without `enable_io`. Errors
//! are the system's own.

#[macro_use]
mod forward;
#[macro_use]
mod datagram;
#[macro_use]
mod stream;

pub(crate) mod readiness;
pub mod tcp;
mod udp;
#[cfg(unix)]
pub mod unix;
#[cfg(windows)]
pub mod windows;

use std::io;
use std::net::SocketAddr;

pub use tcp::{listener::TcpListener, socket::TcpSocket, stream::TcpStream};
pub use udp::UdpSocket;
#[cfg(unix)]
pub use unix::{
    datagram::UnixDatagram, listener::UnixListener, socket::UnixSocket, stream::UnixStream,
};
pub use wakeline_io::net::ToSocketAddrs;

/// Resolves a `"host:port"` or a `(host, port)` to its addresses, in the system's order of
/// preference. A name is looked up on the blocking pool, and a numeric address is only parsed.
///
/// Cancel safe, though a lookup that has begun runs to its end.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> std::io::Result<()> {
/// let addresses: Vec<_> = tokio::net::lookup_host("127.0.0.1:8080").await?.collect();
/// assert_eq!(addresses, [([127, 0, 0, 1], 8080).into()]);
/// # Ok(()) }
/// ```
pub async fn lookup_host<T: ToSocketAddrs>(
    host: T,
) -> io::Result<impl Iterator<Item = SocketAddr>> {
    wakeline_io::net::lookup_host(host)
        .await
        .map_err(wakeline_io::raw::os_error)
}

/// Lets `read`, which does not wait, fill the next chunk of `buf`.
#[cfg(feature = "io-util")]
fn try_fill<R>(
    buf: &mut impl bytes::BufMut,
    read: impl FnOnce(&mut crate::io::ReadBuf<'_>) -> io::Result<R>,
) -> io::Result<R> {
    use std::task::Poll;

    match wakeline_io::raw::read_into_chunk(buf, |buf| Poll::Ready(read(buf))) {
        Poll::Ready(result) => result.map(|(_, output)| output),
        Poll::Pending => Err(io::ErrorKind::WouldBlock.into()),
    }
}
