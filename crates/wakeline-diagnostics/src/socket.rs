//! Looking up the addresses of the socket that a wait's label names.
//!
//! # Invariants
//!
//! 1. The descriptor in a label may have been closed since, or reused. It is never closed here, and
//!    is only asked for its addresses, which changes nothing, and at worst gives another's.

use std::fmt::Display;
#[cfg(any(unix, windows))]
use std::{mem::ManuallyDrop, net::TcpStream};

use wakeline_core::wait::Wait;

/// If `wait` is for a socket, its number and what the task wants of it.
pub(crate) fn of(wait: Wait) -> Option<(u64, &'static str)> {
    let request = match wait.kind() {
        Wait::SOCKET_READ => "to read",
        Wait::SOCKET_WRITE => "to write",
        Wait::ACCEPT => "to accept",
        Wait::CONNECT => "to connect",
        _ => return None,
    };
    Some((wait.subject()?, request))
}

/// `local -> peer`.
pub(crate) fn pair(local: impl Display, peer: Option<impl Display>) -> String {
    match peer {
        Some(peer) => format!("{local} -> {peer}"),
        None => local.to_string(),
    }
}

/// `None` if `number` is not an open socket's descriptor.
#[cfg(any(unix, windows))]
pub(crate) fn addresses(number: u64) -> Option<String> {
    let descriptor = i32::try_from(number).ok()?;
    #[cfg(unix)]
    // SAFETY: invariant 1. It is not negative.
    let socket: TcpStream = unsafe { std::os::fd::FromRawFd::from_raw_fd(descriptor) };
    #[cfg(windows)]
    // SAFETY: invariant 1. It is not `INVALID_SOCKET`.
    let socket: TcpStream =
        unsafe { std::os::windows::io::FromRawSocket::from_raw_socket(descriptor as _) };
    // The calls are the same for a UDP socket and for a listener.
    let socket = ManuallyDrop::new(socket);
    match socket.local_addr() {
        Ok(local) => Some(pair(local, socket.peer_addr().ok())),
        #[cfg(unix)]
        Err(_) => unix_addresses(descriptor),
        #[cfg(not(unix))]
        Err(_) => None,
    }
}

#[cfg(not(any(unix, windows)))]
pub(crate) fn addresses(_: u64) -> Option<String> {
    None
}

#[cfg(unix)]
fn unix_addresses(descriptor: i32) -> Option<String> {
    use std::os::fd::FromRawFd;
    use std::os::unix::net::UnixStream;

    // SAFETY: invariant 1. It is not negative.
    let socket = ManuallyDrop::new(unsafe { UnixStream::from_raw_fd(descriptor) });
    // `Debug` escapes the path.
    let text = |address| format!("{address:?}");
    let peer = socket.peer_addr().ok().map(text);
    Some(pair(text(socket.local_addr().ok()?), peer))
}
