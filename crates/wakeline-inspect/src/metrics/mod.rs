//! A runtime's figures at one moment, for the console and for Prometheus.

mod histogram;
#[cfg(feature = "prometheus")]
mod prometheus;
mod timer;

use std::time::Duration;

use wakeline_executor::Handle;

pub use histogram::Histogram;
#[cfg(feature = "prometheus")]
pub use prometheus::encode;
pub use timer::PollTimer;

/// A runtime, which knows more than its executor does.
pub trait Source: Send + Sync + 'static {
    fn executor(&self) -> &Handle;
    fn sample(&self) -> Sample;
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sample {
    pub id: u64,
    pub name: Option<String>,
    pub tasks: u64,
    pub spawned: u64,
    pub polls: u64,
    pub wakes: u64,
    pub global_queue_depth: u64,
    pub spare_threads: u64,
    pub hand_overs: u64,
    pub wait_time: Duration,
    pub timers: u64,
    pub io_sources: u64,
    pub blocking_threads: u64,
    pub idle_blocking_threads: u64,
    pub blocking_queue_depth: u64,
    pub workers: Vec<WorkerSample>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct WorkerSample {
    pub polls: u64,
    pub steals: u64,
    pub parks: u64,
    pub is_parked: bool,
    pub busy_time: Duration,
    pub queue_depth: u64,
    /// This and the next are there only while a [`PollTimer`] runs.
    pub poll_times: Option<Histogram>,
    pub wake_delays: Option<Histogram>,
}

impl Sample {
    /// The figures that an executor has. The others are 0.
    pub fn of(executor: &Handle) -> Self {
        let totals = executor.metrics();
        let workers = (0..).map_while(|index| executor.worker_metrics(index));
        let workers = workers.map(|worker| WorkerSample {
            polls: worker.polls,
            steals: worker.steals,
            parks: worker.parks,
            is_parked: worker.is_parked,
            busy_time: worker.busy_time,
            queue_depth: worker.queue_depth as u64,
            poll_times: None,
            wake_delays: None,
        });
        Self {
            tasks: totals.live_tasks as u64,
            spawned: totals.spawned,
            polls: totals.polls,
            wakes: totals.wakes,
            global_queue_depth: totals.channel_depth as u64,
            spare_threads: totals.spare_threads as u64,
            hand_overs: totals.hand_overs,
            wait_time: totals.wait_time,
            workers: workers.collect(),
            ..Self::default()
        }
    }
}
