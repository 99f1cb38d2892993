//! Timers that are set, moved and cancelled, and a paused clock.

use std::pin::pin;
use std::time::Duration;

use tokio::runtime::Builder;
use tokio::time::{Instant, sleep, timeout};

use crate::Run::{Only, Task};
use crate::harness::{LONG, in_tasks, measure, requeue};
use crate::{Workloads, each};

pub const ALL: Workloads = &[
    ("timeout_ready", Task(|| Box::pin(each(2_000, ready)))),
    ("timeout_waiting", Task(|| Box::pin(measure(waiting)))),
    ("sleep_reset", Task(|| Box::pin(measure(reset)))),
    ("paused_clock", Only(1, paused_clock)),
];

async fn ready() {
    assert_eq!(timeout(LONG, async { 7 }).await, Ok(7));
}

async fn waiting() -> usize {
    in_tasks(16, || async {
        for _ in 0..500 {
            timeout(LONG, requeue()).await.unwrap();
        }
        500
    })
    .await
}

/// An idle timer, which each message puts off.
async fn reset() -> usize {
    in_tasks(16, || async {
        let mut idle = pin!(sleep(LONG));
        for _ in 0..500 {
            tokio::select! {
                biased;
                () = &mut idle => unreachable!(),
                () = requeue() => idle.as_mut().reset(Instant::now() + LONG),
            }
        }
        500
    })
    .await
}

fn paused_clock() -> f64 {
    const STEP: Duration = Duration::from_millis(10);
    let mut builder = Builder::new_current_thread();
    let runtime = builder.enable_time().start_paused(true).build().unwrap();
    runtime.block_on(each(500, || async {
        let start = Instant::now();
        sleep(STEP).await;
        assert!(start.elapsed() >= STEP);
    }))
}
