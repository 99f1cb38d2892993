//! The counts of a runtime's layers, in one place.

use std::time::Duration;

use wakeline_executor::{Metrics, WorkerMetrics};
#[cfg(any(feature = "console", feature = "prometheus"))]
use wakeline_inspect::metrics::{Sample, Source};

use crate::Handle;

/// A view of a runtime's counts. Each call reads the count anew.
#[derive(Clone, Debug)]
pub struct RuntimeMetrics(pub(crate) Handle);

impl RuntimeMetrics {
    fn totals(&self) -> Metrics {
        self.0.0.executor.metrics()
    }

    /// The runtime that is counted.
    pub fn handle(&self) -> &Handle {
        &self.0
    }

    /// The workers: 1 on a current-thread runtime.
    pub fn num_workers(&self) -> usize {
        self.0.0.executor.num_workers()
    }

    /// The counts of the worker with this index, if it is below
    /// [`num_workers`](Self::num_workers).
    pub fn worker(&self, index: usize) -> Option<WorkerMetrics> {
        self.0.0.executor.worker_metrics(index)
    }

    /// The counts of each worker, by index.
    pub fn workers(&self) -> impl Iterator<Item = WorkerMetrics> {
        (0..).map_while(|index| self.worker(index))
    }

    /// How long the workers have run without being parked, all together. The clock is read when a
    /// worker parks and wakes, and not at each poll.
    pub fn busy_time(&self) -> Duration {
        self.workers().map(|worker| worker.busy_time).sum()
    }

    /// The tasks that have been spawned and have not ended.
    pub fn num_alive_tasks(&self) -> usize {
        self.totals().live_tasks
    }

    /// The tasks spawned so far.
    pub fn spawned_tasks_count(&self) -> u64 {
        self.totals().spawned
    }

    /// The polls so far, those of `block_on`'s futures included.
    pub fn poll_count(&self) -> u64 {
        self.totals().polls
    }

    /// The wakes that queued a task. Several before one poll count once.
    pub fn wake_count(&self) -> u64 {
        self.totals().wakes
    }

    /// The tasks that one worker took from another.
    pub fn steal_count(&self) -> u64 {
        self.totals().steals
    }

    /// The threads of the blocking pool that stand in for workers, or finish long polls.
    pub fn num_spare_threads(&self) -> usize {
        self.totals().spare_threads
    }

    /// How often a worker has left a long poll, or its place, to a spare thread.
    pub fn hand_over_count(&self) -> u64 {
        self.totals().hand_overs
    }

    /// For how long tasks have been ready and have waited for a worker, added up. It is an
    /// estimate. Divided by [`poll_count`](Self::poll_count), it is the mean wait.
    pub fn wait_time(&self) -> Duration {
        self.totals().wait_time
    }

    /// The ready tasks that no worker has taken yet.
    pub fn global_queue_depth(&self) -> usize {
        self.totals().channel_depth
    }

    /// The ready tasks in the workers' queues. A current-thread runtime reports every 64 polls.
    pub fn local_queue_depth(&self) -> usize {
        self.totals().local_depth
    }

    /// The timers that have been polled and are neither done nor dropped.
    pub fn num_timers(&self) -> usize {
        self.0.0.reactor.timers()
    }

    /// The sockets and other descriptors that the reactor watches.
    pub fn num_io_sources(&self) -> usize {
        self.0.0.reactor.sources()
    }

    /// The descriptors that the reactor has begun to watch so far.
    pub fn io_registration_count(&self) -> u64 {
        self.0.0.reactor.registrations()
    }

    /// The events that the kernel has reported for those.
    pub fn io_event_count(&self) -> u64 {
        self.0.0.reactor.events()
    }

    /// The threads of the blocking pool, idle or not.
    pub fn num_blocking_threads(&self) -> usize {
        self.0.0.reactor.blocking_pool().threads()
    }

    /// The threads of the blocking pool that wait for a job.
    pub fn num_idle_blocking_threads(&self) -> usize {
        self.0.0.reactor.blocking_pool().idle_threads()
    }

    /// The blocking jobs that wait for a thread.
    pub fn blocking_queue_depth(&self) -> usize {
        self.0.0.reactor.blocking_pool().queued()
    }
}

#[cfg(any(feature = "console", feature = "prometheus"))]
impl Source for RuntimeMetrics {
    fn executor(&self) -> &wakeline_executor::Handle {
        self.0.as_ref()
    }

    fn sample(&self) -> Sample {
        Sample {
            id: self.0.id().0,
            name: self.0.name().map(Into::into),
            timers: self.num_timers() as u64,
            io_sources: self.num_io_sources() as u64,
            blocking_threads: self.num_blocking_threads() as u64,
            idle_blocking_threads: self.num_idle_blocking_threads() as u64,
            blocking_queue_depth: self.blocking_queue_depth() as u64,
            ..Sample::of(self.0.as_ref())
        }
    }
}
