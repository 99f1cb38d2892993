//! Short pieces of work that check their own results.
//!
//! What a shutdown can cause, such as a cancelled task or a closed channel, is returned as an
//! error. What must never happen is asserted.

mod slow;
mod sockets;
mod sync;
mod tasks;
mod threads;
mod timers;

use std::time::Duration;

use anyhow::Result;
use fastrand::Rng;
use wakeline::task::yield_now;
use wakeline::time::sleep;

use crate::stage::Stage;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Scenario {
    Spawns,
    Aborts,
    Panics,
    Timers,
    OutsideWakes,
    OutsideSpawns,
    BlockInPlace,
    BlockingJobs,
    SlowPolls,
    Mutex,
    Channels,
    Connections,
}

impl Scenario {
    const ALL: [Self; 12] = [
        Self::Spawns,
        Self::Aborts,
        Self::Panics,
        Self::Timers,
        Self::OutsideWakes,
        Self::OutsideSpawns,
        Self::BlockInPlace,
        Self::BlockingJobs,
        Self::SlowPolls,
        Self::Mutex,
        Self::Channels,
        Self::Connections,
    ];

    /// Often only one or two, because a timer or a socket would rescue a worker that overslept.
    pub(crate) fn some(rng: &mut Rng) -> Vec<Self> {
        let count = [1, 2, 4, Self::ALL.len()][rng.usize(..4)];
        rng.choose_multiple(Self::ALL, count)
    }

    pub(crate) async fn play(self, stage: &Stage, rng: &mut Rng) -> Result<()> {
        match self {
            Self::Spawns => tasks::spawns(stage, rng).await,
            Self::Aborts => tasks::aborts(stage, rng).await,
            Self::Panics => tasks::panics(stage, rng).await,
            Self::Timers => timers::timers(stage, rng).await,
            Self::OutsideWakes => threads::outside_wakes(stage, rng).await,
            Self::OutsideSpawns => threads::outside_spawns(stage, rng).await,
            Self::BlockInPlace => threads::in_place(stage, rng).await,
            Self::BlockingJobs => threads::blocking_jobs(stage, rng).await,
            Self::SlowPolls => slow::slow_polls(stage, rng).await,
            Self::Mutex => sync::mutex(stage, rng).await,
            Self::Channels => sync::channels(stage, rng).await,
            Self::Connections => sockets::connections(stage, rng).await,
        }
    }
}

/// Lets a random few other polls go first.
fn dawdle(rng: &mut Rng) -> impl Future<Output = ()> + use<> {
    let turns = rng.u8(..4);
    async move {
        for _ in 0..turns {
            yield_now().await;
        }
    }
}

fn moment(rng: &mut Rng) -> Duration {
    Duration::from_micros(rng.u64(..1_500))
}

/// Outlasts the run, and leaves a timer for whoever cancels it to remove.
async fn hibernate() {
    sleep(Duration::from_secs(365 * 24 * 3_600)).await;
}
