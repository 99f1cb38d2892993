//! The keys of woken children, in the order of their wakes.

use std::mem;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::Waker;

/// Shared by a parent and the wakers of its children.
#[derive(Default)]
pub(super) struct WakeQueue(Mutex<State>);

#[derive(Default)]
struct State {
    woken: Vec<usize>,
    /// Whether each key is in `woken`, so that repeated wakes take no memory and cause one poll.
    queued: Vec<bool>,
    /// Taken by the first wake after each batch.
    parent: Option<Waker>,
}

impl WakeQueue {
    /// Makes room for the keys below `keys`.
    pub(super) fn grow(&self, keys: usize) {
        self.lock().queued.resize(keys, false);
    }

    #[inline]
    pub(super) fn wake(&self, key: usize) {
        let mut state = self.lock();
        if mem::replace(&mut state.queued[key], true) {
            return;
        }
        state.woken.push(key);
        let parent = state.parent.take();
        drop(state);
        if let Some(parent) = parent {
            parent.wake();
        }
    }

    /// Moves the woken keys into the empty `batch`, and has the next wake go to `parent`. Both
    /// happen under one lock, so every wake is either in the batch or reaches the parent.
    #[inline]
    pub(super) fn take(&self, batch: &mut Vec<usize>, parent: &Waker) {
        let parent = parent.clone();
        let mut state = self.lock();
        mem::swap(&mut state.woken, batch);
        for &key in &*batch {
            state.queued[key] = false;
        }
        let previous = state.parent.replace(parent);
        drop(state);
        drop(previous);
    }

    /// Keeps a waker that outlives its child from waking the parent's task or holding it alive.
    pub(super) fn forget_parent(&self) {
        let parent = self.lock().parent.take();
        drop(parent);
    }

    #[inline]
    fn lock(&self) -> MutexGuard<'_, State> {
        // No foreign code runs under the lock, so a panic cannot leave the state half changed.
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
