//! The pointers inside guards.
//!
//! Invariants:
//!
//! 1. The value of a `Mutex` or `RwLock` is reached only through `&mut` of the lock, or through an
//!    [`Exclusive`] or a [`Shared`].
//! 2. Those are made here, each straight after its permits were acquired from the lock's semaphore,
//!    and own a *permit*: a value that releases them when dropped, and not before. An `Exclusive`
//!    has all of them and a `Shared` at least one, so an `Exclusive` excludes every other.
//! 3. The permit borrows the lock or owns an `Arc` of it, so the value outlives it and doesn't move.
//! 4. `value` points to the lock's value, or to what a closure returned when given a borrow of any
//!    lifetime. That is valid for as long as the borrow could have been: until the permit is dropped.
//!    That borrow may be as short as a lifetime in the target type. A borrowing guard outlives
//!    none of them because of its `T: 'a`. An owned guard has no such bound, so it is invariant.
//! 5. Releasing permits happens before acquiring them, which orders accesses between threads.
//! 6. Only a guard that was never mapped is downgraded. A part that was reached through `&mut`, say
//!    the inside of a `std::sync::Mutex`, could be changed by the other readers.

#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::mem;
use std::pin::Pin;
use std::ptr::NonNull;
use std::sync::Arc;
use std::task::{Poll, ready};

use std::future::poll_fn;

use super::mutex::RawMutex;
use super::rwlock::RawRwLock;
use crate::{Mutex, RwLock, TryLockError};

/// The value of a lock.
pub(super) struct Value<T: ?Sized>(UnsafeCell<T>);

impl<T> Value<T> {
    pub(super) const fn new(value: T) -> Self {
        Self(UnsafeCell::new(value))
    }

    pub(super) fn into_inner(self) -> T {
        self.0.into_inner()
    }
}

impl<T: ?Sized> Value<T> {
    pub(super) fn get_mut(&mut self) -> &mut T {
        self.0.get_mut()
    }

    fn pointer(&self) -> NonNull<T> {
        NonNull::new(self.0.get()).expect("a reference is not null")
    }
}

// SAFETY: invariants 1, 2 and 5: one thread at a time reaches the value, as if it had been sent.
unsafe impl<T: ?Sized + Send> Sync for Mutex<T> {}

// SAFETY: invariants 1, 2 and 5: a writer is sent the value, and readers share it.
unsafe impl<T: ?Sized + Send + Sync> Sync for RwLock<T> {}

/// A `&mut T` that lasts as long as the permit `H`.
pub(super) struct Exclusive<H, T: ?Sized> {
    permit: H,
    value: NonNull<T>,
    invariant: PhantomData<*mut T>,
}

/// A `&T` that lasts as long as the permit `H`.
pub(super) struct Shared<H, T: ?Sized> {
    permit: H,
    value: NonNull<T>,
}

// SAFETY: invariant 2: it is a permit and a `&mut T`, and has their bounds.
unsafe impl<H: Send, T: ?Sized + Send> Send for Exclusive<H, T> {}
// SAFETY: as above.
unsafe impl<H: Sync, T: ?Sized + Sync> Sync for Exclusive<H, T> {}
// SAFETY: invariant 2: it is a permit and a `&T`, and has their bounds.
unsafe impl<H: Send, T: ?Sized + Sync> Send for Shared<H, T> {}
// SAFETY: as above.
unsafe impl<H: Sync, T: ?Sized + Sync> Sync for Shared<H, T> {}

impl<H, T: ?Sized> Exclusive<H, T> {
    fn new(value: NonNull<T>, permit: H) -> Self {
        let invariant = PhantomData;
        Self {
            permit,
            value,
            invariant,
        }
    }

    pub(super) fn permit(&self) -> &H {
        &self.permit
    }

    pub(super) fn get(&self) -> &T {
        // SAFETY: invariants 3 and 4: it is valid. Invariant 2: only `self` can write to it.
        unsafe { self.value.as_ref() }
    }

    pub(super) fn get_mut(&mut self) -> &mut T {
        // SAFETY: invariants 3 and 4: it is valid. Invariant 2: only `self` can reach it.
        unsafe { self.value.as_mut() }
    }

