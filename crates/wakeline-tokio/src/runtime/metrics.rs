//! tokio's stable metrics.

use std::time::Duration;

use wakeline_runtime::WorkerMetrics;

/// A view of a runtime's counts. A method that takes a worker's index panics if there is none such.
#[derive(Clone, Debug)]
pub struct RuntimeMetrics(pub(super) wakeline_runtime::RuntimeMetrics);

impl RuntimeMetrics {
    /// The workers: 1 on a current-thread runtime.
    pub fn num_workers(&self) -> usize {
        self.0.num_workers()
    }

    /// The tasks that have been spawned and have not ended.
    pub fn num_alive_tasks(&self) -> usize {
        self.0.num_alive_tasks()
    }

    /// The ready tasks that came from other threads, and that no worker has taken yet.
    pub fn global_queue_depth(&self) -> usize {
        self.0.global_queue_depth()
    }

    /// How long the worker has run without being parked.
    #[track_caller]
    pub fn worker_total_busy_duration(&self, worker: usize) -> Duration {
        self.worker(worker).busy_time
    }

    /// How often the worker has parked.
    #[track_caller]
    pub fn worker_park_count(&self, worker: usize) -> u64 {
        self.worker(worker).parks
    }

    /// The worker's parks and unparks together, so it is odd while the worker is parked.
    #[track_caller]
    pub fn worker_park_unpark_count(&self, worker: usize) -> u64 {
        let worker = self.worker(worker);
        2 * worker.parks - u64::from(worker.is_parked)
    }

    #[track_caller]
    pub(super) fn worker(&self, index: usize) -> WorkerMetrics {
        self.require_worker(index);
        self.0.worker(index).expect("the index was checked")
    }

    #[track_caller]
    pub(super) fn require_worker(&self, index: usize) {
        let count = self.num_workers();
        assert!(index < count, "no worker {index}: there are {count}");
    }
}
