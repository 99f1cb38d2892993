//! Locking and waking, as all of wakeline's crates do it. This is not part of the public API.

use core::task::Waker;

use crate::contain_panic;
use crate::raw::is_task_waker;

/// Locks, and ignores poisoning: no user code runs while the data under our locks is half changed.
#[cfg(feature = "std")]
#[inline]
pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// Calls each waker, and contains its panics. The caller holds no lock.
#[inline]
pub fn wake_all(wakers: impl IntoIterator<Item = Waker>) {
    for waker in wakers {
        if is_task_waker(&waker) {
            contain_panic(|| waker.wake());
        } else {
            // In two steps, since a destructor that panicked while `wake` unwound would abort.
            contain_panic(|| waker.wake_by_ref());
            contain_panic(|| drop(waker));
        }
    }
}

/// Makes `stored` wake the same task as `latest`. Returns the waker that it displaced, for the
/// caller to drop once it holds no lock.
#[inline]
pub fn refresh(stored: &mut Option<Waker>, latest: &Waker) -> Option<Waker> {
    match stored {
        Some(waker) if waker.will_wake(latest) => None,
        _ => stored.replace(latest.clone()),
    }
}
