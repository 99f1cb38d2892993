//! The short, blocking lock around a primitive's state.

use std::mem::{self, ManuallyDrop};
use std::task::Waker;

use wakeline_core::util;
use wakeline_util::SpinLock;

use super::primitives::{Mutex, const_fn, lock};

/// A mutex that keeps wakers from being woken or dropped while it is held.
///
/// This one is std's. It is for state whose steps take time in proportion to the waiters.
pub(crate) struct Lock<S>(Mutex<S>);

/// A [`Lock`] on the spin lock, for state whose usual steps are a few instructions.
pub(crate) struct BriefLock<S>(SpinLock<S>);

macro_rules! lock_methods {
    ($lock:ident, $inner:ident, $acquire:path) => {
        impl<S> $lock<S> {
            const_fn! {
                pub(crate) fn new(state: S) -> Self {
                    Self($inner::new(state))
                }
            }

            /// Runs `step` under the lock, and then what it deferred.
            #[inline]
            pub(crate) fn with<R>(&self, step: impl FnOnce(&mut S, &mut Deferred) -> R) -> R {
                let mut deferred = Deferred::default();
                self.peek(|state| step(state, &mut deferred))
            }

            /// As [`with`](Self::with), for a step that touches no waker.
            #[inline]
            pub(crate) fn peek<R>(&self, step: impl FnOnce(&mut S) -> R) -> R {
                step(&mut $acquire(&self.0))
            }
        }
    };
}

lock_methods!(Lock, Mutex, lock);
lock_methods!(BriefLock, SpinLock, SpinLock::lock);

impl<S> BriefLock<S> {
    #[inline]
    pub(crate) fn get_mut(&mut self) -> &mut S {
        self.0.get_mut()
    }
}

/// Wakers to wake or to drop once the lock is free, since either may call back into its owner.
///
/// The work is dropped by hand, which keeps the two usual cases small enough to inline.
#[derive(Default)]
pub(crate) struct Deferred(ManuallyDrop<Work>);

// A plain tag is quicker to test than one hidden in a field.
#[derive(Default)]
#[repr(u8)]
enum Work {
    #[default]
    Nothing,
    Wake(WakeOnDrop),
    More(More),
}

/// Dropping it does the work, in the order of the fields.
#[derive(Default)]
struct More {
    first: WakeOnDrop,
    rest: Vec<WakeOnDrop>,
    stale: Option<Waker>,
}

/// Wakes when dropped, so that one waker that panics doesn't silence the rest.
#[derive(Default)]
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
        match &mut *self.0 {
            Work::Nothing => {}
            Work::Wake(waker) => drop(mem::take(waker)),
            Work::More(more) => more.run(),
        }
    }
}

impl More {
    #[cold]
    #[inline(never)]
    fn run(&mut self) {
        drop(mem::take(self));
    }
}

impl Deferred {
    /// Wakes `waker` later, after those that came before it.
    #[inline]
    pub(crate) fn wake(&mut self, waker: Option<Waker>) {
        match (&*self.0, waker) {
            (_, None) => {}
            (Work::Nothing, waker) => self.0 = ManuallyDrop::new(Work::Wake(WakeOnDrop(waker))),
            (_, Some(waker)) => self.wake_another(waker),
        }
    }

    #[inline(never)]
    fn wake_another(&mut self, waker: Waker) {
        match self.more() {
            More {
                first: WakeOnDrop(first @ None),
                ..
            } => *first = Some(waker),
            more => more.rest.push(WakeOnDrop(Some(waker))),
        }
    }

    /// Drops `waker` later. A step discards at most one: that of the future which runs it.
    #[inline]
    pub(crate) fn discard(&mut self, waker: Option<Waker>) {
        if let Some(waker) = waker {
            self.set_stale(waker);
        }
    }

    #[inline(never)]
    fn set_stale(&mut self, waker: Waker) {
        let stale = &mut self.more().stale;
        debug_assert!(stale.is_none());
        *stale = Some(waker);
    }

    fn more(&mut self) -> &mut More {
        if !matches!(*self.0, Work::More(_)) {
            let mut more = More::default();
            if let Work::Wake(waker) = mem::take(&mut *self.0) {
                more.first = waker;
            }
            *self.0 = Work::More(more);
        }
        match &mut *self.0 {
            Work::More(more) => more,
            _ => unreachable!("it was just set"),
        }
    }

    /// Makes `slot` wake the same task as `waker`, cloning only if it doesn't already.
    #[inline]
    pub(crate) fn refresh(&mut self, slot: &mut Option<Waker>, waker: &Waker) {
        self.discard(util::refresh(slot, waker));
    }
}
