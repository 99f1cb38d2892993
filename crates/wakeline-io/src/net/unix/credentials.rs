//! Who is at the other end of a Unix stream.
//!
//! # Invariants
//!
//! 1. The system is given an open descriptor, and places of the size that it writes.

use std::io;
use std::os::unix::net::UnixStream;

/// The identity that a peer had when it connected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct UCred {
    uid: u32,
    gid: u32,
    pid: Option<i32>,
}

impl UCred {
    /// The effective user id.
    pub fn uid(&self) -> u32 {
        self.uid
    }

    /// The effective group id.
    pub fn gid(&self) -> u32 {
        self.gid
    }

    /// The process id. Only Linux tells it, and only of a process in a namespace that we can see.
    pub fn pid(&self) -> Option<i32> {
        self.pid
    }

    #[cfg(any(target_os = "linux", target_os = "android"))]
    #[allow(unsafe_code)]
    pub(super) fn of_peer(socket: &UnixStream) -> io::Result<UCred> {
        use std::os::fd::AsRawFd;

        // Not through rustix, whose type for the process id cannot hold the 0 that stands for a
        // peer in another namespace.
        let mut peer = libc::ucred {
            pid: 0,
            uid: 0,
            gid: 0,
        };
        let mut len = size_of_val(&peer) as libc::socklen_t;
        let fd = socket.as_raw_fd();
        let place = (&raw mut peer).cast();
        // SAFETY: invariant 1: `socket` is borrowed, and `len` is the size of `peer`.
        if unsafe { libc::getsockopt(fd, libc::SOL_SOCKET, libc::SO_PEERCRED, place, &mut len) }
            != 0
        {
            return Err(io::Error::last_os_error());
        }
        let libc::ucred { pid, uid, gid } = peer;
        let pid = (pid != 0).then_some(pid);
        Ok(UCred { uid, gid, pid })
    }

    #[cfg(not(any(target_os = "linux", target_os = "android")))]
    #[allow(unsafe_code)]
    pub(super) fn of_peer(socket: &UnixStream) -> io::Result<UCred> {
        use std::os::fd::AsRawFd;

        let mut uid = 0;
        let mut gid = 0;
        // SAFETY: invariant 1: `socket` is borrowed, and both ids are locals of the right type.
        if unsafe { libc::getpeereid(socket.as_raw_fd(), &mut uid, &mut gid) } != 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(UCred {
            uid,
            gid,
            pid: None,
        })
    }
}
