//! Spare workers, as threads of the blocking pool.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, mpsc};
use std::thread;

use wakeline::runtime::{Builder, Runtime};
use wakeline::task::{block_in_place, spawn_blocking};
use wakeline_testkit::{eventually, watchdog};

use crate::MILLI;

fn with_blocking_threads(limit: usize) -> Builder {
    let mut builder = Builder::new_multi_thread();
    builder
        .worker_threads(2)
        .max_blocking_threads(limit)
        .on_warning(|_| ());
    builder
}

fn run_all<F: Future<Output = ()> + Send + 'static>(
    runtime: &Runtime,
    tasks: impl Iterator<Item = F>,
) {
    for task in Vec::from_iter(tasks.map(|task| runtime.spawn(task))) {
        runtime.block_on(task).unwrap();
    }
}

#[test]
fn spares_count_towards_the_limit_and_the_rest_of_the_work_queues() {
    watchdog(|| {
        let started = Arc::new(AtomicUsize::new(0));
        let counter = started.clone();
        let runtime = with_blocking_threads(6)
            .on_thread_start(move || _ = counter.fetch_add(1, SeqCst))
            .build()
            .unwrap();
        let task = async |index: usize| {
            if index.is_multiple_of(2) {
                block_in_place(|| thread::sleep(3 * MILLI));
            } else {
                thread::sleep(3 * MILLI);
            }
        };
        run_all(&runtime, (0..200).map(task));
        assert!((3..=2 + 6).contains(&started.load(SeqCst)));
    });
}

#[test]
fn spares_retire_when_idle() {
    watchdog(|| {
        let runtime = with_blocking_threads(8)
            .thread_keep_alive(MILLI)
            .build()
            .unwrap();
        let metrics = runtime.metrics();
        eventually("a worker is replaced", || {
            run_all(
                &runtime,
                (0..4).map(|_| async { thread::sleep(10 * MILLI) }),
            );
            metrics.hand_over_count() > 0
        });
        eventually("the spares retire", || {
            metrics.num_spare_threads() + metrics.num_blocking_threads() == 0
        });
    });
}

#[test]
fn a_spare_gives_its_thread_up_to_a_job_that_a_stuck_task_waits_for() {
    watchdog(|| {
        let runtime = with_blocking_threads(1).build().unwrap();
        let metrics = runtime.metrics();
        let task = runtime.spawn(async move {
            eventually("a spare has the only thread", || {
                metrics.num_spare_threads() == 1
            });
            let (sender, answer) = mpsc::channel();
            spawn_blocking(move || sender.send(7));
            answer.recv()
        });
        assert_eq!(runtime.block_on(task).unwrap(), Ok(7));
    });
}

#[test]
fn a_spare_leaves_after_a_block_in_place_whose_poll_goes_on() {
    watchdog(|| {
        let runtime = with_blocking_threads(1).worker_threads(1).build().unwrap();
        let task = runtime.spawn(async {
            let child = wakeline::spawn(async {});
            block_in_place(|| wakeline::executor::block_on(child)).unwrap();
            // Long enough for the watchdog to go dormant, if it would.
            thread::sleep(20 * MILLI);
            spawn_blocking(|| 7).await.unwrap()
        });
        assert_eq!(runtime.block_on(task).unwrap(), 7);
    });
}
