//! State with exactly two owners, who share one spin lock and no reference count.
//!
//! An end says that it has left during its last step, under the lock that it holds anyway. That
//! saves the two counts of an `Arc`: a oneshot channel of a `u64` takes 40 bytes and not 56. It
//! saves no time that could be measured.
//!
//! Invariants:
//!
//! 1. `alone` and `state` are reached only under the lock, or by the last end to leave.
//! 2. An end leaves once, under the lock, and forgets its pointer. The first sets `alone`, and the
//!    release of the lock is its last access. The second finds `alone` set, and frees the block.
//! 3. No reference to the whole block is ever made, so none is alive when the other end frees it.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::ptr::NonNull;
use std::task::Poll;

use wakeline_util::FlagGuard;

use super::Deferred;
use super::primitives::AtomicBool;

struct Block<S> {
    locked: AtomicBool,
    alone: bool,
    state: S,
}

/// One of the two owners.
pub(crate) struct End<S> {
    /// `None` once it has left.
    block: Option<NonNull<Block<S>>>,
    /// It writes an `S`, so it has to be invariant, and it may drop one.
    state: PhantomData<(*mut S, S)>,
}

// SAFETY: invariant 1: one thread at a time reaches the state, as if it had been sent.
unsafe impl<S: Send> Send for End<S> {}
// SAFETY: as for `Send`.
unsafe impl<S: Send> Sync for End<S> {}
impl<S> Unpin for End<S> {}
impl<S> UnwindSafe for End<S> {}
impl<S> RefUnwindSafe for End<S> {}

#[inline]
pub(crate) fn pair<S>(state: S) -> [End<S>; 2] {
    let block = NonNull::from(Box::leak(Box::new(Block {
        locked: AtomicBool::new(false),
        alone: false,
        state,
    })));
    [(); 2].map(|()| End {
        block: Some(block),
        state: PhantomData,
    })
}

impl<S> End<S> {
    #[inline]
    pub(crate) fn has_left(&self) -> bool {
        self.block.is_none()
    }

    /// Tells this pair from the others that exist. It is 0 once this end has left.
    #[inline]
    pub(crate) fn address(&self) -> usize {
        self.block.map_or(0, |block| block.addr().get())
    }

    /// Runs `step` under the lock, and then what it deferred. `None` if this end has left.
    #[inline]
    pub(crate) fn with<R>(&self, step: impl FnOnce(&mut S, &mut Deferred) -> R) -> Option<R> {
        let block = self.block?.as_ptr();
        let mut deferred = Deferred::default();
        // SAFETY: invariant 2: the block lives while this end has not left.
        let _guard = FlagGuard::lock(unsafe { &(*block).locked });
        // SAFETY: invariant 1: the borrow ends before `_guard` is dropped.
        Some(step(unsafe { &mut (*block).state }, &mut deferred))
    }

    /// As [`with`](Self::with), and leaves if `step` is ready.
    #[inline]
    pub(crate) fn leave_when<R>(
        &mut self,
        step: impl FnOnce(&mut S, &mut Deferred) -> Poll<R>,
    ) -> Option<Poll<R>> {
        let block = self.block?.as_ptr();
        let mut deferred = Deferred::default();
        // SAFETY: invariant 2: the block lives while this end has not left.
        let guard = FlagGuard::lock(unsafe { &(*block).locked });
        // SAFETY: invariant 1: the borrow ends before `guard` is dropped.
        let poll = step(unsafe { &mut (*block).state }, &mut deferred);
        if poll.is_ready() {
            self.block = None;
            // SAFETY: invariant 1: the lock is held.
            let is_last = mem::replace(unsafe { &mut (*block).alone }, true);
            drop(guard);
            if is_last {
                // SAFETY: invariant 2: the other end's last access came before we took the lock.
                drop(unsafe { Box::from_raw(block) });
            }
        }
        Some(poll)
    }

    /// Runs a last `step`, and leaves.
    #[inline]
    pub(crate) fn leave<R>(&mut self, step: impl FnOnce(&mut S, &mut Deferred) -> R) -> Option<R> {
        match self.leave_when(|state, deferred| Poll::Ready(step(state, deferred)))? {
            Poll::Ready(output) => Some(output),
            Poll::Pending => unreachable!("the step was ready"),
        }
    }
}

impl<S> Drop for End<S> {
    #[inline]
    fn drop(&mut self) {
        self.leave(|_, _| ());
    }
}
