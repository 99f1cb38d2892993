//! `bounded` and `bounded_stream`.

use std::cell::Cell;
use std::iter;

use futures::channel::{mpsc, oneshot};
use futures::lock::Mutex;
use wakeline_combinators::{FutureExt, StreamExt, bounded, bounded_stream, pending, ready, stream};
use wakeline_testkit::{WakeCount, on_foreign_executors};

use crate::support::{Log, run, yields};

on_foreign_executors! {
    async fn the_consumer_can_wait_for_a_lock_that_a_child_holds() {
        let (lock, mut consumed) = (Mutex::new(()), 0);
        let children = (0..20).map(|_| async {
            let _guard = lock.lock().await;
            yields(3).await;
        });
        bounded(4, children)
            .for_each(async |()| {
                let _guard = lock.lock().await;
                consumed += 1;
            })
            .await;
        assert_eq!(consumed, 20);
    }

    async fn the_consumer_can_wait_for_a_lock_that_the_source_holds() {
        let (lock, mut seen) = (&Mutex::new(()), Vec::new());
        let source = stream::iter(0..5).then(async |n| {
            let _guard = lock.lock().await;
            yields(3).await;
            n
        });
        bounded_stream(2, source.map(ready))
            .for_each(async |n| {
                let _guard = lock.lock().await;
                seen.push(n);
            })
            .await;
        assert_eq!(seen, [0, 1, 2, 3, 4]);
    }

    async fn the_consumer_can_feed_the_source() {
        let (sender, jobs) = mpsc::unbounded();
        let mut seen = Vec::new();
        sender.unbounded_send(3).unwrap();
        bounded_stream(2, jobs.map(ready))
            .for_each(async |n| {
                seen.push(n);
                match n {
                    0 => sender.close_channel(),
                    _ => sender.unbounded_send(n - 1).unwrap(),
                }
            })
            .await;
        assert_eq!(seen, [3, 2, 1, 0]);
    }
}

#[test]
fn random_delays_reach_the_limit_never_pass_it_and_lose_nothing() {
    run(async || {
        for seed in 0..100 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (limit, in_order) = (random.usize(1..20), random.bool());
            let (held, most) = (Cell::new(0), Cell::new(0));
            let mut delays = random.fork();
            let children = (0..300).map(|n| {
                held.set(held.get() + 1);
                most.set(most.get().max(held.get()));
                yields(delays.usize(..8)).map(move |()| n)
            });
            let all = bounded(limit, children);
            let all = if in_order { all.in_order() } else { all };
            let mut seen = Vec::new();
            all.for_each(async |n| {
                held.set(held.get() - 1);
                yields(random.usize(..3)).await;
                seen.push(n);
            })
            .await;
            if !in_order {
                seen.sort_unstable();
            }
            assert_eq!(seen, Vec::from_iter(0..300), "seed {seed}");
            assert_eq!(most.get(), limit, "seed {seed}");
        }
    });
}

#[test]
fn outputs_come_as_they_arrive_by_default() {
    run(async || {
        let mut seen = Vec::new();
        let children = [9, 1, 5].map(|n| yields(n).map(move |()| n));
        bounded(3, children).for_each(async |n| seen.push(n)).await;
        assert_eq!(seen, [1, 5, 9]);
    });
}

#[test]
fn an_error_drops_the_running_and_starts_no_more() {
    let log = Log::default();
    let children = (0..).map(|n| match n {
        0 => log.on_drop("running").left_future(),
        1 => ready("bad").right_future(),
        _ => panic!("started after the error"),
    });
    let all = bounded(2, children).try_for_each(async |output| Err(output));
    assert_eq!(futures::executor::block_on(all), Err("bad"));
    assert_eq!(log.take(), ["running"]);
}

#[test]
fn outputs_may_be_read_on_another_thread() {
    run(async || {
        let sum = bounded(2, (1..=100).map(ready)).consume(|outputs| {
            let (sender, sum) = oneshot::channel();
            let outputs = futures::executor::block_on_stream(outputs);
            std::thread::spawn(|| sender.send(outputs.sum::<u32>()));
            sum
        });
        assert_eq!(sum.await, Ok(5_050));
    });
}

#[test]
fn an_endless_ready_source_still_yields() {
    run(async || {
        for limit in [1, 1_000, usize::MAX] {
            let parent = WakeCount::default();
            let all = bounded(limit, iter::repeat(ready(()))).for_each(async |()| {});
            assert!(parent.poll(&mut Box::pin(all)).is_pending());
            assert_ne!(parent.wakes(), 0);
        }
    });
}

#[test]
fn a_large_window_fills_and_then_sleeps() {
    let (started, parent) = (Cell::new(0), WakeCount::default());
    let children = iter::repeat(pending::<()>()).inspect(|_| started.set(started.get() + 1));
    let mut all = Box::pin(bounded(1_000, children).for_each(async |()| {}));
    let slept = (0..100).any(|_| {
        let wakes = parent.wakes();
        parent.poll(&mut all).is_pending() && parent.wakes() == wakes
    });
    assert_eq!((slept, started.get()), (true, 1_000));
}

#[test]
#[should_panic = "the concurrency limit must be at least 1"]
fn a_limit_of_zero_is_refused() {
    drop(bounded(0, [ready(())]));
}
