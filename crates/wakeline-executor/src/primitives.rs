//! What the scheduler's threads synchronise with. It is swapped for loom's when the models run, and
//! in other unit tests for types that count writes.

use std::sync::PoisonError;
use std::time::Duration;

#[cfg(not(wakeline_loom))]
pub(crate) use crossbeam_deque as deque;
#[cfg(not(any(test, wakeline_loom)))]
use std::sync::{self as imp, self as unmodelled};
#[cfg(all(test, not(wakeline_loom)))]
use wakeline_testkit::sharing::{self as imp, self as unmodelled};
#[cfg(wakeline_loom)]
pub(crate) use {loom::sync as imp, model_deque as deque, std::sync as unmodelled};

pub(crate) use imp::atomic::{AtomicBool, AtomicUsize, fence};
pub(crate) use imp::{Condvar, Mutex, MutexGuard};
// No protocol depends on these, and loom's would multiply the states of every model.
pub(crate) use unmodelled::{Arc, atomic::AtomicU64};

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

/// Stands in for crossbeam's deque, which loom can't see into. Like the real one it finds itself
/// empty without any lock, so a missing fence in our code still shows.
#[cfg(wakeline_loom)]
pub(crate) mod model_deque {
    use std::collections::VecDeque;
    use std::sync::Arc;
    use std::sync::atomic::Ordering::{Acquire, Release};

    pub(crate) use crossbeam_deque::Steal;

    use super::{AtomicUsize, Mutex, lock};

    pub(crate) struct Worker<T>(Arc<(Mutex<VecDeque<T>>, AtomicUsize)>);
    pub(crate) type Stealer<T> = Worker<T>;

    impl<T> Worker<T> {
        pub(crate) fn new_fifo() -> Self {
            Self(Arc::default())
        }

        pub(crate) fn stealer(&self) -> Self {
            Self(self.0.clone())
        }

        pub(crate) fn len(&self) -> usize {
            self.0.1.load(Acquire)
        }

        fn change<R>(&self, change: impl FnOnce(&mut VecDeque<T>) -> R) -> R {
            let mut items = lock(&self.0.0);
            let result = change(&mut items);
            self.0.1.store(items.len(), Release);
            result
        }

        pub(crate) fn push(&self, item: T) {
            self.change(|items| items.push_back(item));
        }

        pub(crate) fn pop(&self) -> Option<T> {
            (self.len() > 0).then(|| self.change(VecDeque::pop_front))?
        }

        pub(crate) fn steal(&self) -> Steal<T> {
            self.pop().map_or(Steal::Empty, Steal::Success)
        }

        pub(crate) fn steal_batch_with_limit_and_pop(&self, _: &Self, _: usize) -> Steal<T> {
            self.steal()
        }
    }
}
