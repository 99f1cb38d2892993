//! Metrics for Prometheus.

use std::fmt;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::DescriptorEncoder;
use wakeline_inspect::metrics::{self, PollTimer, Source};

use crate::{Handle, RuntimeMetrics};

/// Gives a [`prometheus_client`] registry the metrics of some runtimes, as of each scrape.
///
/// Their names start with `wakeline_`. A registry takes one collector, and the label `runtime`
/// tells its runtimes apart.
///
/// ```
/// use prometheus_client::{encoding::text, registry::Registry};
/// use wakeline_runtime::{MetricsCollector, Runtime};
///
/// let runtime = Runtime::new()?;
/// let mut registry = Registry::default();
/// registry.register_collector(Box::new(MetricsCollector::new([runtime.handle()])));
/// let mut page = String::new();
/// text::encode(&mut page, &registry).unwrap();
/// assert!(page.contains("wakeline_worker_busy_seconds_total"));
/// # std::io::Result::Ok(())
/// ```
#[derive(Debug)]
pub struct MetricsCollector(Vec<(RuntimeMetrics, Option<PollTimer>)>);

impl MetricsCollector {
    /// Reads the counts that a runtime keeps anyway, so it costs nothing between scrapes.
    pub fn new<'a>(runtimes: impl IntoIterator<Item = &'a Handle>) -> Self {
        let untimed = |runtime: &Handle| (runtime.metrics(), None);
        Self(runtimes.into_iter().map(untimed).collect())
    }

    /// Adds histograms of poll times and of wake-to-poll delays. That reads the clock three times
    /// per poll, until the collector is dropped.
    #[must_use]
    pub fn with_poll_times(mut self) -> Self {
        for (runtime, timer) in &mut self.0 {
            *timer = Some(PollTimer::start(runtime.executor()));
        }
        self
    }
}

impl Collector for MetricsCollector {
    fn encode(&self, encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let samples = self.0.iter().map(|(runtime, timer)| {
            let mut sample = runtime.sample();
            timer.iter().for_each(|timer| timer.add_to(&mut sample));
            sample
        });
        metrics::encode(&Vec::from_iter(samples), encoder)
    }
}
