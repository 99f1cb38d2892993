//! The halves of a [`UnixStream`], and the addresses and credentials of Unix sockets.

mod credentials;
pub(super) mod datagram;
pub(super) mod listener;
mod retry;
pub(super) mod stream;

use std::io;
#[doc(no_inline)]
pub use std::os::unix::net::SocketAddr;
use std::sync::Arc;
use std::task::{Context, Poll};

pub use credentials::UCred;

use super::UnixStream;

super::halves::halves!(UnixStream, SocketAddr);
