//! [`Semaphore`] and its permits.

use std::sync::Arc;
use std::{fmt, mem, ptr};

use wakeline_diagnostics::records::Kind;

use crate::raw::primitives::const_fn;
use crate::raw::{Permits, RawSemaphore, block_on};

/// Hands out a limited number of permits, in order of arrival.
///
/// A request for many permits collects them as they are released, and smaller requests behind it
/// wait their turn.
///
/// ```
/// # use wakeline_sync::Semaphore;
/// # futures::executor::block_on(async {
/// let connections = Semaphore::new(2);
/// let first = connections.acquire().await.unwrap();
/// let _second = connections.acquire().await.unwrap();
/// assert!(connections.try_acquire().is_err());
/// drop(first);
/// assert_eq!(connections.available_permits(), 1);
/// # });
/// ```
///
/// # Cancel safety
///
/// Dropping an `acquire` future loses its place in the queue and nothing else: permits that it had
/// collected go to the next waiter.
pub struct Semaphore {
    raw: RawSemaphore,
}

/// The semaphore was [closed](Semaphore::close).
#[derive(Debug, thiserror::Error)]
#[error("semaphore closed")]
pub struct AcquireError(pub(crate) ());

/// Why permits could not be had at once.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum TryAcquireError {
    /// The semaphore was [closed](Semaphore::close).
    #[error("semaphore closed")]
    Closed,
    /// Too few permits are free.
    #[error("no permits available")]
    NoPermits,
}

impl Semaphore {
    /// The most permits that a semaphore can hold.
    pub const MAX_PERMITS: usize = Permits::MAX;

    /// A semaphore with `permits` free permits.
    ///
    /// # Panics
    ///
    /// If that is more than [`MAX_PERMITS`](Self::MAX_PERMITS).
    #[track_caller]
    pub fn new(permits: usize) -> Self {
        Self::const_new(permits)
    }

    const_fn! {
        /// [`new`](Self::new), for a `static`.
        #[track_caller]
        pub fn const_new(permits: usize) -> Self {
            Self { raw: RawSemaphore::new(permits) }
        }
    }

    /// The permits that are free now. None is while anybody waits.
    pub fn available_permits(&self) -> usize {
        self.raw.free()
    }

    /// Adds `n` permits, which go to waiters first.
    ///
    /// # Panics
    ///
    /// If more than [`MAX_PERMITS`](Self::MAX_PERMITS) would be free.
    pub fn add_permits(&self, n: usize) {
        self.raw.release(n);
    }

    /// Removes up to `n` free permits, and returns how many it removed.
    pub fn forget_permits(&self, n: usize) -> usize {
        self.raw.forget(n)
    }

    /// Fails every acquisition, waiting or future. Permits that are held stay valid.
    pub fn close(&self) {
        self.raw.close();
    }

    /// Whether [`close`](Self::close) was called.
    pub fn is_closed(&self) -> bool {
        self.raw.is_closed()
    }

