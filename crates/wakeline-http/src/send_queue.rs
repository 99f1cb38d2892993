//! How much of what was written to a socket the peer has not yet acknowledged. The kernel buffers
//! megabytes, so a slow upload goes on long after the last write has returned.
//!
//! This is all the unsafe code of the crate.
//!
//! # Invariants
//!
//! 1. The descriptor is borrowed for the whole call, and the kernel writes only one `c_int`,
//!    through a pointer to a local of that type.

/// Zero if the system does not say.
#[cfg(any(target_os = "linux", target_os = "android"))]
pub(crate) fn length(socket: &impl std::os::fd::AsFd) -> u64 {
    use std::os::fd::AsRawFd;
    let socket = socket.as_fd();
    let mut bytes: libc::c_int = 0;
    // SAFETY: invariant 1. tcp(7) documents `TIOCOUTQ` as a synonym of `SIOCOUTQ`.
    unsafe { libc::ioctl(socket.as_raw_fd(), libc::TIOCOUTQ, &raw mut bytes) };
    bytes.try_into().unwrap_or(0)
}

/// Zero if the system does not say.
#[cfg(target_vendor = "apple")]
pub(crate) fn length(socket: &impl std::os::fd::AsFd) -> u64 {
    use std::os::fd::AsRawFd;
    let socket = socket.as_fd();
    let mut bytes: libc::c_int = 0;
    let mut size = size_of::<libc::c_int>() as libc::socklen_t;
    let fd = socket.as_raw_fd();
    let value = (&raw mut bytes).cast();
    // SAFETY: invariant 1; `size` is that local's size.
    unsafe { libc::getsockopt(fd, libc::SOL_SOCKET, libc::SO_NWRITE, value, &raw mut size) };
    bytes.try_into().unwrap_or(0)
}

/// Zero: this system does not say.
#[cfg(not(any(target_os = "linux", target_os = "android", target_vendor = "apple")))]
pub(crate) fn length<S>(_: &S) -> u64 {
    0
}
