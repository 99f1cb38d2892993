//! How long tasks wait between a wake and their poll: the feature `schedule-latency`.

use std::ops::Range;
use std::time::Duration;

use super::{HistogramConfiguration, TaskMeta};
use crate::runtime::{Builder, RuntimeMetrics};

impl Builder {
    /// Times how long each task is queued before each poll, for [`TaskMeta::schedule_latency`].
    pub fn track_task_schedule_latency(&mut self) -> &mut Self {
        self.unstable.tracks_latency = true;
        self
    }

    /// [Takes those times](Self::track_task_schedule_latency), and counts them in a histogram.
    pub fn enable_metrics_schedule_latency_histogram(&mut self) -> &mut Self {
        self.unstable.has_latency_histogram = true;
        self.track_task_schedule_latency()
    }

    /// Sets that histogram's buckets. The default is ten, each 100 µs wide.
    pub fn metrics_schedule_latency_histogram_configuration(
        &mut self,
        configuration: HistogramConfiguration,
    ) -> &mut Self {
        self.unstable.latency_buckets = configuration;
        self
    }
}

impl TaskMeta<'_> {
    /// How long the task was queued before this poll. Only the two poll hooks have it, and only if
    /// it is [tracked](Builder::track_task_schedule_latency).
    pub fn schedule_latency(&self) -> Option<Duration> {
        self.schedule_latency
    }
}

impl RuntimeMetrics {
    /// Whether the builder has [turned the histogram on](Builder::enable_metrics_schedule_latency_histogram).
    pub fn schedule_latency_histogram_enabled(&self) -> bool {
        self.schedule_latency_histogram_num_buckets() > 0
    }

    /// The histogram's buckets, or 0 if it is off.
    pub fn schedule_latency_histogram_num_buckets(&self) -> usize {
        self.recorded(|it| it.latency_buckets.as_ref().map_or(0, |it| it.len()))
    }

    /// The latencies that fall into a bucket. It is empty if the histogram is off, and panics if
    /// that has no such bucket.
    #[track_caller]
    pub fn schedule_latency_histogram_bucket_range(&self, bucket: usize) -> Range<Duration> {
        self.recorded(|it| Some(it.latency_buckets.as_ref()?.range(bucket)))
            .unwrap_or_default()
    }

    /// How many of the worker's polls have fallen into a bucket. It is 0 if the histogram is off.
    #[track_caller]
    pub fn schedule_latency_histogram_bucket_count(&self, worker: usize, bucket: usize) -> u64 {
        self.of_worker(worker, |worker| worker.latencies.get(bucket))
    }
}
