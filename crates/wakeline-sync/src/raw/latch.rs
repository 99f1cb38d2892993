//! Mutual exclusion for a few instructions at a time.
//!
//! A mutex that parks its waiters has to look for them when it unlocks, with a second atomic
//! exchange, and those exchanges are most of what a channel operation costs. A latch is released by
//! a plain store. In return nobody wakes its waiters: they spin briefly, then yield, then sleep, so
//! a holder that was preempted gets a core back whatever its priority.
//!
//! Invariants:
//!
//! 1. Through `&self`, `value` is reached only by the thread that changed `held` from false to true,
//!    and only until it stores false.
//! 2. That change acquires and that store releases, which orders one holder after the other.

#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::primitives::{AtomicBool, back_off, const_fn};

pub(crate) struct Latch<T> {
    held: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: invariants 1 and 2: one thread at a time reaches the value, as if it had been sent.
unsafe impl<T: Send> Sync for Latch<T> {}

// There is no poison, since holders do what can panic before they change anything.
impl<T> UnwindSafe for Latch<T> {}
impl<T> RefUnwindSafe for Latch<T> {}

/// A flag that this thread has set, and clears by dropping this.
pub(super) struct Held<'a>(&'a AtomicBool);

impl<'a> Held<'a> {
    #[inline]
    pub(super) fn new(held: &'a AtomicBool) -> Self {
        if !try_hold(held) {
            hold_contended(held);
        }
        Self(held)
    }
}

impl Drop for Held<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.store(false, Release);
    }
}

impl<T> Latch<T> {
    const_fn! {
        pub(crate) fn new(value: T) -> Self {
            Self { held: AtomicBool::new(false), value: UnsafeCell::new(value) }
        }
    }

    #[inline]
    pub(crate) fn with<R>(&self, step: impl FnOnce(&mut T) -> R) -> R {
        let _held = Held::new(&self.held);
        // SAFETY: invariant 1: we set `held`, and the borrow ends before `_held` clears it.
        step(unsafe { &mut *self.value.get() })
    }

    #[inline]
    pub(crate) fn get_mut(&mut self) -> &mut T {
        self.value.get_mut()
    }
}

#[inline]
fn try_hold(held: &AtomicBool) -> bool {
    held.compare_exchange(false, true, Acquire, Relaxed).is_ok()
}

#[cold]
fn hold_contended(held: &AtomicBool) {
    let mut failures = 0_u32;
    // Reading first leaves the cache line with the holder.
    while held.load(Relaxed) || !try_hold(held) {
        back_off(failures);
        failures = failures.saturating_add(1);
    }
}