    pub(super) fn map<U: ?Sized>(mut self, f: impl FnOnce(&mut T) -> &mut U) -> Exclusive<H, U> {
        Exclusive::new(f(self.get_mut()).into(), self.permit)
    }

    pub(super) fn try_map<U: ?Sized>(
        mut self,
        f: impl FnOnce(&mut T) -> Option<&mut U>,
    ) -> Result<Exclusive<H, U>, Self> {
        match f(self.get_mut()).map(NonNull::from) {
            Some(part) => Ok(Exclusive::new(part, self.permit)),
            None => Err(self),
        }
    }
}

impl<H, T: ?Sized> Shared<H, T> {
    fn new(value: NonNull<T>, permit: H) -> Self {
        Self { permit, value }
    }

    pub(super) fn permit(&self) -> &H {
        &self.permit
    }

    pub(super) fn get(&self) -> &T {
        // SAFETY: invariants 3 and 4: it is valid. Invariant 2: no `Exclusive` exists.
        unsafe { self.value.as_ref() }
    }

    pub(super) fn map<U: ?Sized>(self, f: impl FnOnce(&T) -> &U) -> Shared<H, U> {
        Shared::new(f(self.get()).into(), self.permit)
    }

    pub(super) fn try_map<U: ?Sized>(
        self,
        f: impl FnOnce(&T) -> Option<&U>,
    ) -> Result<Shared<H, U>, Self> {
        match f(self.get()).map(NonNull::from) {
            Some(part) => Ok(Shared::new(part, self.permit)),
            None => Err(self),
        }
    }
}

/// A reference or an `Arc` that leads to the raw lock `R`.
pub(super) trait AsRaw<R> {
    fn raw(&self) -> &R;
}

impl<R> AsRaw<R> for &R {
    fn raw(&self) -> &R {
        self
    }
}

impl<T: ?Sized> AsRaw<RawMutex> for Arc<Mutex<T>> {
    fn raw(&self) -> &RawMutex {
        &self.raw
    }
}

impl<T: ?Sized> AsRaw<RawRwLock> for Arc<RwLock<T>> {
    fn raw(&self) -> &RawRwLock {
        &self.raw
    }
}

/// The permit of a mutex.
pub(super) struct MutexPermit<P: AsRaw<RawMutex>>(P);

impl<P: AsRaw<RawMutex>> MutexPermit<P> {
    pub(super) fn lock(&self) -> &P {
        &self.0
    }
}

impl<P: AsRaw<RawMutex>> Drop for MutexPermit<P> {
    fn drop(&mut self) {
        self.0.raw().unlock();
    }
}

/// Some permits of a read-write lock.
pub(super) struct RwLockPermits<P: AsRaw<RawRwLock>> {
    lock: P,
    permits: u32,
}

impl<P: AsRaw<RawRwLock>> RwLockPermits<P> {
    pub(super) fn lock(&self) -> &P {
        &self.lock
    }

    fn keep_one(mut self) -> Self {
        let surplus = mem::replace(&mut self.permits, 1) - 1;
        self.lock.raw().release(surplus);
        self
    }
}

impl<P: AsRaw<RawRwLock>> Drop for RwLockPermits<P> {
    fn drop(&mut self) {
        self.lock.raw().release(self.permits);
    }
}

type Borrowed<'a, T> = Exclusive<MutexPermit<&'a RawMutex>, T>;
type Owned<T> = Exclusive<MutexPermit<Arc<Mutex<T>>>, T>;

