//! TCP, UDP and Unix sockets, and name resolution.
//!
//! A socket belongs to no runtime. It may be created on one executor and used on another, and
//! outlive both.
//!
//! The `async` methods take `&self`, and any number of tasks may wait in them at once. The `poll_`
//! methods, [`AsyncRead`](crate::io::AsyncRead) and [`AsyncWrite`](crate::io::AsyncWrite) remember
//! one waker for reading and one for writing: the latest.

mod address;
mod halves;
pub(crate) mod socket;
pub mod tcp;
mod udp;
#[cfg(unix)]
pub mod unix;
#[cfg(windows)]
pub mod windows;

pub use address::{ToSocketAddrs, lookup_host};
pub use tcp::listener::TcpListener;
pub use tcp::socket::TcpSocket;
pub use tcp::stream::TcpStream;
pub use udp::UdpSocket;
#[cfg(unix)]
pub use unix::{
    datagram::UnixDatagram, listener::UnixListener, socket::UnixSocket, stream::UnixStream,
};
