//! Waiting for a child on the reactor, on Linux.

use std::io;
use std::os::fd::OwnedFd;
use std::process::Child;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};

use rustix::process::{Pid, PidfdFlags, Resource, getrlimit, pidfd_open};
use wakeline_core::budget;
use wakeline_core::util::lock;
use wakeline_core::wait::{self, Wait};
use wakeline_reactor::{Direction, Source};

/// Pidfds take at most one in this many of the descriptors that the process may have. They only
/// save a thread switch, which is no reason for the program's own opens to fail.
const SHARE_OF_LIMIT: u64 = 16;

/// The same under a self-contained reactor, where they also save the program a thread.
const SELF_CONTAINED_SHARE: u64 = 2;

static OPEN: AtomicU64 = AtomicU64::new(0);

/// Becomes readable when one child ends.
#[derive(Debug)]
pub(super) struct Pidfd(Source<OwnedFd>);

impl Pidfd {
    /// `None` if too many are open, or the kernel is older than 5.3, or a sandbox refuses.
    pub(super) fn open(child: &Child) -> Option<Pidfd> {
        let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let share = if wakeline_reactor::is_self_contained() {
            SELF_CONTAINED_SHARE
        } else {
            SHARE_OF_LIMIT
        };
        if OPEN.load(Relaxed) >= limit / share {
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

    /// Has this thread's reactor reap `child`, with no task and no thread.
    pub(super) fn reap(self, child: Child) {
        let orphan = Arc::new(Orphan(Mutex::default()));
        let waker = Waker::from(orphan.clone());
        let mut cx = Context::from_waker(&waker);
        // Held across the poll, so that a wake from another thread finds the child.
        let mut slot = lock(&orphan.0);
        let labels = wait::mark();
        let polled = budget::unconstrained(|| self.poll_exit(&mut cx, Wait::process(child.id())));
        labels.rewind();
        *slot = Some((self, child));
        drop(slot);
        if polled.is_ready() {
            waker.wake();
        }
    }
}

/// Woken once: when the child ends, or when the reactor closes and leaves it to the reaper's thread.
struct Orphan(Mutex<Option<(Pidfd, Child)>>);

impl Wake for Orphan {
    fn wake(self: Arc<Self>) {
        let orphan = lock(&self.0).take();
        if let Some((_, mut child)) = orphan
            && let Ok(None) = child.try_wait()
        {
            super::reaper::adopt(child);
        }
    }
}

impl Drop for Pidfd {
    fn drop(&mut self) {
        OPEN.fetch_sub(1, Relaxed);
    }
}
