//! A worker's ready tasks, first in, first out.
//!
//! There is no slot for "the task just woken", which would strand that task behind a long poll.

use std::collections::VecDeque;
use std::{iter, mem};

use wakeline_core::random;

use super::Job;
use crate::primitives::deque::{Steal, Stealer, Worker};

/// An empty queue keeps room for this many tasks.
const SPARE_CAPACITY: usize = 4096;
/// A thief takes half of a queue, up to this.
const LARGEST_THEFT: usize = 256;

/// A worker of a pool takes no more from the channel at once, so that it holds the lock briefly.
const LARGEST_SHARE: usize = 1024;

/// The tasks in a long queue are out of the cache. Fetching this many ahead overlaps the misses.
const PREFETCH_DISTANCE: usize = 4;

// A plain tag is quicker to test than one hidden in a field.
#[repr(u8)]
pub(super) enum Queue {
    /// An `Executor`'s, which needs no atomic operation.
    Private { jobs: VecDeque<Job>, shuffled: bool },
    /// A `Pool`'s.
    Stealable(Worker<Job>),
}

impl Queue {
    pub(super) fn stealer(&self) -> Option<Stealer<Job>> {
        match self {
            Self::Private { .. } => None,
            Self::Stealable(jobs) => Some(jobs.stealer()),
        }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Private { jobs, .. } => jobs.len(),
            Self::Stealable(jobs) => jobs.len(),
        }
    }

    #[inline]
    pub(super) fn push(&mut self, job: Job) {
        match self {
            Self::Private { jobs, .. } => jobs.push_back(job),
            Self::Stealable(jobs) => jobs.push(job),
        }
    }

    #[inline]
    pub(super) fn pop(&mut self) -> Option<Job> {
        match self {
            Self::Private {
                jobs,
                shuffled: false,
            } => {
                if let Some(later) = jobs.get(PREFETCH_DISTANCE) {
                    later.prefetch();
                }
                jobs.pop_front()
            }
            Self::Private {
                jobs,
                shuffled: true,
            } => pop_any(jobs),
            Self::Stealable(jobs) => jobs.pop(),
        }
    }

    /// Moves one of `workers` equal shares of `source` to the back.
    pub(super) fn extend_from(&mut self, source: &mut VecDeque<Job>, workers: usize) {
        match self {
            Self::Private { jobs, .. } if jobs.is_empty() => mem::swap(jobs, source),
            Self::Private { jobs, .. } => jobs.append(source),
            Self::Stealable(jobs) => {
                let share = (source.len() / workers).min(LARGEST_SHARE);
                source.drain(..share).for_each(|job| jobs.push(job));
            }
        }
    }

    /// Takes a batch from `victim`, and returns its first job.
    pub(super) fn steal_from(&self, victim: &Stealer<Job>) -> Option<Job> {
        let Self::Stealable(own) = self else {
            return None;
        };
        persist(|| victim.steal_batch_with_limit_and_pop(own, LARGEST_THEFT))
    }

    /// Gives memory back after a burst. crossbeam's deque does that by itself.
    pub(super) fn release_spare(&mut self) {
        if let Self::Private { jobs, .. } = self {
            release_spare(jobs);
        }
    }
}

pub(super) fn release_spare(jobs: &mut VecDeque<Job>) {
    if jobs.is_empty() && jobs.capacity() > SPARE_CAPACITY {
        *jobs = VecDeque::new();
    }
}

/// Repeats a theft that lost a race, until it succeeds or the queue is empty.
pub(super) fn persist(steal: impl FnMut() -> Steal<Job>) -> Option<Job> {
    iter::repeat_with(steal)
        .find(|attempt| !attempt.is_retry())?
        .success()
}

/// Draws a number only when there is a choice. How often a shorter queue is looked at depends on
/// when the watchdog ticks, and that must not change what a seed does.
#[cold]
fn pop_any(jobs: &mut VecDeque<Job>) -> Option<Job> {
    if jobs.len() <= 1 {
        return jobs.pop_front();
    }
    let ready = u32::try_from(jobs.len()).unwrap_or(u32::MAX);
    jobs.swap_remove_front(random::below(ready) as usize)
}
