//! Carries spawns and wakes from other threads to the workers.

use std::collections::VecDeque;
use std::mem;
use std::sync::atomic::Ordering::Relaxed;

use super::Job;
use super::queue::{Queue, release_spare};
use crate::primitives::{AtomicUsize, Mutex, lock};

/// A worker of a pool takes no more at once, so that it holds the lock briefly.
const LARGEST_SHARE: usize = 1024;

#[derive(Default)]
pub(crate) struct Channel {
    state: Mutex<State>,
    /// Lets a worker see an empty channel without the lock.
    len: AtomicUsize,
}

#[derive(Default)]
struct State {
    jobs: VecDeque<Job>,
    closed: bool,
}

impl Channel {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    /// Hands the job back if the channel is closed.
    pub(super) fn send(&self, job: Job) -> Result<(), Job> {
        let mut state = lock(&self.state);
        if state.closed {
            return Err(job);
        }
        state.jobs.push_back(job);
        self.len.store(state.jobs.len(), Relaxed);
        Ok(())
    }

    /// Moves one of `workers` equal shares to the back of `queue`.
    pub(super) fn receive(&self, queue: &mut Queue, workers: usize) {
        if self.len() == 0 {
            return;
        }
        let mut state = lock(&self.state);
        match queue {
            Queue::Private { jobs, .. } if jobs.is_empty() => mem::swap(jobs, &mut state.jobs),
            Queue::Private { jobs, .. } => jobs.append(&mut state.jobs),
            Queue::Stealable(jobs) => {
                let share = state.jobs.len().div_ceil(workers).min(LARGEST_SHARE);
                state.jobs.drain(..share).for_each(|job| jobs.push(job));
            }
        }
        release_spare(&mut state.jobs);
        self.len.store(state.jobs.len(), Relaxed);
    }

    /// Refuses all further jobs, and returns those that were waiting.
    pub(super) fn close(&self) -> VecDeque<Job> {
        let mut state = lock(&self.state);
        state.closed = true;
        self.len.store(0, Relaxed);
        mem::take(&mut state.jobs)
    }
}
