//! A lock for a few instructions at a time. A thread that finds it held spins, and then parks.
//!
//! `std::sync::Mutex` unlocks with an atomic exchange, to learn whether a thread is parked. This
//! lock unlocks with a plain store, and leaves that question to `parking`.
//!
//! Invariants:
//!
//! 1. Through `&self`, `value` is reached only by the thread that changed `locked` from false to
//!    true, and only until it stores false.
//! 2. That change acquires and that store releases, which orders one holder after the other.
//! 3. That store is the holder's last access to the lock, which the next holder may free.

#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::const_fn;
use crate::parking::Bucket;
use crate::primitives::AtomicBool;

/// The pauses before the first looks at a held lock, for a holder that is about to leave. On two
/// workers, tower's buffer is about 10% quicker for them.
const SHORT_PAUSES: &[u32] = if cfg!(wakeline_loom) {
    &[]
} else {
    &[1, 2, 4, 8, 16]
};

/// A lock that is still held is in constant use. These pauses, about 100 µs in all, let the other
/// thread take it many times from its own cache, which makes a busy channel 1.5 times as quick.
const LONG_PAUSES: &[u32] = if cfg!(wakeline_loom) {
    &[]
} else {
    &[512, 1024, 2048, 2048]
};

/// A mutex for steps of a few instructions, under which no code of the program's runs.
pub struct SpinLock<T> {
    locked: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: invariants 1 and 2: one thread at a time reaches the value, as if it had been sent.
unsafe impl<T: Send> Sync for SpinLock<T> {}

// There is no poison, since holders do what can panic before they change anything.
impl<T> UnwindSafe for SpinLock<T> {}
impl<T> RefUnwindSafe for SpinLock<T> {}

impl<T> SpinLock<T> {
    const_fn! {
        /// An unlocked lock.
        pub fn new(value: T) -> Self {
            Self { locked: AtomicBool::new(false), value: UnsafeCell::new(value) }
        }
    }

    /// Takes the lock: at once, by spinning, or after parking.
    #[inline]
    pub fn lock(&self) -> SpinGuard<'_, T> {
        SpinGuard {
            value: &self.value,
            _flag: FlagGuard::lock(&self.locked),
        }
    }

    /// The value, which the exclusive borrow already protects.
    #[inline]
    pub fn get_mut(&mut self) -> &mut T {
        self.value.get_mut()
    }
}

/// The value of a [`SpinLock`] that this thread holds. It can't leave the thread.
pub struct SpinGuard<'a, T> {
    value: &'a UnsafeCell<T>,
    _flag: FlagGuard<'a>,
}

impl<T> Deref for SpinGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: invariant 1: we set `locked`, and the borrow ends before `_flag` clears it.
        unsafe { &*self.value.get() }
    }
}

impl<T> DerefMut for SpinGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as in `deref`, and this is the guard's only borrow.
        unsafe { &mut *self.value.get() }
    }
}

/// A lock flag that this thread has set, and clears by dropping this.
#[derive(Debug)]
pub struct FlagGuard<'a>(&'a AtomicBool);

impl<'a> FlagGuard<'a> {
    /// Sets the flag as a [`SpinLock`] sets its own.
    #[inline]
    pub fn lock(locked: &'a AtomicBool) -> Self {
        if !try_lock(locked) {
            lock_contended(locked);
        }
        Self(locked)
    }
}

impl Drop for FlagGuard<'_> {
    #[inline]
    fn drop(&mut self) {
        let bucket = Bucket::of(self.0);
        self.0.store(false, Release);
        bucket.unpark_all();
    }
}

#[inline]
fn try_lock(locked: &AtomicBool) -> bool {
    locked
        .compare_exchange(false, true, Acquire, Relaxed)
        .is_ok()
}

#[cold]
fn lock_contended(locked: &AtomicBool) {
    let bucket = Bucket::of(locked);
    // Reading first leaves the cache line with the holder.
    let take = || !locked.load(Relaxed) && try_lock(locked);
    let take_after = |&pause: &u32| {
        (0..pause).for_each(|_| std::hint::spin_loop());
        take()
    };
    // Once a thread has had to park, the holder has probably lost its core. Every long spin would
    // then keep it off that core for longer, so nobody starts one, and no thread makes a second.
    let mut long_pauses = LONG_PAUSES.iter().take_while(|_| !bucket.has_waiters());
    if SHORT_PAUSES.iter().any(take_after) || long_pauses.any(take_after) {
        return;
    }
    while !take() && !SHORT_PAUSES.iter().any(take_after) {
        bucket.park_while(locked);
    }
}

crate::opaque_debug!(SpinLock<T>, SpinGuard<'a, T>);
