//! Which thread owns the executor's [`Park`], the reactor's poller. At most one does at a time.
//!
//! A sleeping worker owns it if it can, and waits in it. A busy worker takes it now and then, to
//! collect events without waiting. If no worker does either, the watchdog takes it.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::thread;
use std::time::Instant;

use wakeline_core::Park;

use crate::primitives::{AtomicBool, AtomicUsize};

/// The owner is a worker's index, or one of these.
const NOBODY: usize = usize::MAX;
const WATCHDOG: usize = usize::MAX - 1;

pub(crate) struct PollerLock {
    park: Option<Arc<dyn Park>>,
    owner: AtomicUsize,
    /// A worker has tried to take it since the watchdog last asked.
    wanted: AtomicBool,
}

/// Gives the poller up when dropped.
pub(super) struct PollerGuard<'a> {
    park: &'a dyn Park,
    owner: &'a AtomicUsize,
}

impl PollerLock {
    pub(super) fn new(park: Option<Arc<dyn Park>>) -> Self {
        Self {
            park,
            owner: AtomicUsize::new(NOBODY),
            wanted: AtomicBool::new(false),
        }
    }

    /// The time on the clock that the tasks' timers follow.
    pub(super) fn now(&self) -> Instant {
        let park = self.park.as_ref();
        park.map_or_else(Instant::now, |park| park.now())
    }

    pub(super) fn is_paused(&self) -> bool {
        self.park.as_ref().is_some_and(|park| park.is_paused())
    }

    pub(super) fn on_shutdown(&self) {
        self.park.iter().for_each(|park| park.on_shutdown());
    }

    pub(super) fn maintain(&self) {
        self.park.iter().for_each(|park| park.maintain());
    }

    /// Takes the poller if it is free. If the watchdog has it, asks the watchdog to leave.
    pub(super) fn take_for_worker(&self, index: usize) -> Option<PollerGuard<'_>> {
        let park = self.park.as_deref()?;
        if !self.wanted.load(Relaxed) {
            self.wanted.store(true, Relaxed);
        }
        let taken = self.take(park, index);
        if let Err(WATCHDOG) = taken {
            park.unpark();
        }
        taken.ok()
    }

    /// As [`take_for_worker`](Self::take_for_worker), but waits for the watchdog to leave. It is
    /// for an executor's only worker.
    pub(super) fn take_from_watchdog(&self, index: usize) -> Option<PollerGuard<'_>> {
        self.park.as_ref()?;
        loop {
            match self.take_for_worker(index) {
                None => thread::yield_now(),
                taken => return taken,
            }
        }
    }

    pub(super) fn is_wanted(&self) -> bool {
        self.wanted.load(Relaxed)
    }

    pub(super) fn take_for_watchdog(&self) -> Option<PollerGuard<'_>> {
        self.take(self.park.as_deref()?, WATCHDOG).ok()
    }

    fn take<'a>(&'a self, park: &'a dyn Park, taker: usize) -> Result<PollerGuard<'a>, usize> {
        let owner = &self.owner;
        // Busy workers only read the line while a sleeper owns the poller.
        if let taken @ ..NOBODY = owner.load(Relaxed) {
            return Err(taken);
        }
        owner.compare_exchange(NOBODY, taker, Acquire, Relaxed)?;
        Ok(PollerGuard { park, owner })
    }

    /// The worker that owns the poller, if one does.
    pub(super) fn worker(&self) -> Option<usize> {
        Some(self.owner.load(Relaxed)).filter(|&owner| owner < WATCHDOG)
    }

    /// Whether there is a poller, and no thread owns it.
    pub(super) fn is_free(&self) -> bool {
        self.park.is_some() && self.owner.load(Relaxed) == NOBODY
    }

    /// Whether there is a poller that no worker has owned, or tried to, since the last call.
    pub(super) fn take_neglected(&self) -> bool {
        !self.wanted.swap(false, Relaxed) && self.park.is_some() && self.worker().is_none()
    }

    /// Ends the owner's wait.
    pub(super) fn interrupt(&self) {
        if let Some(park) = &self.park {
            park.unpark();
        }
    }
}

impl Deref for PollerGuard<'_> {
    type Target = dyn Park;

    fn deref(&self) -> &dyn Park {
        self.park
    }
}

impl Drop for PollerGuard<'_> {
    fn drop(&mut self) {
        self.owner.store(NOBODY, Release);
    }
}
