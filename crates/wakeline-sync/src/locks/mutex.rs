//! [`Mutex`].

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use wakeline_core::wait::{self, Wait};
use wakeline_diagnostics::records::{Kind, Locker};

use super::access::Value;
use super::{TryLockError, debug_lock};
use crate::raw::primitives::const_fn;
use crate::raw::{Acquire, RawSemaphore, block_on};
use crate::{MutexGuard, OwnedMutexGuard};

/// A lock whose guard can be held across an await. Tasks get it in the order in which they asked.
///
/// It is not poisoned by a panic. When no guard needs to live across an await, `std::sync::Mutex`
/// is the simpler choice.
///
/// On a wakeline runtime, a task dump names the task that holds the lock, and tasks that wait for
/// each other's locks raise a warning.
///
/// ```
/// # use wakeline_sync::Mutex;
/// # futures::executor::block_on(async {
/// let log = Mutex::new(Vec::new());
/// let mut entries = log.lock().await;
/// entries.push(async { "fetched" }.await);
/// assert!(log.try_lock().is_err());
/// # });
/// ```
pub struct Mutex<T: ?Sized> {
    pub(super) raw: RawMutex,
    pub(super) value: Value<T>,
}

impl<T> Mutex<T> {
    /// An unlocked mutex around `value`.
    pub fn new(value: T) -> Self {
        Self::const_new(value)
    }

    const_fn! {
        /// [`new`](Self::new), for a `static`.
        pub fn const_new(value: T) -> Self {
            Self {
                raw: RawMutex { semaphore: RawSemaphore::new(1), locker: Locker::new() },
                value: Value::new(value),
            }
        }
    }

    /// Unwraps the value.
    pub fn into_inner(self) -> T {
        self.value.into_inner()
    }
}

impl<T: ?Sized> Mutex<T> {
    /// Waits for the lock.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future loses its place in the queue and nothing else. If its turn had come, the
    /// next waiter gets the lock.
    #[inline]
    pub fn lock(&self) -> impl Future<Output = MutexGuard<'_, T>> {
        self.acquire(MutexGuard::new)
    }

    /// [`lock`](Self::lock), for a guard that borrows nothing. It is as cancel safe.
    pub async fn lock_owned(self: Arc<Self>) -> OwnedMutexGuard<T> {
        OwnedMutexGuard::new(self.acquire_owned().await)
    }

    /// Takes the lock if it is free, which it never is while anybody waits.
    pub fn try_lock(&self) -> Result<MutexGuard<'_, T>, TryLockError> {
        Ok(MutexGuard::new(self, self.try_acquire()?))
    }

    /// [`try_lock`](Self::try_lock), for a guard that borrows nothing.
    pub fn try_lock_owned(self: Arc<Self>) -> Result<OwnedMutexGuard<T>, TryLockError> {
        self.try_acquire_owned().map(OwnedMutexGuard::new)
    }

    /// [`lock`](Self::lock), blocking the thread. Panics in async code on a runtime.
    #[track_caller]
    pub fn blocking_lock(&self) -> MutexGuard<'_, T> {
        block_on("lock()", self.lock())
    }

    /// [`lock_owned`](Self::lock_owned), blocking the thread. Panics in async code on a runtime.
    #[track_caller]
    pub fn blocking_lock_owned(self: Arc<Self>) -> OwnedMutexGuard<T> {
        block_on("lock_owned()", self.lock_owned())
    }

    /// The value, with no locking: `&mut self` proves that nobody else has it.
    pub fn get_mut(&mut self) -> &mut T {
        self.value.get_mut()
    }
}

impl<T> From<T> for Mutex<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: Default> Default for Mutex<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for Mutex<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        debug_lock("Mutex", self.try_lock(), f)
    }
}

/// A mutex without its value: a semaphore with one permit, which is never closed.
pub(super) struct RawMutex {
    semaphore: RawSemaphore,
    locker: Locker,
}

impl RawMutex {
    #[inline]
    pub(super) fn lock(&self) -> Locking<'_> {
        Locking {
            mutex: self,
            acquire: Acquire::new(&self.semaphore, 1),
        }
    }

    #[inline]
    pub(super) fn try_lock(&self) -> Result<(), TryLockError> {
        self.semaphore
            .try_acquire(1, Kind::Mutex)
            .map_err(|_| TryLockError(()))
    }

    /// Records that the current task has taken the lock.
    #[inline]
    pub(super) fn acquired(&self) {
        self.locker.locked(&self.semaphore.record);
    }

    /// As [`acquired`](Self::acquired), with an owned guard.
    #[inline]
    pub(super) fn acquired_owned(&self) {
        self.acquired();
        self.semaphore.mark_movable();
    }

    #[inline]
    pub(super) fn unlock(&self) {
        self.locker.unlocked(&self.semaphore.record);
        self.semaphore.release(1);
    }

    #[inline]
    fn label(&self) -> Wait {
        Wait::MUTEX.about(self.locker.contend(&self.semaphore.record))
    }
}

/// The wait for a [`RawMutex`].
pub(super) struct Locking<'a> {
    mutex: &'a RawMutex,
    acquire: Acquire<'a>,
}

impl Future for Locking<'_> {
    type Output = ();

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let mutex = self.mutex;
        let locked = self.acquire.poll(cx, Kind::Mutex, || mutex.label());
        locked.map(|locked| locked.expect("a mutex is never closed"))
    }
}

impl Drop for Locking<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.acquire.is_waiting() {
            wait::retract(self.mutex.label());
        }
    }
}
