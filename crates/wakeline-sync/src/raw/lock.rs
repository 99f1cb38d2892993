//! The short, blocking lock around a primitive's state.

use std::sync::PoisonError;
use std::task::Waker;

use super::primitives::{Mutex, const_fn};

/// A mutex that keeps wakers from being woken or dropped while it is held.
pub(crate) struct Lock<S>(Mutex<S>);

impl<S> Lock<S> {
    const_fn! {
        pub(crate) fn new(state: S) -> Self {
            Self(Mutex::new(state))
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
        // Steps do what can panic before they change anything, so poison means nothing.
        step(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }

    #[inline]
    pub(crate) fn get_mut(&mut self) -> &mut S {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn into_inner(self) -> S {
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Wakers to wake or to drop once the lock is free, since either may call back into its owner.
///
/// The work is done by dropping the fields, so one waker that panics doesn't silence the rest.
#[derive(Default)]
pub(crate) struct Deferred {
    /// Apart from `rest`, so that waking one task allocates nothing.
    first: Due,
    rest: Vec<Due>,
    stale: Option<Waker>,
}

#[derive(Default)]
struct Due(Option<Waker>);

impl Drop for Due {
    #[inline]
    fn drop(&mut self) {
        if let Some(waker) = self.0.take() {
            waker.wake();
        }
    }
}

impl Deferred {
    /// Wakes `waker` later, after those that came before it.
    #[inline]
    pub(crate) fn wake(&mut self, waker: Option<Waker>) {
        if self.first.0.is_none() {
            self.first.0 = waker;
        } else if waker.is_some() {
            self.rest.push(Due(waker));
        }
    }

    /// Drops `waker` later. A step discards at most one: that of the future which runs it.
    #[inline]
    pub(crate) fn discard(&mut self, waker: Option<Waker>) {
        if waker.is_some() {
            debug_assert!(self.stale.is_none());
            self.stale = waker;
        }
    }

    /// Makes `slot` wake the same task as `waker`, cloning only if it doesn't already.
    #[inline]
    pub(crate) fn refresh(&mut self, slot: &mut Option<Waker>, waker: &Waker) {
        if !slot.as_ref().is_some_and(|old| old.will_wake(waker)) {
            self.discard(slot.replace(waker.clone()));
        }
    }
}
