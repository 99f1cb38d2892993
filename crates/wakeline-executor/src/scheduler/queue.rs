//! A worker's ready tasks, first in, first out.
//!
//! There is no slot that runs a just-woken task next. Services under load are 10 to 20% slower with
//! one, and a slot that can't be stolen would strand its task behind a long poll.

use std::collections::VecDeque;
use std::mem;

use wakeline_core::{Runnable, random};
use wakeline_util::Shrink;
use wakeline_util::deque::{Owner, Stealer};

/// A worker of a pool takes no more from the channel at once, so that it holds the lock briefly.
const LARGEST_SHARE: usize = 1024;

/// The tasks of a queue this long are out of the cache, and fetching one ahead overlaps the misses.
/// With the wheel's prefetch, that saves 5 to 10% of the cost of a timer, when 100,000 fire.
const LONG: usize = 256;
const PREFETCH_DISTANCE: usize = 8;

// A plain tag is quicker to test than one hidden in a field.
#[repr(u8)]
pub(super) enum Queue<S> {
    /// An `Executor`'s, which needs no atomic operation.
    Private(VecDeque<Runnable<S>>),
    /// A seeded `Executor`'s, which gives its tasks in a random order.
    Shuffled(VecDeque<Runnable<S>>),
    /// A `Pool`'s.
    Stealable(Owner<Runnable<S>>),
}

impl<S> Queue<S> {
    pub(super) fn stealer(&self) -> Option<Stealer<Runnable<S>>> {
        match self {
            Self::Stealable(tasks) => Some(tasks.stealer()),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Private(tasks) | Self::Shuffled(tasks) => tasks.len(),
            Self::Stealable(tasks) => tasks.len(),
        }
    }

    #[inline]
    pub(super) fn push(&mut self, task: Runnable<S>) {
        match self {
            Self::Private(tasks) | Self::Shuffled(tasks) => tasks.push_back(task),
            Self::Stealable(tasks) => tasks.push(task),
        }
    }

    #[inline]
    pub(super) fn pop(&mut self) -> Option<Runnable<S>> {
        match self {
            Self::Private(tasks) => {
                if tasks.len() > LONG {
                    tasks[PREFETCH_DISTANCE].prefetch();
                }
                tasks.pop_front()
            }
            Self::Shuffled(tasks) => pop_any(tasks),
            Self::Stealable(tasks) => tasks.pop(),
        }
    }

    /// A push and then a pop, but a task that is alone skips any queue that is not shuffled.
    #[inline(always)]
    pub(super) fn rotate(&mut self, task: Runnable<S>) -> Option<Runnable<S>> {
        match self {
            Self::Private(tasks) => {
                let Some(next) = tasks.pop_front() else {
                    return Some(task);
                };
                tasks.push_back(task);
                Some(next)
            }
            Self::Stealable(tasks) if tasks.len() == 0 => Some(task),
            _ => self.rotate_other(task),
        }
    }

    #[inline(never)]
    fn rotate_other(&mut self, task: Runnable<S>) -> Option<Runnable<S>> {
        self.push(task);
        self.pop()
    }

    /// Moves one of `workers` equal shares of `source` to the back.
    pub(super) fn extend_from(&mut self, source: &mut VecDeque<Runnable<S>>, workers: usize) {
        match self {
            Self::Private(tasks) if tasks.is_empty() => mem::swap(tasks, source),
            Self::Private(tasks) | Self::Shuffled(tasks) => tasks.append(source),
            Self::Stealable(tasks) => {
                let share = (source.len() / workers).min(LARGEST_SHARE);
                source.drain(..share).for_each(|task| tasks.push(task));
            }
        }
    }

    pub(super) fn shrink_if_sparse(&mut self) {
        match self {
            Self::Private(tasks) | Self::Shuffled(tasks) => tasks.shrink_if_sparse(),
            Self::Stealable(tasks) => tasks.shrink_if_sparse(),
        }
    }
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
