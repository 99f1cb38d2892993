//! Sleeps and timeouts.

use std::future::pending;
use std::mem::ManuallyDrop;
use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use futures::poll;

use super::{Runtime, detach, output, sleep, spawn, timeout};
use crate::meter::{nanos_each, nanos_since, resident_bytes};
use crate::runtimes::{Group, measure, sum_of, triangle};
use crate::series::Series;

pub(super) const GROUP: Group = &[
    ("timeout_churn", |setup| {
        measure!(setup, timeout_churn(setup.items_or(500_000)))
    }),
    ("timers_fire", |setup| {
        measure!(setup, timers_fire(setup.items_or(100_000)))
    }),
    ("sleep_lateness", |setup| {
        measure!(setup, sleep_lateness(setup.items_or(200)))
    }),
    ("idle_task_bytes", |setup| {
        // Cancelling the sleepers would only lengthen the run.
        let runtime = ManuallyDrop::new(Runtime::new(setup));
        runtime.run(idle_task_bytes(setup.items_or(1_000_000)))
    }),
    ("second_burst", |setup| {
        let (runtime, count) = (Runtime::new(setup), setup.items_or(1_000_000));
        let first = runtime.run(peak_of_burst(count));
        runtime.run(peak_of_burst(count)) / first
    }),
];

async fn timeout_churn(count: usize) -> f64 {
    let mut earlier = pin!(sleep(Duration::from_secs(100)));
    assert!(poll!(&mut earlier).is_pending());
    let start = Instant::now();
    for _ in 0..count {
        let limited = pin!(timeout(Duration::from_secs(200), pending::<()>()));
        assert!(poll!(limited).is_pending());
    }
    let cost = nanos_each(start.elapsed(), count);
    let expired = timeout(Duration::from_millis(1), pending::<()>()).await;
    assert!(expired.is_err());
    cost
}

async fn timers_fire(count: usize) -> f64 {
    let delay = |i: usize| Duration::from_micros(i as u64 * 7_919 % 50_000);
    let sleeper = |i| async move {
        sleep(delay(i)).await;
        i
    };
    // Reading the clock in every task would be a large part of the cost, so a few stand for all.
    let witness = |i| async move {
        let start = Instant::now();
        sleep(delay(i)).await;
        usize::from(start.elapsed() < delay(i))
    };
    let start = ProcessTime::now();
    let tasks: Vec<_> = (0..count).map(|i| spawn(sleeper(i))).collect();
    let witnesses: Vec<_> = (0..20).map(|i| spawn(witness(i))).collect();
    assert_eq!(sum_of!(tasks), triangle(count));
    assert_eq!(sum_of!(witnesses), 0, "timers fired early");
    nanos_each(start.elapsed(), count)
}

async fn sleep_lateness(count: usize) -> f64 {
    const DELAY: Duration = Duration::from_micros(200);
    let mut latenesses = Vec::with_capacity(count);
    for _ in 0..count {
        let start = Instant::now();
        sleep(DELAY).await;
        let lateness = nanos_since(start) - DELAY.as_nanos() as f64;
        assert!(lateness >= 0.0, "a timer fired early");
        latenesses.push(lateness);
    }
    Series::new(latenesses).median()
}

async fn idle_task_bytes(count: usize) -> f64 {
    static ASLEEP: AtomicUsize = AtomicUsize::new(0);
    let before = resident_bytes();
    for _ in 0..count {
        detach(async {
            ASLEEP.fetch_add(1, Relaxed);
            sleep(Duration::from_secs(3_600)).await;
            ASLEEP.fetch_sub(1, Relaxed);
        });
    }
    while ASLEEP.load(Relaxed) < count {
        sleep(Duration::from_millis(1)).await;
    }
    (resident_bytes() - before) / count as f64
}

/// The highest of 50 readings of resident memory, while a burst of sleeping tasks is joined.
async fn peak_of_burst(count: usize) -> f64 {
    let sleeper = |i| async move {
        sleep(Duration::from_millis(50)).await;
        i
    };
    let tasks: Vec<_> = (0..count).map(|i| spawn(sleeper(i))).collect();
    let mut peak = resident_bytes();
    for (i, task) in tasks.into_iter().enumerate() {
        assert_eq!(output(task.await), i);
        if i % (count / 50) == 0 {
            peak = peak.max(resident_bytes());
        }
    }
    peak
}