    /// Waits for one permit. [Cancelling](Self#cancel-safety) loses only the place in the queue.
    pub async fn acquire(&self) -> Result<SemaphorePermit<'_>, AcquireError> {
        self.acquire_many(1).await
    }

    /// Waits for `n` permits. [Cancelling](Self#cancel-safety) loses only the place in the queue.
    pub async fn acquire_many(&self, n: u32) -> Result<SemaphorePermit<'_>, AcquireError> {
        let permits = n as usize;
        self.raw.acquire(permits, Kind::Semaphore).await?;
        Ok(SemaphorePermit::new(self, permits))
    }

    /// [`acquire`](Self::acquire), for a permit that borrows nothing. It is as cancel safe.
    pub async fn acquire_owned(self: Arc<Self>) -> Result<OwnedSemaphorePermit, AcquireError> {
        self.acquire_many_owned(1).await
    }

    /// [`acquire_many`](Self::acquire_many), for permits that borrow nothing. It is as cancel safe.
    pub async fn acquire_many_owned(
        self: Arc<Self>,
        n: u32,
    ) -> Result<OwnedSemaphorePermit, AcquireError> {
        let permits = n as usize;
        self.raw.acquire(permits, Kind::Semaphore).await?;
        Ok(OwnedSemaphorePermit::new(self, permits))
    }

    /// Takes one permit if one is free.
    pub fn try_acquire(&self) -> Result<SemaphorePermit<'_>, TryAcquireError> {
        self.try_acquire_many(1)
    }

    /// Takes `n` permits if that many are free.
    pub fn try_acquire_many(&self, n: u32) -> Result<SemaphorePermit<'_>, TryAcquireError> {
        self.raw.try_acquire(n as usize, Kind::Semaphore)?;
        Ok(SemaphorePermit::new(self, n as usize))
    }

    /// [`try_acquire`](Self::try_acquire), for a permit that borrows nothing.
    pub fn try_acquire_owned(self: Arc<Self>) -> Result<OwnedSemaphorePermit, TryAcquireError> {
        self.try_acquire_many_owned(1)
    }

    /// [`try_acquire_many`](Self::try_acquire_many), for permits that borrow nothing.
    pub fn try_acquire_many_owned(
        self: Arc<Self>,
        n: u32,
    ) -> Result<OwnedSemaphorePermit, TryAcquireError> {
        self.raw.try_acquire(n as usize, Kind::Semaphore)?;
        Ok(OwnedSemaphorePermit::new(self, n as usize))
    }

    /// [`acquire`](Self::acquire), blocking the thread. Panics in async code on a runtime.
    #[track_caller]
    pub fn blocking_acquire(&self) -> Result<SemaphorePermit<'_>, AcquireError> {
        block_on("acquire()", self.acquire())
    }

    /// [`acquire_many`](Self::acquire_many), blocking the thread. Panics in async code on a
    /// runtime.
    #[track_caller]
    pub fn blocking_acquire_many(&self, n: u32) -> Result<SemaphorePermit<'_>, AcquireError> {
        block_on("acquire_many(n)", self.acquire_many(n))
    }

    /// [`acquire_owned`](Self::acquire_owned), blocking the thread. Panics in async code on a
    /// runtime.
    #[track_caller]
    pub fn blocking_acquire_owned(self: Arc<Self>) -> Result<OwnedSemaphorePermit, AcquireError> {
        block_on("acquire_owned()", self.acquire_owned())
    }

    /// [`acquire_many_owned`](Self::acquire_many_owned), blocking the thread. Panics in async code
    /// on a runtime.
    #[track_caller]
    pub fn blocking_acquire_many_owned(
        self: Arc<Self>,
        n: u32,
    ) -> Result<OwnedSemaphorePermit, AcquireError> {
        block_on("acquire_many_owned(n)", self.acquire_many_owned(n))
    }
}

impl fmt::Debug for Semaphore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Semaphore")
            .field("permits", &self.available_permits())
            .field("closed", &self.is_closed())
            .finish()
    }
}

/// Permits of a [`Semaphore`], returned to it on drop.
#[derive(Debug)]
#[must_use = "the permits are returned as soon as this is dropped"]
pub struct SemaphorePermit<'a> {
    semaphore: &'a Semaphore,
    permits: usize,
}

/// Permits that keep their [`Semaphore`] alive, and are returned to it on drop.
#[derive(Debug)]
#[must_use = "the permits are returned as soon as this is dropped"]
pub struct OwnedSemaphorePermit {
    semaphore: Arc<Semaphore>,
    permits: usize,
}

macro_rules! permit_methods {
    ($permit:ident $(<$life:lifetime>)?, $pointer:ty) => {
        impl $(<$life>)? $permit $(<$life>)? {
            fn new(semaphore: $pointer, permits: usize) -> Self {
                Self { semaphore, permits }
            }

            /// Drops the permits without returning them, which shrinks the semaphore.
            pub fn forget(mut self) {
                let permits = mem::take(&mut self.permits);
                if let Some(record) = self.semaphore.raw.record.get() {
                    record.forgot(permits);
                }
            }

            /// Takes over the permits of `other`.
            ///
            /// # Panics
            ///
            /// If they belong to another semaphore.
            #[track_caller]
            pub fn merge(&mut self, mut other: Self) {
                assert!(
                    ptr::eq(&self.semaphore.raw, &other.semaphore.raw),
                    "cannot merge permits of two different semaphores"
                );
                self.permits += mem::take(&mut other.permits);
            }

            /// Moves `n` of the permits into a value of their own, if there are that many.
            pub fn split(&mut self, n: usize) -> Option<Self> {
                self.permits = self.permits.checked_sub(n)?;
                Some(Self::new(Clone::clone(&self.semaphore), n))
            }

            /// How many permits this holds.
            pub fn num_permits(&self) -> usize {
                self.permits
            }
        }

        impl $(<$life>)? Drop for $permit $(<$life>)? {
            fn drop(&mut self) {
                if self.permits > 0 {
                    self.semaphore.raw.release(self.permits);
                }
            }
        }
    };
}

permit_methods!(SemaphorePermit<'a>, &'a Semaphore);
permit_methods!(OwnedSemaphorePermit, Arc<Semaphore>);

impl SemaphorePermit<'_> {
    /// The semaphore that the permits came from.
    pub fn semaphore(&self) -> &Semaphore {
        self.semaphore
    }
}

impl OwnedSemaphorePermit {
    /// The semaphore that the permits came from.
    pub fn semaphore(&self) -> &Arc<Semaphore> {
        &self.semaphore
    }
}