impl<T: ?Sized> Mutex<T> {
    /// Not an `async fn`: each layer of those costs a contended lock about 5 ns.
    #[inline]
    pub(super) fn acquire<'a, G>(
        &'a self,
        guard: impl Fn(&'a Self, Borrowed<'a, T>) -> G,
    ) -> impl Future<Output = G> {
        let mut locking = self.raw.lock();
        poll_fn(
            #[inline(always)]
            move |cx| {
                ready!(Pin::new(&mut locking).poll(cx));
                Poll::Ready(guard(
                    self,
                    Exclusive::new(self.value.pointer(), MutexPermit(&self.raw)),
                ))
            },
        )
    }

    pub(super) fn try_acquire(&self) -> Result<Borrowed<'_, T>, TryLockError> {
        self.raw.try_lock()?;
        Ok(Exclusive::new(self.value.pointer(), MutexPermit(&self.raw)))
    }

    pub(super) async fn acquire_owned(self: Arc<Self>) -> Owned<T> {
        self.raw.lock().await;
        Exclusive::new(self.value.pointer(), MutexPermit(self))
    }

    pub(super) fn try_acquire_owned(self: Arc<Self>) -> Result<Owned<T>, TryLockError> {
        self.raw.try_lock()?;
        Ok(Exclusive::new(self.value.pointer(), MutexPermit(self)))
    }
}

/// A kind of access to a read-write lock's value.
pub(super) trait Mode<H, T: ?Sized> {
    /// Invariant 2.
    fn permits(lock: &RawRwLock) -> u32;
    fn assemble(parts: Parts<H, T>) -> Self;
}

/// What only this module can hand to [`Mode::assemble`].
pub(super) struct Parts<H, T: ?Sized>(NonNull<T>, H);

impl<H, T: ?Sized> Mode<H, T> for Shared<H, T> {
    fn permits(_: &RawRwLock) -> u32 {
        1
    }

    fn assemble(Parts(value, permit): Parts<H, T>) -> Self {
        Self::new(value, permit)
    }
}

impl<H, T: ?Sized> Mode<H, T> for Exclusive<H, T> {
    fn permits(lock: &RawRwLock) -> u32 {
        lock.max_readers()
    }

    fn assemble(Parts(value, permit): Parts<H, T>) -> Self {
        Self::new(value, permit)
    }
}

impl<T: ?Sized> RwLock<T> {
    pub(super) async fn acquire<'a, M: Mode<RwLockPermits<&'a RawRwLock>, T>>(&'a self) -> M {
        let (lock, permits) = (&self.raw, M::permits(&self.raw));
        lock.acquire(permits).await;
        M::assemble(Parts(self.value.pointer(), RwLockPermits { lock, permits }))
    }

    pub(super) fn try_acquire<'a, M: Mode<RwLockPermits<&'a RawRwLock>, T>>(
        &'a self,
    ) -> Result<M, TryLockError> {
        let (lock, permits) = (&self.raw, M::permits(&self.raw));
        lock.try_acquire(permits)?;
        Ok(M::assemble(Parts(
            self.value.pointer(),
            RwLockPermits { lock, permits },
        )))
    }

    pub(super) async fn acquire_owned<M: Mode<RwLockPermits<Arc<Self>>, T>>(self: Arc<Self>) -> M {
        let (permits, lock) = (M::permits(&self.raw), self);
        lock.raw.acquire(permits).await;
        lock.raw.mark_movable();
        M::assemble(Parts(lock.value.pointer(), RwLockPermits { lock, permits }))
    }

    pub(super) fn try_acquire_owned<M: Mode<RwLockPermits<Arc<Self>>, T>>(
        self: Arc<Self>,
    ) -> Result<M, TryLockError> {
        let (permits, lock) = (M::permits(&self.raw), self);
        lock.raw.try_acquire(permits)?;
        lock.raw.mark_movable();
        Ok(M::assemble(Parts(
            lock.value.pointer(),
            RwLockPermits { lock, permits },
        )))
    }
}

/// Invariant 6.
impl<P: AsRaw<RawRwLock>, T: ?Sized> Exclusive<RwLockPermits<P>, T> {
    pub(super) fn downgrade<U: ?Sized>(
        self,
        f: impl FnOnce(&T) -> &U,
    ) -> Shared<RwLockPermits<P>, U> {
        Shared::new(f(self.get()).into(), self.permit.keep_one())
    }

    pub(super) fn try_downgrade<U: ?Sized>(
        self,
        f: impl FnOnce(&T) -> Option<&U>,
    ) -> Result<Shared<RwLockPermits<P>, U>, Self> {
        match f(self.get()).map(NonNull::from) {
            Some(part) => Ok(Shared::new(part, self.permit.keep_one())),
            None => Err(self),
        }
    }
}
