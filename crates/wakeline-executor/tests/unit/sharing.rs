//! Counts the locks and cache lines that a pool's busy workers share, from 2 workers to 64.
//!
//! The pool has no watchdog, which would move tasks off any worker that the system preempts.

use std::future::poll_fn;
use std::sync::{Arc, Barrier, mpsc};
use std::task::Poll;
use std::thread;
use std::time::Duration;

use wakeline_core::{Park, ThreadStarter};
use wakeline_testkit::sharing::{self, Counts};
use wakeline_testkit::watchdog;
use wakeline_util::thread_pool::ThreadPool;

use crate::scheduler::SharedRef;
use crate::scheduler::thread::serve;
use crate::{Config, Handle, spawn, yield_now};

const OPERATIONS: u64 = 2048;

/// Has no events, and never blocks for long.
struct Events;

impl Park for Events {
    fn park(&self, timeout: Option<Duration>) {
        thread::sleep(timeout.unwrap_or(Duration::from_millis(1)));
    }

    fn unpark(&self) {}

    /// Otherwise a preempted worker could find a backlog, and look for events by the clock.
    fn is_paused(&self) -> bool {
        true
    }
}

/// Has each worker do `OPERATIONS` of `operation` at once.
fn count<F>(workers: usize, config: &Config, operation: fn() -> F) -> Counts
where
    F: Future<Output = ()> + Send + 'static,
{
    let unused = ThreadPool::new(0, Duration::ZERO, ThreadStarter::named("unused"));
    let shared = SharedRef::with_pool(workers, unused, None, config.clone().spare_threads(false));
    thread::scope(|scope| {
        let (barrier, (sender, records)) = (Arc::new(Barrier::new(workers)), mpsc::channel());
        for index in 0..workers {
            let shared = &shared;
            scope.spawn(move || serve(shared, index));
            let (barrier, sender) = (barrier.clone(), sender.clone());
            Handle::new(shared.clone()).spawn(async move {
                // Blocking keeps the tasks on a worker each, and the workers from searching.
                barrier.wait();
                sharing::start();
                for _ in 0..OPERATIONS {
                    operation().await;
                }
                let record = sharing::finish();
                barrier.wait();
                sender.send(record).unwrap();
            });
        }
        let records: Vec<_> = records.iter().take(workers).collect();
        shared.close();
        sharing::shared(&records)
    })
}

async fn spawn_and_join() {
    // The child waits once, so that it enters the pending map.
    spawn(yield_now()).await.unwrap();
}

#[test]
fn a_poll_a_spawn_and_a_wake_share_nothing() {
    watchdog(|| {
        for workers in [2, 8, 64] {
            let config = Config::new();
            assert_eq!(count(workers, &config, yield_now), Counts::default());
            assert_eq!(count(workers, &config, spawn_and_join), Counts::default());
        }
    });
}

#[test]
fn all_the_workers_together_take_the_poller_no_more_often_than_two_would() {
    watchdog(|| {
        for workers in [2, 8, 64] {
            let counts = count(workers, Config::new().park(Events), yield_now);
            // Taking it and giving it up are a write each, and so is saying that it is wanted.
            let most = 2 * 2 * (OPERATIONS / 64 + workers as u64);
            assert_eq!(counts.locks, 0);
            assert!(counts.writes <= most, "{workers} workers: {counts:?}");
        }
    });
}

#[test]
fn a_wake_from_another_thread_takes_one_shared_lock() {
    watchdog(|| {
        let (executor, spawner) = crate::Executor::new();
        let (sender, wakers) = mpsc::channel();
        for sender in vec![sender; 8] {
            spawner.spawn(poll_fn(move |cx| {
                sender.send(cx.waker().clone()).unwrap();
                Poll::<()>::Pending
            }));
        }
        executor.block_on(yield_now());
        let wake = |waker: std::task::Waker| {
            let record = thread::spawn(|| (sharing::start(), waker.wake(), sharing::finish()).2);
            record.join().unwrap()
        };
        let records: Vec<_> = wakers.try_iter().map(wake).collect();
        // The lock, and beside it the channel's length and the count of wakes.
        let (locks, writes) = (8, 3 * 8);
        assert_eq!(sharing::shared(&records), Counts { locks, writes });
    });
}
