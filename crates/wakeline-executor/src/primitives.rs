//! What the scheduler's threads synchronise with. It is swapped for loom's when the models run, and
//! in other unit tests for types that count writes.

use std::sync::{LazyLock, PoisonError};
use std::time::{Duration, Instant};

#[cfg(not(any(test, wakeline_loom)))]
use std::sync::{self as imp, self as unmodelled};
#[cfg(all(test, not(wakeline_loom)))]
use wakeline_testkit::sharing::{self as imp, self as unmodelled};
#[cfg(wakeline_loom)]
use {loom::sync as imp, std::sync as unmodelled};

#[cfg(wakeline_loom)]
pub(crate) use loom::cell::Cell;
#[cfg(not(wakeline_loom))]
pub(crate) use std::cell::Cell;

#[cfg(all(test, not(wakeline_loom)))]
pub(crate) use imp::SpinLock;
pub(crate) use imp::atomic::{AtomicBool, AtomicUsize, fence};
pub(crate) use imp::{Condvar, Mutex, MutexGuard};
#[cfg(any(not(test), wakeline_loom))]
pub(crate) use wakeline_util::SpinLock;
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

/// Locks. No user code runs under our locks, so none is poisoned with its data half changed.
#[inline]
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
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
