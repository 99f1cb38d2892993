//! The rows of the comparison, and the floors that wakeline is held to.

use crate::runtimes::Contender;
use crate::series::Unit::{self, Bytes, Factor, Nanoseconds};

/// Within 3% of the peer.
const LEVEL: f64 = 1.0 / 1.03;
/// No more than 10% slower than the peer.
const CLOSE: f64 = 1.0 / 1.1;

/// The workload that has to scale, and by how much from one thread to two workers.
pub(crate) const SCALING: (&str, f64) = ("fan_out", 1.8);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Row {
    pub(crate) name: &'static str,
    pub(crate) unit: Unit,
    pub(crate) on_two_workers: bool,
    against_tokio: [Option<f64>; 2],
    against_smol: [Option<f64>; 2],
}

pub(crate) const ROWS: &[Row] = &[
    row("spawn_join").one(3.0).two(3.0).smol(LEVEL),
    row("yield").one(2.5).two(2.5),
    row("ping_pong").one(1.8).two(2.5),
    row("remote_spawn").one(2.5).two(2.5),
    row("timeout_churn").one(1.5).two(1.5),
    row("timers_fire").one(2.2).two(2.2).smol(1.8),
    row("sleep_lateness").one(15.0).two(15.0).smol(1.0 / 1.25),
    row("idle_task_bytes").unit(Bytes).only_one(2.2).smol(1.05),
    row("join_all").only_one(1.4),
    row("join_all_buffered").single_threaded(),
    row("mutex_contend").one(1.8).two(2.5),
    row("tcp_echo").one(LEVEL).two(LEVEL),
    #[cfg(feature = "web")]
    row("http_get").one(1.4).two(1.4),
    #[cfg(feature = "web")]
    row("http2_get").one(1.2).two(1.2),
    #[cfg(feature = "web")]
    row("axum_rate")
        .unit(Unit::RequestRate)
        .one(LEVEL)
        .two(LEVEL),
    #[cfg(feature = "web")]
    row("axum_p99").one(LEVEL).two(LEVEL),
    row("file_read").only_one(20.0),
    row("fan_out").two(CLOSE),
    row("spawn_chain").two(CLOSE).level_with_smol(),
    row("large_tasks").two(CLOSE).level_with_smol(),
    row("many_producers").two(CLOSE).level_with_smol(),
    row("wake_p99"),
    row("fairness").unit(Factor),
];

const fn row(name: &'static str) -> Row {
    Row {
        name,
        unit: Nanoseconds,
        on_two_workers: true,
        against_tokio: [None; 2],
        against_smol: [None; 2],
    }
}

impl Row {
    /// The least that `peer`'s cost divided by wakeline's may be.
    pub(crate) fn floor(&self, peer: Contender, threads: u8) -> Option<f64> {
        match peer {
            Contender::Tokio => self.against_tokio[usize::from(threads) - 1],
            Contender::Smol => self.against_smol[usize::from(threads) - 1],
            _ => None,
        }
    }

    const fn unit(mut self, unit: Unit) -> Self {
        self.unit = unit;
        self
    }

    const fn one(mut self, floor: f64) -> Self {
        self.against_tokio[0] = Some(floor);
        self
    }

    const fn two(mut self, floor: f64) -> Self {
        self.against_tokio[1] = Some(floor);
        self
    }

    const fn smol(mut self, floor: f64) -> Self {
        self.against_smol[0] = Some(floor);
        self
    }

    const fn level_with_smol(mut self) -> Self {
        self.against_smol = [Some(LEVEL); 2];
        self
    }

    const fn single_threaded(mut self) -> Self {
        self.on_two_workers = false;
        self
    }

    const fn only_one(self, floor: f64) -> Self {
        self.single_threaded().one(floor)
    }
}
