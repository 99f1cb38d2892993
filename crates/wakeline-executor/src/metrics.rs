//! Counts of what an executor does.

use std::time::Duration;

/// An executor's counts. While it runs, they are not all from quite the same moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Metrics {
    /// The workers: 1 for an [`Executor`](crate::Executor).
    pub workers: usize,
    /// The threads that a pool has borrowed, for workers that block or compute for long.
    pub spare_threads: usize,
    /// How often a worker has left a long poll, or its place, to a spare thread.
    pub hand_overs: u64,
    /// For how long tasks have been ready and have waited for a worker, added up. Divided by
    /// [`polls`](Self::polls), it is the mean wait.
    ///
    /// It is estimated from samples of the workers' queues, and stays 0 in a seeded executor.
    pub wait_time: Duration,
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
    /// The ready tasks that no worker has taken yet.
    pub channel_depth: usize,
    /// The ready tasks in the workers' queues. An `Executor` reports its own every 64 polls.
    pub local_depth: usize,
}

/// One worker's counts. Each spare's polls and busy time count as one regular worker's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WorkerMetrics {
    /// Its polls so far.
    pub polls: u64,
    /// The tasks that it took from other workers.
    pub steals: u64,
    /// How often it took any.
    pub thefts: u64,
    /// How often it has run out of tasks, and parked.
    pub parks: u64,
    /// Whether it is parked now.
    pub is_parked: bool,
    /// How long a thread has run it without being parked.
    pub busy_time: Duration,
    /// The ready tasks in its queue and its spares'. An `Executor` reports that every 64 polls.
    pub queue_depth: usize,
}
