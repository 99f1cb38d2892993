//! A worker's ready tasks, first in, first out.
//!
//! There is no slot that runs a just-woken task next. Services under load are 10 to 20% slower with
//! one, and a slot that can't be stolen would strand its task behind a long poll.

use std::collections::VecDeque;
use std::{iter, mem};

use wakeline_core::{Runnable, random};
use wakeline_util::Shrink;

use crate::primitives::deque::{Steal, Stealer, Worker};

/// A thief takes half of a queue, up to this.
const LARGEST_THEFT: usize = 256;

/// A worker of a pool takes no more from the channel at once, so that it holds the lock briefly.
const LARGEST_SHARE: usize = 1024;

/// In a long queue the tasks are out of the cache, and fetching this many ahead overlaps the misses.
/// Without it, those misses are about a tenth of the profile when 100,000 timers fire.
const PREFETCH_DISTANCE: usize = 8;

// A plain tag is quicker to test than one hidden in a field.
#[repr(u8)]
pub(super) enum Queue<S> {
    /// An `Executor`'s, which needs no atomic operation.
    Private {
        tasks: VecDeque<Runnable<S>>,
        shuffled: bool,
    },
    /// A `Pool`'s.
    Stealable(Worker<Runnable<S>>),
}

impl<S> Queue<S> {
    pub(super) fn private(shuffled: bool) -> Self {
        let tasks = VecDeque::new();
        Self::Private { tasks, shuffled }
    }

    pub(super) fn stealable() -> Self {
        Self::Stealable(Worker::new_fifo())
    }

    pub(super) fn stealer(&self) -> Option<Stealer<Runnable<S>>> {
        match self {
            Self::Private { .. } => None,
            Self::Stealable(tasks) => Some(tasks.stealer()),
        }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Private { tasks, .. } => tasks.len(),
            Self::Stealable(tasks) => tasks.len(),
        }
    }

    #[inline]
    pub(super) fn push(&mut self, task: Runnable<S>) {
        match self {
            Self::Private { tasks, .. } => tasks.push_back(task),
            Self::Stealable(tasks) => tasks.push(task),
        }
    }

    #[inline]
    pub(super) fn pop(&mut self) -> Option<Runnable<S>> {
        match self {
            Self::Private {
                tasks,
                shuffled: false,
            } => {
                (tasks.get(PREFETCH_DISTANCE).into_iter()).for_each(Runnable::prefetch);
                tasks.pop_front()
            }
            Self::Private {
                tasks,
                shuffled: true,
            } => pop_any(tasks),
            Self::Stealable(tasks) => tasks.pop(),
        }
    }

    /// Moves one of `workers` equal shares of `source` to the back.
    pub(super) fn extend_from(&mut self, source: &mut VecDeque<Runnable<S>>, workers: usize) {
        match self {
            Self::Private { tasks, .. } if tasks.is_empty() => mem::swap(tasks, source),
            Self::Private { tasks, .. } => tasks.append(source),
            Self::Stealable(tasks) => {
                let share = (source.len() / workers).min(LARGEST_SHARE);
                source.drain(..share).for_each(|task| tasks.push(task));
            }
        }
    }

    /// Takes a batch from `victim`, and returns its first task.
    pub(super) fn steal_from(&self, victim: &Stealer<Runnable<S>>) -> Option<Runnable<S>> {
        let Self::Stealable(own) = self else {
            return None;
        };
        retry(|| victim.steal_batch_with_limit_and_pop(own, LARGEST_THEFT))
    }

    /// crossbeam's deque does that by itself.
    pub(super) fn shrink_if_sparse(&mut self) {
        if let Self::Private { tasks, .. } = self {
            tasks.shrink_if_sparse();
        }
    }
}

/// Repeats a theft that lost a race, until it succeeds or the queue is empty.
pub(super) fn retry<S>(steal: impl FnMut() -> Steal<Runnable<S>>) -> Option<Runnable<S>> {
    iter::repeat_with(steal)
        .find(|attempt| !attempt.is_retry())?
        .success()
}

/// Draws a number only when there is a choice. How often a shorter queue is looked at depends on
/// when the watchdog ticks, and that must not change what a seed does.
#[cold]
fn pop_any<S>(tasks: &mut VecDeque<Runnable<S>>) -> Option<Runnable<S>> {
    if tasks.len() <= 1 {
        return tasks.pop_front();
    }
    let ready = u32::try_from(tasks.len()).unwrap_or(u32::MAX);
    tasks.swap_remove_front(random::below(ready) as usize)
}
