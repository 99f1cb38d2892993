//! Reads that the page cache can serve without blocking, on Linux.
//!
//! On a miss the pool only brings the page in, and the read is tried again. The position therefore
//! moves only when a caller gets bytes, and a cancelled read has no effect.

use std::io::{self, IoSliceMut, Seek};
use std::os::unix::fs::FileExt;
use std::sync::LazyLock;
use std::task::{Context, Poll, ready};

use futures_util::FutureExt;
use rustix::io::{Errno, ReadWriteFlags, preadv2};

use super::handle::Handle;
use super::kind::Kind;
use crate::blocking::Job;

/// The offset that means "at the file's position, and advance it".
const AT_POSITION: u64 = u64::MAX;

/// Linux 5.9 and 5.10 may answer `RWF_NOWAIT` with 0 before the end of the file: see BUGS in
/// readv(2).
static REPORTS_FALSE_ENDS: LazyLock<bool> = LazyLock::new(|| {
    let system = rustix::system::uname();
    let release = system.release().to_bytes();
    release.starts_with(b"5.9.") || release.starts_with(b"5.10.")
});

/// Tries reads in place, until the file's system turns out not to support that.
#[derive(Debug, Default)]
pub(super) struct CachedReads {
    unsupported: bool,
    /// The job that brings a page in, and its offset.
    prefetch: Option<(u64, Job<io::Result<usize>>)>,
}

impl CachedReads {
    /// Reads at the file's position. `None` leaves the read to the pool.
    pub(super) fn poll_read(
        &mut self,
        cx: &mut Context<'_>,
        file: &Handle,
        bufs: &mut [IoSliceMut<'_>],
    ) -> Poll<Option<usize>> {
        let mut prefetched = false;
        while !self.unsupported {
            match preadv2(&file.std, bufs, AT_POSITION, ReadWriteFlags::NOWAIT) {
                Ok(0) if *REPORTS_FALSE_ENDS => break,
                Ok(len) => {
                    self.prefetch = None;
                    return Poll::Ready(Some(len));
                }
                Err(Errno::AGAIN) if !prefetched && file.kind() == Kind::Storage => {
                    // If that fails, so will the ordinary read, which reports it.
                    let _ = ready!(self.poll_prefetch(cx, file));
                    prefetched = true;
                }
                Err(Errno::AGAIN | Errno::INTR) => break,
                // An old kernel, a sandbox or the file system refuses, or the error is the file's own.
                Err(_) => self.unsupported = true,
            }
        }
        Poll::Ready(None)
    }

    /// One byte is enough to wait for: the refused read has started the kernel's readahead.
    fn poll_prefetch(&mut self, cx: &mut Context<'_>, file: &Handle) -> Poll<io::Result<usize>> {
        let position = (&*file.std).stream_position()?;
        let (_, job) = match &mut self.prefetch {
            Some(prefetch) if prefetch.0 == position => prefetch,
            other => {
                let job = Job::start(file.job(move |std| std.read_at(&mut [0], position)))?;
                other.insert((position, job))
            }
        };
        let result = ready!(job.poll_unpin(cx));
        self.prefetch = None;
        Poll::Ready(result)
    }
}
