//! Loads that leave a runtime mostly idle, where the cost is the processor time of waking up.

use std::future::pending;
use std::time::{Duration, Instant};

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::runtime::Runtime;
use tokio::time::{interval, interval_at, sleep};

use crate::Run::Light;
use crate::sockets::{echo, tcp};
use crate::{Boxed, Workloads};

pub const ALL: Workloads = &[
    ("idle_connections", Light(|| Box::pin(idle()))),
    ("100_intervals", Light(|| Box::pin(intervals()))),
    ("sleep_polling", Light(|| Box::pin(polling()))),
    ("sparse_requests", Light(|| Box::pin(requests()))),
    ("sparse_blocking_jobs", Light(|| Box::pin(jobs()))),
];

const WARM_UP: Duration = Duration::from_millis(40);
const WINDOW: Duration = Duration::from_millis(200);
const SPARSE: Duration = Duration::from_millis(4);

/// The nanoseconds of processor time and the context switches of the process, each per second.
pub fn observe(runtime: Runtime, load: Boxed<()>) -> (f64, f64) {
    let usage = || {
        let usage = getrusage(UsageWho::RUSAGE_SELF).unwrap();
        let cpu = (usage.user_time() + usage.system_time()).num_nanoseconds();
        let switches = usage.voluntary_context_switches() + usage.involuntary_context_switches();
        (cpu as f64, switches as f64)
    };
    let load = runtime.spawn(load);
    runtime.block_on(async {
        sleep(WARM_UP).await;
        let (start, before) = (Instant::now(), usage());
        sleep(WINDOW).await;
        let (after, seconds) = (usage(), start.elapsed().as_secs_f64());
        assert!(!load.is_finished());
        (
            (after.0 - before.0) / seconds,
            (after.1 - before.1) / seconds,
        )
    })
}

async fn idle() {
    let mut ends = Vec::new();
    for _ in 0..50 {
        let (near, far) = tcp().await;
        tokio::spawn(echo(far));
        ends.push(near);
    }
    pending().await
}

/// Each ticks every 10 ms, and no two together.
async fn intervals() {
    const PERIOD: Duration = Duration::from_millis(10);
    let now = tokio::time::Instant::now();
    for index in 0..100 {
        tokio::spawn(async move {
            let mut ticks = interval_at(now + PERIOD * index / 100, PERIOD);
            loop {
                ticks.tick().await;
            }
        });
    }
    pending().await
}

async fn polling() {
    loop {
        sleep(Duration::from_micros(1)).await;
    }
}

async fn requests() {
    let ((mut near, far), mut ticks) = (tcp().await, interval(SPARSE));
    tokio::spawn(echo(far));
    loop {
        ticks.tick().await;
        near.write_u8(7).await.unwrap();
        assert_eq!(near.read_u8().await.unwrap(), 7);
    }
}

async fn jobs() {
    let mut ticks = interval(SPARSE);
    loop {
        ticks.tick().await;
        assert_eq!(tokio::task::spawn_blocking(|| 7).await.unwrap(), 7);
    }
}
