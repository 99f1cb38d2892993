//! The counts of a runtime's layers, in one place.

use wakeline_executor::{Metrics, WorkerMetrics};

use crate::Handle;

/// A view of a runtime's counts. Each call reads the count anew.
#[derive(Clone, Debug)]
pub struct RuntimeMetrics(pub(crate) Handle);

impl RuntimeMetrics {
    fn executor(&self) -> Metrics {
        self.0.0.executor.metrics()
    }

    /// The workers: 1 on a current-thread runtime.
    pub fn num_workers(&self) -> usize {
        self.executor().workers
    }

    /// The counts of the worker with this index, if it is below
    /// [`num_workers`](Self::num_workers).
    pub fn worker(&self, index: usize) -> Option<WorkerMetrics> {
        self.0.0.executor.worker_metrics(index)
    }

    /// The tasks that have been spawned and have not ended.
    pub fn num_alive_tasks(&self) -> usize {
        self.executor().live_tasks
    }

    /// The tasks spawned so far.
    pub fn spawned_tasks_count(&self) -> u64 {
        self.executor().spawned
    }

    /// The polls so far, those of `block_on`'s futures included.
    pub fn poll_count(&self) -> u64 {
        self.executor().polls
    }

    /// The wakes that queued a task. Several before one poll count once.
    pub fn wake_count(&self) -> u64 {
        self.executor().wakes
    }

    /// The tasks that one worker took from another.
    pub fn steal_count(&self) -> u64 {
        self.executor().steals
    }

    /// The ready tasks that came from other threads, and that no worker has taken yet.
    pub fn global_queue_depth(&self) -> usize {
        self.executor().channel_depth
    }

    /// The ready tasks in the workers' queues. A current-thread runtime reports every 64 polls.
    pub fn local_queue_depth(&self) -> usize {
        self.executor().local_depth
    }

    /// The timers that have been polled and are neither done nor dropped.
    pub fn num_timers(&self) -> usize {
        self.0.0.reactor.timers()
    }

    /// The sockets and other descriptors that the reactor watches.
    pub fn num_io_sources(&self) -> usize {
        self.0.0.reactor.sources()
    }

    /// The threads of `spawn_blocking`, idle or not. Files and DNS have others.
    pub fn num_blocking_threads(&self) -> usize {
        self.0.0.blocking.threads()
    }

    /// The threads of `spawn_blocking` that wait for a job.
    pub fn num_idle_blocking_threads(&self) -> usize {
        self.0.0.blocking.idle_threads()
    }

    /// The blocking jobs that wait for a thread.
    pub fn blocking_queue_depth(&self) -> usize {
        self.0.0.blocking.queued()
    }
}
