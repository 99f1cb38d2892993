//! Reads that the page cache can serve without blocking.

use std::fs::File;

/// Tries reads in place, until the file's system turns out not to support that.
#[derive(Debug, Default)]
pub(super) struct CachedReads {
    #[cfg(target_os = "linux")]
    unsupported: bool,
}

#[cfg(target_os = "linux")]
impl CachedReads {
    /// Reads at the file's position if that needs no waiting. `None` leaves the read to the pool.
    pub(super) fn read(&mut self, file: &File, buf: &mut [u8]) -> Option<usize> {
        use rustix::io::{Errno, IoSliceMut, ReadWriteFlags, preadv2};

        /// The offset that means "at the file's position, and advance it".
        const AT_POSITION: u64 = u64::MAX;

        if self.unsupported {
            return None;
        }
        let bufs = &mut [IoSliceMut::new(buf)];
        match preadv2(file, bufs, AT_POSITION, ReadWriteFlags::NOWAIT) {
            Ok(0) if reports_false_ends() => None,
            Ok(len) => Some(len),
            Err(Errno::AGAIN | Errno::INTR) => None,
            // An old kernel, a sandbox or the file system refuses. If the error is the file's own,
            // the ordinary read will meet it too, and report it.
            Err(_) => {
                self.unsupported = true;
                None
            }
        }
    }
}

/// Linux 5.9 and 5.10 may answer `RWF_NOWAIT` with 0 before the end of the file: see BUGS in
/// readv(2).
#[cfg(target_os = "linux")]
fn reports_false_ends() -> bool {
    static AFFECTED: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
        let system = rustix::system::uname();
        let release = system.release().to_bytes();
        release.starts_with(b"5.9.") || release.starts_with(b"5.10.")
    });
    *AFFECTED
}

#[cfg(not(target_os = "linux"))]
impl CachedReads {
    /// No other system can be asked for a read that will not block.
    pub(super) fn read(&mut self, _: &File, _: &mut [u8]) -> Option<usize> {
        None
    }
}
