//! The `metrics` command.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, prometheus_text, text};
use prometheus_client::registry::Registry;
use wakeline_inspect::console::wire::Request;
use wakeline_inspect::metrics::{self, Sample};

use crate::client::Client;
use crate::text::escape;

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Format {
    /// OpenMetrics 1.0
    Openmetrics,
    /// Prometheus's older text format, for promtool and node_exporter's textfile collector
    Prometheus,
}

#[derive(Debug)]
struct Samples(Vec<Sample>);

impl Collector for Samples {
    fn encode(&self, encoder: DescriptorEncoder<'_>) -> fmt::Result {
        metrics::encode(&self.0, encoder)
    }
}

pub(crate) fn as_text(socket: &Path, timed: Option<Duration>, format: Format) -> Result<String> {
    let report = Client::connect(socket)?.report(Request::Metrics(timed.unwrap_or_default()))?;
    let samples = report.runtimes.into_iter().map(|runtime| Sample {
        // The formats let escape codes through.
        name: (runtime.sample.name.as_deref()).map(|name| escape(name).into()),
        ..runtime.sample
    });
    let (mut registry, mut out) = (Registry::default(), String::new());
    registry.register_collector(Box::new(Samples(samples.collect())));
    match format {
        Format::Openmetrics => text::encode(&mut out, &registry)?,
        Format::Prometheus => prometheus_text::encode(&mut out, &registry)?,
    }
    Ok(out)
}
