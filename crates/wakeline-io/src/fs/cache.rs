//! Reads that the kernel can serve without blocking, on Linux.
//!
//! A read made here gives what a blocking one would: the same bytes, or the same error.

use std::fs::File;
use std::io::{self, IoSliceMut};
use std::sync::LazyLock;

use rustix::io::{Errno, ReadWriteFlags, preadv2};

use super::kind::Kind;
use crate::blocking::MAX_TRANSFER;

/// The offset that means "at the file's position, and advance it".
const AT_POSITION: u64 = u64::MAX;

/// Linux 5.9 and 5.10 may answer `RWF_NOWAIT` with 0 before the end of the file: see BUGS in
/// readv(2).
static REPORTS_FALSE_ENDS: LazyLock<bool> = LazyLock::new(|| {
    let system = rustix::system::uname();
    let release = system.release().to_bytes();
    release.starts_with(b"5.9.") || release.starts_with(b"5.10.")
});

/// How far a read got without blocking.
pub(super) enum Cached {
    /// It is complete, with this many bytes.
    All(usize),
    /// It took this many bytes, and would have to wait for the rest.
    Part(usize),
    Nothing,
}

/// Tries reads in place, until the file's system turns out not to support that.
#[derive(Debug, Default)]
pub(super) struct CachedReads {
    unsupported: bool,
}

impl CachedReads {
    /// Reads at the file's position into `buf`, which is not empty.
    pub(super) fn read(&mut self, file: &File, kind: Kind, buf: &mut [u8]) -> io::Result<Cached> {
        // A device such as /dev/zero cuts a read short if it may not wait, and a very long copy
        // would hold up the thread's other tasks.
        if kind == Kind::Device || buf.len() > MAX_TRANSFER {
            return Ok(Cached::Nothing);
        }
        let Some(mut len) = self.attempt(file, buf)? else {
            return Ok(Cached::Nothing);
        };
        // A short read of storage has met the end of the file, or only the end of what is cached.
        while kind == Kind::Storage && (1..buf.len()).contains(&len) {
            match self.attempt(file, &mut buf[len..]) {
                // As in one system call, the bytes come first and the next read meets the error.
                Ok(Some(0)) | Err(_) => break,
                Ok(Some(more)) => len += more,
                Ok(None) => return Ok(Cached::Part(len)),
            }
        }
        Ok(Cached::All(len))
    }

    /// One system call. `None` if only a call that may block can give the answer.
    fn attempt(&mut self, file: &File, buf: &mut [u8]) -> io::Result<Option<usize>> {
        if self.unsupported {
            return Ok(None);
        }
        let bufs = &mut [IoSliceMut::new(buf)];
        match preadv2(file, bufs, AT_POSITION, ReadWriteFlags::NOWAIT) {
            Ok(0) if *REPORTS_FALSE_ENDS => Ok(None),
            Ok(len) => Ok(Some(len)),
            Err(Errno::AGAIN | Errno::INTR) => Ok(None),
            // The file system, an old kernel or a sandbox refuses the call.
            Err(Errno::OPNOTSUPP | Errno::NOSYS | Errno::INVAL | Errno::PERM) => {
                self.unsupported = true;
                Ok(None)
            }
            // A socket tells of an error only once, so no second try would see it.
            Err(error) => Err(error.into()),
        }
    }
}
