//! Which workers sleep, and how many search.
//!
//! A worker with nothing to do first *searches* the other queues, and then *sleeps*. Whoever queues
//! a task wakes a sleeper only if nobody is searching. No wake-up is lost, because each side
//! writes, fences and then reads what the other writes:
//!
//! ```text
//! queue a task;  fence;  read `searching` and `sleeping`
//! become a sleeper, stop searching;  fence;  read the queues, if no other searches
//! ```

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, SeqCst};

use crate::primitives::{AtomicUsize, Mutex, fence, lock};

/// Each searcher looks at every queue, so their number is bounded however large the pool.
const MAX_SEARCHERS: usize = 8;

#[derive(Default)]
pub(crate) struct IdleWorkers {
    searching: AtomicUsize,
    /// The length of `sleepers`, for a look without the lock.
    sleeping: AtomicUsize,
    sleepers: Mutex<Vec<usize>>,
}

impl IdleWorkers {
    /// A hint, for tasks that their own worker will get to anyway.
    #[inline]
    pub(super) fn has_sleepers(&self) -> bool {
        self.sleeping.load(Relaxed) > 0
    }

    pub(super) fn sleepers(&self) -> usize {
        lock(&self.sleepers).len()
    }

    /// Whether the task that the caller has just queued needs a sleeper to be woken.
    #[inline]
    pub(super) fn needs_searcher(&self) -> bool {
        fence(SeqCst);
        // In this order, because a worker becomes a sleeper before it stops searching.
        self.searching.load(Acquire) == 0 && self.has_sleepers()
    }

    /// Turns a sleeper into a searcher, unless there is a searcher already, and returns it for the
    /// caller to unpark. `last_choice` is taken only if no other sleeps.
    pub(super) fn wake_one(&self, last_choice: Option<usize>) -> Option<usize> {
        let mut sleepers = lock(&self.sleepers);
        if self.searching.load(Relaxed) > 0 || sleepers.is_empty() {
            return None;
        }
        let other = |&index: &usize| Some(index) != last_choice;
        let position = sleepers.iter().rposition(other).unwrap_or(0);
        Some(self.remove(&mut sleepers, position))
    }

    pub(super) fn begin_search(&self) {
        self.searching.fetch_add(1, AcqRel);
    }

    /// Whether too many workers search. One more would only get in the others' way, so the
    /// caller goes to sleep, and leaves any task to them.
    pub(super) fn has_enough_searchers(&self, workers: usize) -> bool {
        self.searching.load(Relaxed) > workers.div_ceil(2).clamp(2, MAX_SEARCHERS)
    }

    /// Returns whether that was the last searcher. The caller then has to look at the queues.
    pub(super) fn end_search(&self) -> bool {
        let was_last = self.searching.fetch_sub(1, AcqRel) == 1;
        fence(SeqCst);
        was_last
    }

    /// Turns a searcher into a sleeper. Returns what [`end_search`](Self::end_search) does.
    pub(super) fn begin_sleep(&self, index: usize) -> bool {
        let mut sleepers = lock(&self.sleepers);
        sleepers.push(index);
        self.sleeping.store(sleepers.len(), Relaxed);
        drop(sleepers);
        self.end_search()
    }

    /// Turns a sleeper back into a searcher, unless whoever woke it has done so.
    pub(super) fn end_sleep(&self, index: usize) {
        let mut sleepers = lock(&self.sleepers);
        if let Some(position) = sleepers.iter().rposition(|&sleeper| sleeper == index) {
            self.remove(&mut sleepers, position);
        }
    }

    fn remove(&self, sleepers: &mut Vec<usize>, position: usize) -> usize {
        let index = sleepers.remove(position);
        self.begin_search();
        self.sleeping.store(sleepers.len(), Relaxed);
        index
    }
}
