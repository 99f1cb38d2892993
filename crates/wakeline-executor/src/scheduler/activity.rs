//! When the watchdog ticks: only while something may be running, so that an idle executor has no
//! timeout in any thread.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

use super::parker::Parker;
use super::poller::PollerLock;
use crate::primitives::{AtomicBool, AtomicUsize};

/// Nothing has been reported since the last tick.
const QUIET: usize = 0;
const ACTIVE: usize = 1;
/// The watchdog is parked with no timeout, or about to be.
const DORMANT: usize = 2;

#[derive(Default)]
pub(crate) struct Activity {
    state: AtomicUsize,
    stopped: AtomicBool,
    pub(super) watchdog: Parker,
}

impl Activity {
    /// Says that a worker has woken, or that a task was polled outside the workers.
    pub(super) fn report(&self, poller: &PollerLock) {
        if self.state.swap(ACTIVE, AcqRel) == DORMANT {
            self.watchdog.unpark(poller);
        }
    }

    /// Whether nothing was reported since the last tick.
    pub(super) fn is_quiet(&self) -> bool {
        self.state.load(Acquire) != ACTIVE
    }

    /// Whether anything was reported since the last call.
    pub(super) fn take(&self) -> bool {
        self.state.swap(QUIET, AcqRel) == ACTIVE
    }

    /// Returns true if nothing was reported since [`take`](Self::take). The next report then
    /// unparks the watchdog.
    pub(super) fn try_go_dormant(&self) -> bool {
        let dormant = self.state.compare_exchange(QUIET, DORMANT, AcqRel, Acquire);
        dormant.is_ok()
    }

    pub(super) fn stop(&self, poller: &PollerLock) {
        self.stopped.store(true, Release);
        self.watchdog.unpark(poller);
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.stopped.load(Acquire)
    }
}
