//! What the park and readiness protocols synchronise with, swapped for loom's when the models run.

use std::sync::PoisonError;

#[cfg(wakeline_loom)]
use loom::sync as imp;
#[cfg(not(wakeline_loom))]
use std::sync as imp;

pub(crate) use imp::Mutex;
pub(crate) use imp::atomic::{AtomicU8, AtomicUsize};

/// Locks. The only foreign code that runs under the lock is a waker's `clone`.
#[inline]
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> imp::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
