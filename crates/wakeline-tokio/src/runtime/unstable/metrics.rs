//! tokio's unstable metrics.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::ThreadId;
use std::time::Duration;

use super::Recorder;
use super::recorder::Worker;
use crate::runtime::RuntimeMetrics;
use crate::runtime::settings::Settings;

impl RuntimeMetrics {
    /// A runtime that the facade has built records nothing, so those counts are zero.
    pub(super) fn recorded<R: Default>(&self, read: impl FnOnce(&Recorder) -> R) -> R {
        let settings = self.0.handle().extension::<Settings>();
        settings
            .map(|settings| read(&settings.recorder))
            .unwrap_or_default()
    }

    #[track_caller]
    pub(super) fn of_worker<R: Default>(
        &self,
        worker: usize,
        read: impl FnOnce(&Worker) -> R,
    ) -> R {
        self.require_worker(worker);
        self.recorded(|recorder| read(&recorder.worker(worker, || self.num_workers())))
    }

    /// The threads of the blocking pool, idle or not. Spare workers are among them.
    pub fn num_blocking_threads(&self) -> usize {
        self.0.num_blocking_threads()
    }

    /// The threads of the blocking pool that wait for a job.
    pub fn num_idle_blocking_threads(&self) -> usize {
        self.0.num_idle_blocking_threads()
    }

    /// The blocking jobs that wait for a thread.
    pub fn blocking_queue_depth(&self) -> usize {
        self.0.blocking_queue_depth()
    }

    /// The tasks spawned so far.
    pub fn spawned_tasks_count(&self) -> u64 {
        self.0.spawned_tasks_count()
    }

    /// The spawns and wakes that came from threads other than the workers'.
    pub fn remote_schedule_count(&self) -> u64 {
        self.recorded(|recorder| recorder.remote_schedules.load(Relaxed))
    }

    /// The polls that spent their whole budget, and were made to yield.
    pub fn budget_forced_yield_count(&self) -> u64 {
        self.recorded(|recorder| recorder.forced_yields.load(Relaxed))
    }

    /// The thread that last polled or parked as this worker, if one has.
    #[track_caller]
    pub fn worker_thread_id(&self, worker: usize) -> Option<ThreadId> {
        self.of_worker(worker, |worker| worker.thread)
    }

    /// The ready tasks in the worker's queue. Seen from another thread, a current-thread runtime's
    /// count can be 64 polls old.
    #[track_caller]
    pub fn worker_local_queue_depth(&self, worker: usize) -> usize {
        self.worker(worker).queue_depth
    }

    /// How often the worker has parked with no poll since its last park.
    #[track_caller]
    pub fn worker_noop_count(&self, worker: usize) -> u64 {
        self.of_worker(worker, |worker| worker.noops)
    }

    /// The tasks that the worker has taken from others.
    #[track_caller]
    pub fn worker_steal_count(&self, worker: usize) -> u64 {
        self.worker(worker).steals
    }

    /// How often the worker has taken any.
    #[track_caller]
    pub fn worker_steal_operations(&self, worker: usize) -> u64 {
        self.worker(worker).thefts
    }

    /// The worker's finished polls of spawned tasks, with those of the spares that stood in for it.
    #[track_caller]
    pub fn worker_poll_count(&self, worker: usize) -> u64 {
        self.of_worker(worker, |worker| worker.polls)
    }

    /// The spawns and wakes on the worker's own thread.
    #[track_caller]
    pub fn worker_local_schedule_count(&self, worker: usize) -> u64 {
        self.of_worker(worker, |worker| worker.local_schedules)
    }

    /// Always 0: a worker's queue grows, and never overflows.
    #[track_caller]
    pub fn worker_overflow_count(&self, worker: usize) -> u64 {
        self.of_worker(worker, |_| 0)
    }

    /// A moving average of the worker's poll times. With no histogram, it samples one poll in 16.
    #[track_caller]
    pub fn worker_mean_poll_time(&self, worker: usize) -> Duration {
        self.of_worker(worker, |worker| worker.mean_poll_time)
    }

    /// Whether the builder has [turned the histogram on](crate::runtime::Builder::enable_metrics_poll_time_histogram).
    pub fn poll_time_histogram_enabled(&self) -> bool {
        self.poll_time_histogram_num_buckets() > 0
    }

    /// The histogram's buckets, or 0 if it is off.
    pub fn poll_time_histogram_num_buckets(&self) -> usize {
        self.recorded(|it| it.poll_buckets.as_ref().map_or(0, |it| it.len()))
    }

    /// The poll times that fall into a bucket. It is empty if the histogram is off, and panics if
    /// that has no such bucket.
    #[track_caller]
    pub fn poll_time_histogram_bucket_range(&self, bucket: usize) -> Range<Duration> {
        self.recorded(|it| Some(it.poll_buckets.as_ref()?.range(bucket)))
            .unwrap_or_default()
    }

    /// How many of the worker's polls have fallen into a bucket. It is 0 if the histogram is off.
    #[track_caller]
    pub fn poll_time_histogram_bucket_count(&self, worker: usize, bucket: usize) -> u64 {
        self.of_worker(worker, |worker| worker.poll_times.get(bucket))
    }

    /// The descriptors that the reactor has begun to watch so far.
    #[cfg(feature = "net")]
    pub fn io_driver_fd_registered_count(&self) -> u64 {
        self.0.io_registration_count()
    }

    /// Those that it has ceased to watch.
    #[cfg(feature = "net")]
    pub fn io_driver_fd_deregistered_count(&self) -> u64 {
        let registered = self.io_driver_fd_registered_count();
        registered.saturating_sub(self.0.num_io_sources() as u64)
    }

    /// The events that the kernel has reported for them.
    #[cfg(feature = "net")]
    pub fn io_driver_ready_count(&self) -> u64 {
        self.0.io_event_count()
    }
}

macro_rules! older_names {
    ($($old:ident => $new:ident($($argument:ident),*) -> $output:ty;)*) => {
        impl RuntimeMetrics {$(
            #[doc = concat!("The older name of [`", stringify!($new), "`](Self::", stringify!($new), ").")]
            #[deprecated = "it has a newer name"]
            #[track_caller]
            pub fn $old(&self, $($argument: usize),*) -> $output {
                self.$new($($argument),*)
            }
        )*}
    };
}

older_names! {
    active_tasks_count => num_alive_tasks() -> usize;
    injection_queue_depth => global_queue_depth() -> usize;
    poll_count_histogram_enabled => poll_time_histogram_enabled() -> bool;
    poll_count_histogram_num_buckets => poll_time_histogram_num_buckets() -> usize;
    poll_count_histogram_bucket_range => poll_time_histogram_bucket_range(bucket) -> Range<Duration>;
    poll_count_histogram_bucket_count => poll_time_histogram_bucket_count(worker, bucket) -> u64;
}
