//! Whether a socket that other code made is plain TCP, whose short read has emptied it.
//!
//! # Invariants
//!
//! 1. The system is given an open descriptor, and a place of the size that it may write.

use std::net::TcpStream;

/// It may be a socket of another protocol in disguise. Or it may have an upper layer protocol such
/// as kernel TLS, under which a read also stops between records.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub(super) fn is_plain_tcp(socket: &TcpStream) -> bool {
    use std::os::fd::AsRawFd;

    use socket2::{Protocol, SockRef};

    if SockRef::from(socket).protocol().ok().flatten() != Some(Protocol::TCP) {
        return false;
    }
    let mut name = [0_u8; 16];
    let mut len = name.len() as libc::socklen_t;
    let fd = socket.as_raw_fd();
    let place = name.as_mut_ptr().cast();
    // SAFETY: invariant 1: `socket` is borrowed, and `len` is the size of `name`.
    let asked = unsafe { libc::getsockopt(fd, libc::SOL_TCP, libc::TCP_ULP, place, &mut len) };
    asked == 0 && len == 0
}

#[cfg(not(target_os = "linux"))]
pub(super) fn is_plain_tcp(_: &TcpStream) -> bool {
    false
}
