//! The halves of a [`UnixStream`], the addresses and credentials of Unix sockets, and pipes.

pub(super) mod address;
mod credentials;
pub(super) mod datagram;
pub(super) mod listener;
pub mod pipe;
mod retry;
pub(super) mod socket;
pub(super) mod stream;

use std::io;
#[doc(no_inline)]
pub use std::os::unix::net::SocketAddr;
use std::task::{Context, Poll};

pub use credentials::UCred;

use super::UnixStream;

super::halves::stream_and_halves!(UnixStream, SocketAddr);
