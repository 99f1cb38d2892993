//! The halves of a [`UnixStream`](super::UnixStream), the addresses and credentials of Unix
//! sockets, and pipes.

mod address;
#[doc(hidden)]
pub mod datagram;
pub(super) mod listener;
pub mod pipe;
pub(super) mod socket;
pub(super) mod stream;

pub use address::SocketAddr;
pub use socket::Permissions;
pub use stream::{OwnedReadHalf, OwnedWriteHalf, ReadHalf, ReuniteError, WriteHalf};
pub use wakeline_io::net::unix::UCred;

/// A user id.
#[allow(non_camel_case_types)]
pub type uid_t = u32;

/// A group id.
#[allow(non_camel_case_types)]
pub type gid_t = u32;

/// A process id.
#[allow(non_camel_case_types)]
pub type pid_t = i32;

/// A file's mode bits.
#[allow(non_camel_case_types)]
pub type mode_t = libc::mode_t;
