//! Counts that guard the runtime's speed and size, where a timing would be flaky.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

use allocation_counter::measure;
use wakeline::spawn;
use wakeline::sync::mpsc;
use wakeline::task::yield_now;
use wakeline::time::{Instant, sleep};
use wakeline_testkit::in_own_process_with;

use crate::{HOUR, MILLI, paused};

#[derive(Debug, PartialEq)]
struct Usage {
    allocations: u64,
    live_bytes: i64,
}

/// The usage of a second run, when queues and tables have their room, less that of `block_on`.
fn steady_usage(mut work: impl AsyncFnMut()) -> Usage {
    let runtime = paused();
    runtime.block_on(work());
    let entering = measure(|| runtime.block_on(async {}));
    let working = measure(|| runtime.block_on(work()));
    Usage {
        allocations: working.count_total - entering.count_total,
        live_bytes: working.bytes_current - entering.bytes_current,
    }
}

/// For tests that count the tasks freed. With warnings on, the watchdog visits tasks and can be the
/// last to hold one, and `measure` does not see what its thread frees.
fn without_warnings(test: fn()) {
    in_own_process_with(&[("WAKELINE_WARN", "0")], test);
}

#[test]
fn a_spawn_allocates_once() {
    without_warnings(|| {
        let usage = steady_usage(async || {
            for _ in 0..100 {
                spawn(yield_now()).await.unwrap();
            }
            // An idle worker lets go of the last few.
            sleep(MILLI).await;
        });
        assert_eq!(
            usage,
            Usage {
                allocations: 100,
                live_bytes: 0
            }
        );
    });
}

#[cfg(target_pointer_width = "64")]
#[test]
fn a_task_takes_88_bytes_beside_its_future_and_a_timer_24() {
    paused().block_on(async {
        spawn(async {}).await.unwrap();
        // Larger than the result that later takes its place.
        let state = [0u8; 31];
        let future = async move { assert_eq!(state.len(), 31) };
        let size = size_of_val(&future) as i64;
        let task = measure(|| drop(spawn(future)));
        assert_eq!((size, task.bytes_current - size), (32, 88));
    });
    assert_eq!(size_of::<wakeline::time::Sleep>(), 24);
}

#[test]
fn a_wake_allocates_nothing() {
    let (sender, mut receiver) = mpsc::channel(1);
    let mut echo = Some(async move { while receiver.recv().await.is_some() {} });
    let usage = steady_usage(async || {
        echo.take().map(spawn);
        for _ in 0..1000 {
            sender.send(()).await.unwrap();
            yield_now().await;
        }
    });
    assert_eq!(usage.allocations, 0);
}

#[test]
fn a_timer_allocates_nothing_whether_reset_fired_or_dropped() {
    let usage = steady_usage(async || {
        let mut timer = pin!(sleep(HOUR));
        for _ in 0..1000 {
            timer.as_mut().reset(Instant::now() + MILLI);
            timer.as_mut().await;
            assert!(
                poll_fn(|cx| Poll::Ready(pin!(sleep(HOUR)).poll(cx)))
                    .await
                    .is_pending()
            );
            // Two waits in one poll would give the task a box for its labels.
            yield_now().await;
        }
    });
    assert_eq!(usage.allocations, 0);
}

#[test]
fn the_memory_of_a_burst_is_given_back() {
    without_warnings(|| {
        let runtime = paused();
        let burst = measure(|| {
            runtime.block_on(async {
                (0..50_000).for_each(|_| drop(spawn(sleep(MILLI))));
                sleep(HOUR).await;
                sleep(HOUR).await;
            });
        });
        let kept = burst.bytes_current;
        assert!(kept < 50_000, "{kept} bytes were kept");
    });
}

#[test]
fn a_few_late_sleepers_do_not_pin_a_bursts_memory() {
    without_warnings(|| {
        let (runtime, mut set) = (paused(), wakeline::task::JoinSet::new());
        let burst = measure(|| {
            runtime.block_on(async {
                for number in 1..=50_000 {
                    set.spawn(sleep(if number % 12_500 == 0 {
                        9 * HOUR
                    } else {
                        MILLI
                    }));
                }
                while set.len() > 4 {
                    set.join_next().await;
                }
                sleep(HOUR).await;
            });
        });
        let (kept, peak) = (burst.bytes_current as u64, burst.bytes_max);
        assert!(kept < peak / 50, "{kept} of {peak} bytes were kept");
    });
}

#[test]
fn entering_a_runtime_allocates_nothing() {
    let runtime = paused();
    let usage = measure(|| drop(runtime.enter()));
    assert_eq!(usage.count_total, 0);
}
