//! Where threads wait for a [`SpinLock`](crate::spin_lock::SpinLock) whose holder is slow, usually
//! because it was preempted.
//!
//! The state is in a static table, indexed by the lock's address. So a lock is one byte, and may be
//! freed as soon as it is unlocked.
//!
//! A waiter sets `has_waiters` and then reads the lock. A holder clears the lock and then reads
//! `has_waiters`. With a full fence on both sides, one of them must see the other's write. The
//! holder has none, since that is the cost which the spin lock exists to avoid, so the processor
//! may do its read a few nanoseconds before its write. A waiter that arrives just then is not
//! woken, and [`RECHECK`] bounds its delay. Mutual exclusion does not depend on any of this.

use std::ptr;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use crate::const_fn;
use crate::primitives::{AtomicBool, Condvar, Mutex, fence, holder_fence, lock};

/// How long a thread stays parked without looking at the lock again.
const RECHECK: Duration = Duration::from_millis(1);

/// The threads that wait for any of the locks whose addresses lead here.
#[repr(align(64))]
pub(super) struct Bucket {
    /// Written under `mutex`. The first unlock to see it clears it, so later ones stay cheap.
    has_waiters: AtomicBool,
    mutex: Mutex<()>,
    unlocked: Condvar,
}

#[cfg(not(wakeline_loom))]
static BUCKETS: [Bucket; 64] = [const { Bucket::new() }; 64];

#[cfg(wakeline_loom)]
loom::lazy_static!(static ref BUCKETS: [Bucket; 1] = [Bucket::new()];);

impl Bucket {
    const_fn! {
        fn new() -> Self {
            Self { has_waiters: AtomicBool::new(false), mutex: Mutex::new(()), unlocked: Condvar::new() }
        }
    }

    #[inline]
    pub(super) fn of(locked: &AtomicBool) -> &'static Self {
        let cache_line = ptr::from_ref(locked).addr() / 64;
        &BUCKETS[cache_line % BUCKETS.len()]
    }

    #[inline]
    pub(super) fn has_waiters(&self) -> bool {
        self.has_waiters.load(Relaxed)
    }

    /// Parks the thread if `locked` is set. It may return while that is still so.
    pub(super) fn park_while(&self, locked: &AtomicBool) {
        let guard = lock(&self.mutex);
        self.has_waiters.store(true, Relaxed);
        fence(SeqCst);
        if locked.load(Relaxed) {
            drop(self.unlocked.wait_timeout(guard, RECHECK));
        }
    }

    /// Wakes the parked threads. Call it after clearing a lock.
    #[inline]
    pub(super) fn unpark_all(&self) {
        holder_fence();
        if self.has_waiters() {
            self.notify();
        }
    }

    #[cold]
    fn notify(&self) {
        let guard = lock(&self.mutex);
        self.has_waiters.store(false, Relaxed);
        drop(guard);
        self.unlocked.notify_all();
    }
}
