//! The short, blocking lock around a primitive's state.

use std::mem::ManuallyDrop;
use std::task::Waker;

use wakeline_core::util;
use wakeline_util::SpinLock;

use super::primitives::const_fn;

/// A mutex that keeps wakers from being woken or dropped while it is held.
pub(crate) struct Lock<S>(SpinLock<S>);

impl<S> Lock<S> {
    const_fn! {
        pub(crate) fn new(state: S) -> Self {
            Self(SpinLock::new(state))
        }
    }

    /// Runs `step` under the lock, and then what it deferred.
    ///
    /// `step` returns any user value that it has no place for, so that the caller drops it.
    #[inline]
    pub(crate) fn with<R>(&self, step: impl FnOnce(&mut S, &mut Deferred) -> R) -> R {
        let mut deferred = Deferred::default();
        self.peek(|state| step(state, &mut deferred))
    }

    /// Runs a `step` that has nothing to defer.
    #[inline]
    pub(crate) fn peek<R>(&self, step: impl FnOnce(&mut S) -> R) -> R {
        step(&mut self.0.lock())
    }

    #[inline]
    pub(crate) fn get_mut(&mut self) -> &mut S {
        self.0.get_mut()
    }
}

/// Wakers to wake or to drop once the lock is free, since either may call back into its owner.
///
/// The fields are dropped by hand, which keeps the usual case of one wake small enough to inline.
#[derive(Default)]
pub(crate) struct Deferred {
    first: ManuallyDrop<Option<Waker>>,
    rest: ManuallyDrop<Option<Rest>>,
}

#[derive(Default)]
struct Rest {
    to_wake: Vec<WakeOnDrop>,
    stale: Option<Waker>,
}

/// Wakes when dropped, so that one waker that panics doesn't silence the rest.
struct WakeOnDrop(Option<Waker>);

impl Drop for WakeOnDrop {
    #[inline]
    fn drop(&mut self) {
        if let Some(waker) = self.0.take() {
            waker.wake();
        }
    }
}

impl Drop for Deferred {
    #[inline]
    fn drop(&mut self) {
        if self.rest.is_none() {
            drop(WakeOnDrop(self.first.take()));
        } else {
            self.run_all();
        }
    }
}

impl Deferred {
    #[cold]
    fn run_all(&mut self) {
        drop((WakeOnDrop(self.first.take()), self.rest.take()));
    }

    /// Wakes `waker` later, after those that came before it.
    #[inline]
    pub(crate) fn wake(&mut self, waker: Option<Waker>) {
        if self.first.is_none() {
            *self.first = waker;
        } else if waker.is_some() {
            self.rest
                .get_or_insert_default()
                .to_wake
                .push(WakeOnDrop(waker));
        }
    }

    /// Drops `waker` later. A step discards at most one: that of the future which runs it.
    #[inline]
    pub(crate) fn discard(&mut self, waker: Option<Waker>) {
        if waker.is_some() {
            let stale = &mut self.rest.get_or_insert_default().stale;
            debug_assert!(stale.is_none());
            *stale = waker;
        }
    }

    /// Makes `slot` wake the same task as `waker`, cloning only if it doesn't already.
    #[inline]
    pub(crate) fn refresh(&mut self, slot: &mut Option<Waker>, waker: &Waker) {
        self.discard(util::refresh(slot, waker));
    }
}
