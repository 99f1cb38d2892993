//! What the reactor's threads synchronise with. It is swapped for loom's when the models run, and
//! in other unit tests for types that count writes.

use std::sync::PoisonError;

#[cfg(wakeline_loom)]
use loom::sync as imp;
#[cfg(not(any(test, wakeline_loom)))]
use std::sync as imp;
#[cfg(all(test, not(wakeline_loom)))]
use wakeline_testkit::sharing as imp;

pub(crate) use imp::Mutex;
#[cfg(all(test, not(wakeline_loom)))]
pub(crate) use imp::SpinLock;
pub(crate) use imp::atomic::{AtomicU64, AtomicUsize, fence};
#[cfg(any(not(test), wakeline_loom))]
pub(crate) use wakeline_util::SpinLock;

/// Locks. The only foreign code that runs under the lock is a waker's `clone`.
#[inline]
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> imp::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
