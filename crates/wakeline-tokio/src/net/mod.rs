//! TCP, UDP and Unix sockets, pipes, and name resolution.
//!
//! Each type wraps the one of the same name in `wakeline_io::net`, and differs from it in tokio's
//! ways. It belongs to the runtime in which it was made, and fails once that has shut down. Its
//! errors are the system's own, with no address in the message. It reads into a `ReadBuf`.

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

/// Resolves `host` to its socket addresses.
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
