//! The builder's unstable settings.

use std::sync::Arc;
use std::time::Duration;

use super::{HistogramConfiguration, HistogramScale, RngSeed, TaskMeta, UnhandledPanic};
use crate::runtime::{Builder, RuntimeFlavor};

/// The default histogram.
const RESOLUTION: Duration = Duration::from_micros(100);
const BUCKETS: usize = 10;

pub(super) type Hook = Option<Arc<dyn Fn(&TaskMeta<'_>) + Send + Sync>>;

#[derive(Clone)]
pub(in crate::runtime) struct Options {
    pub(super) on_spawn: Hook,
    pub(super) before_poll: Hook,
    pub(super) after_poll: Hook,
    pub(super) on_terminate: Hook,
    pub(in crate::runtime) stops_on_panic: bool,
    pub(super) seed: Option<u64>,
    pub(super) tracks_latency: bool,
    pub(super) has_latency_histogram: bool,
    pub(super) latency_buckets: HistogramConfiguration,
    has_histogram: bool,
    /// The latest of the two ways to describe the buckets counts.
    buckets: Option<HistogramConfiguration>,
    scale: HistogramScale,
    resolution: Duration,
    bucket_count: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            on_spawn: None,
            before_poll: None,
            after_poll: None,
            on_terminate: None,
            stops_on_panic: false,
            seed: None,
            tracks_latency: false,
            has_latency_histogram: false,
            latency_buckets: HistogramConfiguration::linear(RESOLUTION, BUCKETS),
            has_histogram: false,
            buckets: None,
            scale: HistogramScale::Linear,
            resolution: RESOLUTION,
            bucket_count: BUCKETS,
        }
    }
}

impl Options {
    pub(super) fn histogram(&self) -> Option<HistogramConfiguration> {
        let of_scale =
            || HistogramConfiguration::of_scale(self.scale, self.resolution, self.bucket_count);
        self.has_histogram
            .then(|| self.buckets.clone().unwrap_or_else(of_scale))
    }
}

impl Builder {
    /// Calls `f` when a task has been made, before it is queued. Blocking jobs don't count.
    pub fn on_task_spawn<F: Fn(&TaskMeta<'_>) + Send + Sync + 'static>(
        &mut self,
        f: F,
    ) -> &mut Self {
        self.unstable.on_spawn = Some(Arc::new(f));
        self
    }

    /// Calls `f` before each poll of a task, on the thread that makes it.
    pub fn on_before_task_poll<F: Fn(&TaskMeta<'_>) + Send + Sync + 'static>(
        &mut self,
        f: F,
    ) -> &mut Self {
        self.unstable.before_poll = Some(Arc::new(f));
        self
    }

    /// Calls `f` after each poll of a task, on the thread that made it.
    pub fn on_after_task_poll<F: Fn(&TaskMeta<'_>) + Send + Sync + 'static>(
        &mut self,
        f: F,
    ) -> &mut Self {
        self.unstable.after_poll = Some(Arc::new(f));
        self
    }

    /// Calls `f` when a task has ended, however it did.
    pub fn on_task_terminate<F: Fn(&TaskMeta<'_>) + Send + Sync + 'static>(
        &mut self,
        f: F,
    ) -> &mut Self {
        self.unstable.on_terminate = Some(Arc::new(f));
        self
    }

    /// Says what a task's panic does to the runtime. Panics if a multi-thread one is to shut down.
    #[track_caller]
    pub fn unhandled_panic(&mut self, behavior: UnhandledPanic) -> &mut Self {
        self.unstable.stops_on_panic = behavior.stops();
        assert!(
            !self.unstable.stops_on_panic || self.flavor == RuntimeFlavor::CurrentThread,
            "UnhandledPanic::ShutdownRuntime is only supported in current thread runtime"
        );
        self
    }

    /// Changes nothing: there is no such slot, and every queued task can be stolen.
    pub fn disable_lifo_slot(&mut self) -> &mut Self {
        self
    }

    /// Allows timers, as [`enable_time`](Self::enable_time) does. There is one kind of timer, and each
    /// worker has a wheel of its own.
    #[cfg(all(feature = "time", feature = "rt-multi-thread"))]
    pub fn enable_alt_timer(&mut self) -> &mut Self {
        self.enable_time()
    }

    /// Changes nothing: a worker's long poll never keeps the others from I/O and timers.
    #[cfg(feature = "rt-multi-thread")]
    pub fn enable_eager_driver_handoff(&mut self) -> &mut Self {
        self
    }

    /// Changes nothing: the blocking pool has one queue.
    pub fn enable_sharded_blocking_queue(&mut self) -> &mut Self {
        self
    }

    /// Allows I/O. There is no io_uring, so files still use the blocking pool.
    #[cfg(all(feature = "io-uring", feature = "fs", target_os = "linux"))]
    pub fn enable_io_uring(&mut self) -> &mut Self {
        self.enable_io()
    }

    /// Makes `seed` decide the random choices of the runtime's tasks. On one thread they then repeat.
    pub fn rng_seed(&mut self, seed: RngSeed) -> &mut Self {
        self.unstable.seed = Some(seed.0);
        self
    }

    /// Times every poll, for [`poll_time_histogram_bucket_count`](crate::runtime::RuntimeMetrics::poll_time_histogram_bucket_count).
    pub fn enable_metrics_poll_time_histogram(&mut self) -> &mut Self {
        self.unstable.has_histogram = true;
        self
    }

    /// Sets that histogram's buckets. The default is ten, each 100 µs wide.
    pub fn metrics_poll_time_histogram_configuration(
        &mut self,
        configuration: HistogramConfiguration,
    ) -> &mut Self {
        self.unstable.buckets = Some(configuration);
        self
    }

    /// The older name of [`enable_metrics_poll_time_histogram`](Self::enable_metrics_poll_time_histogram).
    #[deprecated = "use `enable_metrics_poll_time_histogram`"]
    pub fn enable_metrics_poll_count_histogram(&mut self) -> &mut Self {
        self.enable_metrics_poll_time_histogram()
    }

    /// Says how the widths of the histogram's buckets grow.
    #[deprecated = "use `metrics_poll_time_histogram_configuration`"]
    pub fn metrics_poll_count_histogram_scale(
        &mut self,
        histogram_scale: HistogramScale,
    ) -> &mut Self {
        self.unstable.scale = histogram_scale;
        self.unstable.buckets = None;
        self
    }

    /// Sets the width of the histogram's first bucket. Panics for zero, or for over a second.
    #[deprecated = "use `metrics_poll_time_histogram_configuration`"]
    #[track_caller]
    pub fn metrics_poll_count_histogram_resolution(&mut self, resolution: Duration) -> &mut Self {
        let is_sound = !resolution.is_zero() && resolution <= Duration::from_secs(1);
        assert!(
            is_sound,
            "the resolution must be above zero, and at most a second"
        );
        self.unstable.resolution = resolution;
        self.unstable.buckets = None;
        self
    }

    /// Sets the count of the histogram's buckets.
    #[deprecated = "use `metrics_poll_time_histogram_configuration`"]
    pub fn metrics_poll_count_histogram_buckets(&mut self, buckets: usize) -> &mut Self {
        self.unstable.bucket_count = buckets;
        self.unstable.buckets = None;
        self
    }
}
