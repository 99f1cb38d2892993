use std::collections::HashSet;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier, mpsc};
use std::thread;

use wakeline_core::ThreadStarter;
use wakeline_executor::{
    Config, Handle, JoinSet, Pool, block_in_place, block_on, spawn, spawn_local,
};
use wakeline_testkit::watchdog;

pub(crate) fn pool(workers: usize) -> Pool {
    Pool::new(workers.try_into().unwrap()).unwrap()
}

/// A pool for which the system allows only so many threads.
pub(crate) fn pool_with_threads(workers: usize, allowed: usize) -> io::Result<Pool> {
    let started = AtomicUsize::new(0);
    let starter = ThreadStarter::new(move |body| match started.fetch_add(1, SeqCst) {
        count if count < allowed => thread::Builder::new().spawn(body),
        _ => Err(io::ErrorKind::WouldBlock.into()),
    });
    Pool::with_config(workers.try_into().unwrap(), starter, &Config::new())
}

#[test]
fn children_of_one_task_spread_over_every_worker() {
    watchdog(|| {
        let pool = pool(4);
        let threads = pool.handle().spawn(async {
            let all_running = Arc::new(Barrier::new(4));
            let child =
                |barrier: Arc<Barrier>| async move { (barrier.wait(), thread::current().id()).1 };
            (0..4)
                .map(|_| child(all_running.clone()))
                .collect::<JoinSet<_>>()
                .join_all()
                .await
        });
        assert_eq!(
            block_on(threads)
                .unwrap()
                .into_iter()
                .collect::<HashSet<_>>()
                .len(),
            4
        );
    });
}

#[test]
fn block_in_place_lets_the_only_worker_go_on() {
    watchdog(|| {
        let pool = pool(1);
        let task = pool.handle().spawn(async {
            let mut sum = 0;
            for number in 0..200 {
                let child = spawn(async move { number });
                sum += block_in_place(|| block_in_place(|| Handle::current().block_on(child)))
                    .unwrap();
                wakeline_executor::yield_now().await;
            }
            sum
        });
        assert_eq!(block_on(task).unwrap(), 19_900);
    });
}

#[test]
fn shutdown_waits_for_a_task_in_block_in_place() {
    watchdog(|| {
        let (pool, (entered, has_entered)) = (pool(1), mpsc::channel());
        let (cancelled, was_cancelled) = mpsc::channel::<()>();
        pool.handle()
            .spawn(async move { (std::future::pending::<()>().await, cancelled) });
        let task = pool.handle().spawn(async move {
            block_in_place(move || (entered.send(()), was_cancelled.recv()))
                .1
                .unwrap_err();
            std::future::pending::<()>().await;
        });
        has_entered.recv().unwrap();
        drop(pool);
        assert!(task.is_finished());
    });
}

#[test]
fn a_worker_that_gets_no_thread_is_an_error() {
    watchdog(|| {
        let error = pool_with_threads(3, 2).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::WouldBlock);
        assert!(error.to_string().starts_with("start a thread"), "{error}");
    });
}

#[test]
fn block_in_place_with_no_thread_to_be_had_fails_nothing() {
    watchdog(|| {
        let pool = pool_with_threads(1, 1).unwrap();
        let task = pool.handle().spawn(async { block_in_place(|| 6) });
        assert_eq!(block_on(task).unwrap(), 6);
        assert_eq!(block_on(pool.handle().spawn(async { 7 })).unwrap(), 7);
    });
}

#[test]
fn spawn_local_on_a_pool_says_why_not() {
    let refusal = crate::panic_message(|| {
        pool(1)
            .handle()
            .block_on(async { drop(spawn_local(async {})) })
    });
    assert!(
        refusal.contains("needs a current-thread runtime"),
        "{refusal}"
    );
}

#[test]
fn block_in_place_with_no_thread_to_take_over_leaves_its_tasks_to_the_other_worker() {
    watchdog(|| {
        let started = AtomicUsize::new(0);
        let only_two = ThreadStarter::new(move |body| match started.fetch_add(1, SeqCst) {
            0 | 1 => thread::Builder::new().spawn(body),
            _ => Err(io::ErrorKind::WouldBlock.into()),
        });
        let config = Config::new();
        let pool = Pool::with_config(2.try_into().unwrap(), only_two, &config).unwrap();
        let handle = pool.handle().clone();
        let (wake, woken) = futures::channel::oneshot::channel();
        let (answer, answered) = mpsc::channel();
        handle.spawn(async move { answer.send(woken.await) });
        let blocked = pool.handle().spawn(async move {
            // A wake into an empty queue wakes no sleeper.
            let is_parked = |index| handle.worker_metrics(index).unwrap().is_parked;
            wakeline_testkit::eventually("the other worker parks", || (0..2).any(is_parked));
            wake.send(7).unwrap();
            block_in_place(move || answered.recv().unwrap())
        });
        assert_eq!(pool.handle().block_on(blocked).unwrap(), Ok(7));
    });
}
