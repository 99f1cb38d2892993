//! Samples as prometheus-client's metric families.

use std::fmt;

use prometheus_client::encoding::{DescriptorEncoder, MetricEncoder, NoLabelSet};
use prometheus_client::metrics::MetricType;

use super::{Histogram, Sample, WorkerSample};

/// A family's name after `wakeline_`, its help, and how to read it from a `T`.
type Family<T> = (&'static str, &'static str, Read<T>);
type Labels = Vec<(&'static str, String)>;

enum Read<T> {
    Gauge(fn(&T) -> u64),
    Counter(fn(&T) -> u64),
    Seconds(fn(&T) -> f64),
    Histogram(fn(&T) -> Option<&Histogram>),
}

#[rustfmt::skip]
const OF_RUNTIME: &[Family<Sample>] = &[
    ("tasks", "Tasks that have not ended.", Read::Gauge(|it| it.tasks)),
    ("workers", "Workers.", Read::Gauge(|it| it.workers.len() as u64)),
    ("timers", "Pending timers.", Read::Gauge(|it| it.timers)),
    ("io_sources", "Descriptors that the reactor watches.", Read::Gauge(|it| it.io_sources)),
    ("spawned_tasks", "Tasks spawned.", Read::Counter(|it| it.spawned)),
    ("polls", "Polls of tasks.", Read::Counter(|it| it.polls)),
    ("wakes", "Wakes that queued a task.", Read::Counter(|it| it.wakes)),
    ("global_queue_depth", "Ready tasks that no worker has taken.", Read::Gauge(|it| it.global_queue_depth)),
    ("task_wait_seconds", "Time that ready tasks waited for a worker.", Read::Seconds(|it| it.wait_time.as_secs_f64())),
    ("spare_threads", "Threads borrowed because of long polls.", Read::Gauge(|it| it.spare_threads)),
    ("hand_overs", "Long polls and places left to spare threads.", Read::Counter(|it| it.hand_overs)),
    ("blocking_threads", "Threads of spawn_blocking.", Read::Gauge(|it| it.blocking_threads)),
    ("idle_blocking_threads", "Threads of spawn_blocking with no job.", Read::Gauge(|it| it.idle_blocking_threads)),
    ("blocking_queue_depth", "Blocking jobs that wait for a thread.", Read::Gauge(|it| it.blocking_queue_depth)),
];

#[rustfmt::skip]
const OF_WORKER: &[Family<WorkerSample>] = &[
    ("worker_queue_depth", "Ready tasks in the worker's queue.", Read::Gauge(|it| it.queue_depth)),
    ("worker_busy_seconds", "Time that the worker was not parked.", Read::Seconds(|it| it.busy_time.as_secs_f64())),
    ("worker_polls", "The worker's polls.", Read::Counter(|it| it.polls)),
    ("worker_steals", "Tasks that the worker took from others.", Read::Counter(|it| it.steals)),
    ("worker_parks", "Times that the worker parked.", Read::Counter(|it| it.parks)),
    ("worker_parked", "Whether the worker is parked.", Read::Gauge(|it| it.is_parked.into())),
    ("worker_poll_duration_seconds", "Length of a poll.", Read::Histogram(|it| it.poll_times.as_ref())),
    ("worker_wake_delay_seconds", "Time from a spawn or wake to the poll.", Read::Histogram(|it| it.wake_delays.as_ref())),
];

/// Writes each family once, with the series of all of `samples`.
pub fn encode(samples: &[Sample], mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
    let (mut runtimes, mut workers) = (Vec::new(), Vec::new());
    for sample in samples {
        let mut labels = vec![("runtime", sample.id.to_string())];
        labels.extend(sample.name.clone().map(|name| ("runtime_name", name)));
        for (index, worker) in sample.workers.iter().enumerate() {
            let own = [("worker", index.to_string())];
            workers.push(([&labels[..], &own].concat(), worker));
        }
        runtimes.push((labels, sample));
    }
    (OF_RUNTIME.iter()).try_for_each(|family| encode_family(family, &runtimes, &mut encoder))?;
    (OF_WORKER.iter()).try_for_each(|family| encode_family(family, &workers, &mut encoder))
}

fn encode_family<T>(
    (name, help, read): &Family<T>,
    series: &[(Labels, &T)],
    encoder: &mut DescriptorEncoder<'_>,
) -> fmt::Result {
    let kind = match read {
        Read::Gauge(_) => MetricType::Gauge,
        Read::Counter(_) | Read::Seconds(_) => MetricType::Counter,
        Read::Histogram(read) if series.iter().all(|(_, it)| read(it).is_none()) => return Ok(()),
        Read::Histogram(_) => MetricType::Histogram,
    };
    let name = format!("wakeline_{name}");
    let mut family = encoder.encode_descriptor(&name, help, None, kind)?;
    series.iter().try_for_each(|(labels, it)| {
        let mut series = family.encode_family(labels)?;
        match read {
            Read::Gauge(read) => series.encode_gauge(&read(it)),
            Read::Counter(read) => series.encode_counter::<NoLabelSet, _, u64>(&read(it), None),
            Read::Seconds(read) => series.encode_counter::<NoLabelSet, _, u64>(&read(it), None),
            Read::Histogram(read) => read(it).map_or(Ok(()), |it| encode_histogram(it, series)),
        }
    })
}

fn encode_histogram(histogram: &Histogram, mut series: MetricEncoder<'_>) -> fmt::Result {
    let buckets = histogram.buckets();
    let buckets = buckets.map(|(bound, n)| (bound.map_or(f64::INFINITY, |it| it.as_secs_f64()), n));
    let (sum, count) = (histogram.sum.as_secs_f64(), histogram.counts.iter().sum());
    series.encode_histogram::<NoLabelSet>(sum, count, &Vec::from_iter(buckets), None)
}
