//! Carries spawns and wakes from other threads to the workers.

use std::collections::VecDeque;
use std::mem;
use std::sync::atomic::Ordering::Relaxed;

use super::Job;
use super::queue::{Queue, release_spare};
use crate::primitives::{AtomicUsize, Mutex, lock};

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

    /// Takes one of `workers` equal shares. Returns its first job, and moves the rest to `queue`.
    pub(super) fn receive(&self, queue: &mut Queue, workers: usize) -> Option<Job> {
        self.take(|jobs| {
            let first = jobs.pop_front();
            queue.extend_from(jobs, workers);
            first
        })?
    }

    /// Moves the jobs to the back of an `Executor`'s queue.
    pub(super) fn append_to(&self, queue: &mut Queue) {
        self.take(|jobs| queue.extend_from(jobs, 1));
    }

    fn take<R>(&self, take: impl FnOnce(&mut VecDeque<Job>) -> R) -> Option<R> {
        if self.len() == 0 {
            return None;
        }
        let mut state = lock(&self.state);
        let taken = take(&mut state.jobs);
        release_spare(&mut state.jobs);
        self.len.store(state.jobs.len(), Relaxed);
        Some(taken)
    }

    /// Refuses all further jobs, and returns those that were waiting.
    pub(super) fn close(&self) -> VecDeque<Job> {
        let mut state = lock(&self.state);
        state.closed = true;
        self.len.store(0, Relaxed);
        mem::take(&mut state.jobs)
    }
}
