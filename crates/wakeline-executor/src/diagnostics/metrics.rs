//! Counts of what an executor does.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::scheduler::Shared;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Count {
    Spawned,
    /// Calls of `block_on`, whose tasks don't count as spawned.
    Entered,
    Finished,
    Woken,
    Stolen,
    /// Times that a worker has looked into the park, or would have.
    Chores,
    GuestPolls,
    /// Not a sum, but the length of a private queue.
    Queued,
}

/// Each worker has a set that only it writes, which needs no atomic update.
#[derive(Default)]
pub(crate) struct Counters([AtomicU64; Count::Queued as usize + 1]);

impl Counters {
    #[inline]
    pub(crate) fn get(&self, count: Count) -> u64 {
        self.0[count as usize].load(Acquire)
    }

    #[inline]
    pub(crate) fn set(&self, count: Count, value: u64) {
        self.0[count as usize].store(value, Release);
    }

    #[inline]
    pub(crate) fn add(&self, count: Count, amount: u64) {
        self.set(count, self.0[count as usize].load(Relaxed) + amount);
    }

    /// For the one set that any thread writes.
    pub(crate) fn add_shared(&self, count: Count) {
        self.0[count as usize].fetch_add(1, Release);
    }
}

impl Shared {
    pub(crate) fn total(&self, count: Count) -> u64 {
        self.outside.get(count)
            + self
                .workers
                .iter()
                .map(|worker| worker.counters.get(count))
                .sum::<u64>()
    }

    pub(crate) fn polls(&self) -> u64 {
        self.outside.get(Count::GuestPolls)
            + self
                .workers
                .iter()
                .map(|worker| worker.polling.polls())
                .sum::<u64>()
    }
}

/// An executor's counts. While it runs, they are not all from quite the same moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Metrics {
    /// The workers: 1 for an [`Executor`](crate::Executor).
    pub workers: usize,
    /// The tasks that have been spawned and have not ended.
    pub live_tasks: usize,
    /// The tasks spawned so far.
    pub spawned: u64,
    /// The polls so far, those of `block_on`'s futures included.
    pub polls: u64,
    /// The wakes that queued a task. Several before one poll count once.
    pub wakes: u64,
    /// The tasks that one worker took from another.
    pub steals: u64,
    /// The ready tasks in the channel, which no worker has taken yet.
    pub channel_depth: usize,
    /// The ready tasks in the workers' queues. An `Executor` reports its own every 64 polls.
    pub local_depth: usize,
}

impl Metrics {
    pub(crate) fn take(shared: &Shared) -> Self {
        // In this order, so that each task that is counted as finished is counted as spawned.
        let finished = shared.total(Count::Finished);
        let spawned = shared.total(Count::Spawned);
        Self {
            workers: shared.workers.len(),
            live_tasks: spawned.saturating_sub(finished) as usize,
            spawned,
            polls: shared.polls(),
            wakes: shared.total(Count::Woken),
            steals: shared.total(Count::Stolen),
            channel_depth: shared.channel.len(),
            local_depth: shared.workers.iter().map(|worker| worker.queued()).sum(),
        }
    }
}
