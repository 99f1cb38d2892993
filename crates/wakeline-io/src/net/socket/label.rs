//! A socket's addresses in a task dump. A wait's label holds only a number, which a dump looks up.
//!
//! # Invariants
//!
//! 1. The number in a label may be of a descriptor that has been closed since, or reused. It is
//!    only ever asked for its addresses, which changes nothing, and at worst gives another's.

use socket2::{SockAddr, SockRef};
use wakeline_core::wait::{DESCRIBE_SOCKET, Wait};
use wakeline_reactor::{Pollable, backend};

use super::{RawSocket, Socket};

/// Marks the number as a backend's id, and not a descriptor.
const SIMULATED: u64 = 1 << 50;

/// The number for the labels of `socket`.
pub(super) fn number<T: Pollable>(socket: &RawSocket<T>) -> u64 {
    DESCRIBE_SOCKET.get_or_init(|| describe);
    #[cfg(unix)]
    let descriptor = std::os::fd::AsRawFd::as_raw_fd(&socket.as_fd()) as u64;
    #[cfg(windows)]
    let descriptor = std::os::windows::io::AsRawSocket::as_raw_socket(&socket.as_socket());
    socket
        .endpoint()
        .map_or(descriptor, |endpoint| SIMULATED | endpoint.id())
}

impl<T> Socket<T> {
    /// `kind`, naming this socket.
    #[inline]
    pub fn label(&self, kind: Wait) -> Wait {
        kind.on_socket(self.number)
    }
}

#[allow(unsafe_code)]
fn describe(number: u64) -> Option<String> {
    let (local, peer) = if number & SIMULATED != 0 {
        let (local, peer) = backend::current()?.addresses(number & !SIMULATED)?;
        (local.into(), peer.map(Into::into))
    } else {
        #[cfg(unix)]
        // SAFETY: invariant 1. It is not -1.
        let socket = unsafe { std::os::fd::BorrowedFd::borrow_raw(i32::try_from(number).ok()?) };
        #[cfg(windows)]
        // SAFETY: invariant 1. It is not `INVALID_SOCKET`.
        let socket = unsafe { std::os::windows::io::BorrowedSocket::borrow_raw(number as _) };
        let socket = SockRef::from(&socket);
        (socket.local_addr().ok()?, socket.peer_addr().ok())
    };
    let local = text(&local)?;
    Some(match peer.as_ref().and_then(text) {
        Some(peer) => format!("{local} -> {peer}"),
        None => local,
    })
}

fn text(address: &SockAddr) -> Option<String> {
    #[cfg(unix)]
    if address.is_unix() {
        // `Debug` escapes the path.
        let address = crate::net::unix::address::to_std(Some(address)).ok()?;
        return Some(format!("{address:?}"));
    }
    Some(address.as_socket()?.to_string())
}
