//! Waiting for a child on the reactor, on Linux.

use std::io;
use std::os::fd::OwnedFd;
use std::process::Child;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::{Context, Poll};

use rustix::process::{Pid, PidfdFlags, Resource, getrlimit, pidfd_open};
use wakeline_core::wait::Wait;
use wakeline_reactor::{Direction, Source};

/// Pidfds take at most one in this many of the descriptors that the process may have. They only
/// save a thread switch, which is no reason for the program's own opens to fail.
const SHARE_OF_LIMIT: u64 = 16;

static OPEN: AtomicU64 = AtomicU64::new(0);

/// Becomes readable when one child ends.
#[derive(Debug)]
pub(super) struct Pidfd(Source<OwnedFd>);

impl Pidfd {
    /// `None` if too many are open, or the kernel is older than 5.3, or a sandbox refuses.
    pub(super) fn open(child: &Child) -> Option<Pidfd> {
        let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        if OPEN.load(Relaxed) >= limit / SHARE_OF_LIMIT {
            return None;
        }
        let pidfd = pidfd_open(Pid::from_child(child), PidfdFlags::empty()).ok()?;
        OPEN.fetch_add(1, Relaxed);
        Some(Pidfd(Source::new(pidfd)))
    }

    pub(super) fn poll_exit(&self, cx: &mut Context<'_>, label: Wait) -> Poll<io::Result<()>> {
        let probe = |pidfd: &OwnedFd| crate::io::unix::probe(pidfd, Direction::Read);
        self.0.poll_io(cx, Direction::Read, label, probe)
    }
}

impl Drop for Pidfd {
    fn drop(&mut self) {
        OPEN.fetch_sub(1, Relaxed);
    }
}
