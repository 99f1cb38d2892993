//! [`RwLock`].

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use wakeline_diagnostics::records::Kind;

use super::access::Value;
use super::{TryLockError, debug_lock};
use crate::raw::primitives::const_fn;
use crate::raw::{RawSemaphore, block_on};
use crate::{OwnedRwLockReadGuard, OwnedRwLockWriteGuard, RwLockReadGuard, RwLockWriteGuard};

/// As many as a semaphore can count on a 32-bit target.
const MAX_READERS: u32 = u32::MAX >> 3;

/// A lock for many readers or one writer, whose guards can be held across an await.
///
/// Readers and writers share one queue. A waiting writer holds up the readers that come after it,
/// so nobody starves, and a task that takes a second read lock can deadlock. A panic does not
/// poison it.
///
/// ```
/// # use wakeline_sync::RwLock;
/// # futures::executor::block_on(async {
/// let limit = RwLock::new(5);
/// let (a, b) = (limit.read().await, limit.read().await);
/// assert_eq!(*a + *b, 10);
/// drop((a, b));
/// *limit.write().await += 1;
/// # });
/// ```
///
/// # Cancel safety
///
/// Dropping a future that waits for the lock loses its place in the queue and nothing else.
pub struct RwLock<T: ?Sized> {
    pub(super) raw: RawRwLock,
    pub(super) value: Value<T>,
}

impl<T> RwLock<T> {
    /// An unlocked lock around `value`.
    pub fn new(value: T) -> Self {
        Self::const_new(value)
    }

    /// An unlocked lock that admits at most `max_reads` readers at once.
    ///
    /// # Panics
    ///
    /// If `max_reads` is 0 or above `u32::MAX >> 3`.
    #[track_caller]
    pub fn with_max_readers(value: T, max_reads: u32) -> Self {
        Self::const_with_max_readers(value, max_reads)
    }

    const_fn! {
        /// [`new`](Self::new), for a `static`.
        pub fn const_new(value: T) -> Self {
            Self::const_with_max_readers(value, MAX_READERS)
        }
    }

    const_fn! {
        /// [`with_max_readers`](Self::with_max_readers), for a `static`.
        #[track_caller]
        pub fn const_with_max_readers(value: T, max_reads: u32) -> Self {
            // With no permits, a writer would need none, and two could hold the lock.
            assert!(max_reads > 0, "a RwLock may not be created with 0 readers");
            assert!(max_reads <= MAX_READERS, "an RwLock admits at most u32::MAX >> 3 readers");
            Self {
                raw: RawRwLock { semaphore: RawSemaphore::new(max_reads as usize), max_readers: max_reads },
                value: Value::new(value),
            }
        }
    }

    /// Unwraps the value.
    pub fn into_inner(self) -> T {
        self.value.into_inner()
    }
}

impl<T: ?Sized> RwLock<T> {
    /// Waits for shared access. [Cancelling](Self#cancel-safety) loses only the place in the queue.
    pub async fn read(&self) -> RwLockReadGuard<'_, T> {
        let access = self.acquire().await;
        RwLockReadGuard { access }
    }

    /// Waits for sole access. [Cancelling](Self#cancel-safety) loses only the place in the queue.
    pub async fn write(&self) -> RwLockWriteGuard<'_, T> {
        let (access, lock) = (self.acquire().await, PhantomData);
        RwLockWriteGuard { access, lock }
    }

    /// [`read`](Self::read), for a guard that borrows nothing. It is as cancel safe.
    pub async fn read_owned(self: Arc<Self>) -> OwnedRwLockReadGuard<T> {
        let access = self.acquire_owned().await;
        OwnedRwLockReadGuard { access }
    }

    /// [`write`](Self::write), for a guard that borrows nothing. It is as cancel safe.
    pub async fn write_owned(self: Arc<Self>) -> OwnedRwLockWriteGuard<T> {
        let access = self.acquire_owned().await;
        OwnedRwLockWriteGuard { access }
    }

    /// Takes shared access unless a writer holds the lock or waits for it.
    pub fn try_read(&self) -> Result<RwLockReadGuard<'_, T>, TryLockError> {
        self.try_acquire().map(|access| RwLockReadGuard { access })
    }

    /// Takes sole access unless anybody holds the lock.
    pub fn try_write(&self) -> Result<RwLockWriteGuard<'_, T>, TryLockError> {
        let (access, lock) = (self.try_acquire()?, PhantomData);
        Ok(RwLockWriteGuard { access, lock })
    }

    /// [`try_read`](Self::try_read), for a guard that borrows nothing.
    pub fn try_read_owned(self: Arc<Self>) -> Result<OwnedRwLockReadGuard<T>, TryLockError> {
        let access = self.try_acquire_owned()?;
        Ok(OwnedRwLockReadGuard { access })
    }

    /// [`try_write`](Self::try_write), for a guard that borrows nothing.
    pub fn try_write_owned(self: Arc<Self>) -> Result<OwnedRwLockWriteGuard<T>, TryLockError> {
        let access = self.try_acquire_owned()?;
        Ok(OwnedRwLockWriteGuard { access })
    }

    /// [`read`](Self::read), blocking the thread. Panics in async code on a runtime.
    #[track_caller]
    pub fn blocking_read(&self) -> RwLockReadGuard<'_, T> {
        block_on("read()", self.read())
    }

    /// [`write`](Self::write), blocking the thread. Panics in async code on a runtime.
    #[track_caller]
    pub fn blocking_write(&self) -> RwLockWriteGuard<'_, T> {
        block_on("write()", self.write())
    }

    /// [`read_owned`](Self::read_owned), blocking the thread. Panics in async code on a runtime.
    #[track_caller]
    pub fn blocking_read_owned(self: Arc<Self>) -> OwnedRwLockReadGuard<T> {
        block_on("read_owned()", self.read_owned())
    }

    /// [`write_owned`](Self::write_owned), blocking the thread. Panics in async code on a runtime.
    #[track_caller]
    pub fn blocking_write_owned(self: Arc<Self>) -> OwnedRwLockWriteGuard<T> {
        block_on("write_owned()", self.write_owned())
    }

    /// The value, with no locking: `&mut self` proves that nobody else has it.
    pub fn get_mut(&mut self) -> &mut T {
        self.value.get_mut()
    }
}

impl<T> From<T> for RwLock<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: Default> Default for RwLock<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for RwLock<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        debug_lock("RwLock", self.try_read(), f)
    }
}

/// A read-write lock without its value: a semaphore, never closed, where a reader takes one permit and
/// a writer takes all.
pub(super) struct RawRwLock {
    semaphore: RawSemaphore,
    max_readers: u32,
}

impl RawRwLock {
    pub(super) fn max_readers(&self) -> u32 {
        self.max_readers
    }

    pub(super) async fn acquire(&self, permits: u32) {
        let acquired = self.semaphore.acquire(permits as usize, Kind::RwLock).await;
        acquired.expect("a read-write lock is never closed");
    }

    #[inline]
    pub(super) fn try_acquire(&self, permits: u32) -> Result<(), TryLockError> {
        self.semaphore
            .try_acquire(permits as usize, Kind::RwLock)
            .map_err(|_| TryLockError(()))
    }

    #[inline]
    pub(super) fn mark_movable(&self) {
        self.semaphore.mark_movable();
    }

    #[inline]
    pub(super) fn release(&self, permits: u32) {
        self.semaphore.release(permits as usize);
    }
}
