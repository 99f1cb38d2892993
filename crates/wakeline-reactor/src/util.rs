//! Small things that several parts of the reactor do.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::Waker;

use wakeline_core::contain_panic;

/// Locks. The only foreign code that runs under our locks is a waker's `clone`, before any change,
/// so a poisoned lock guards sound data.
#[inline]
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Calls each waker, whatever the others do. The caller holds no lock.
pub(crate) fn wake_all(wakers: impl IntoIterator<Item = Waker>) {
    for waker in wakers {
        contain_panic(|| waker.wake());
    }
}

/// Makes `stored` wake the same task as `latest`. Returns the waker that it displaced, for the
/// caller to drop once it holds no lock.
#[inline]
pub(crate) fn refresh(stored: &mut Option<Waker>, latest: &Waker) -> Option<Waker> {
    match stored {
        Some(waker) if waker.will_wake(latest) => None,
        _ => stored.replace(latest.clone()),
    }
}
