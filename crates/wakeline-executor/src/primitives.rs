//! What the scheduler's threads synchronise with: util's primitives, and in unit tests others that
//! count writes.

use std::sync::{LazyLock, PoisonError};
use std::time::{Duration, Instant};

#[cfg(all(test, not(wakeline_loom)))]
use wakeline_testkit::sharing::{self as imp, self as unmodelled};
#[cfg(any(not(test), wakeline_loom))]
use {std::sync as unmodelled, wakeline_util::primitives as imp};

pub(crate) use imp::{AtomicBool, AtomicUsize, Condvar, Mutex, MutexGuard, SpinLock, fence, lock};
pub(crate) use wakeline_util::primitives::Cell;
// No protocol depends on these, and loom's would multiply the states of every model.
pub(crate) use unmodelled::Arc;
pub(crate) use unmodelled::atomic::{AtomicBool as UnmodelledBool, AtomicU64};

/// The time that the scheduler goes by. A model has to take the same path however long it takes.
#[inline]
pub(crate) fn now() -> Instant {
    static FIXED: LazyLock<Instant> = LazyLock::new(Instant::now);
    if cfg!(wakeline_loom) {
        *FIXED
    } else {
        Instant::now()
    }
}

/// Waits once, for a notification or the timeout.
pub(crate) fn wait<'a, T>(
    signal: &Condvar,
    guard: MutexGuard<'a, T>,
    timeout: Option<Duration>,
) -> MutexGuard<'a, T> {
    match timeout {
        None => signal.wait(guard).unwrap_or_else(PoisonError::into_inner),
        Some(timeout) => {
            signal
                .wait_timeout(guard, timeout)
                .unwrap_or_else(PoisonError::into_inner)
                .0
        }
    }
}
