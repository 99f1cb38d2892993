//! One blocked thread doesn't stop the rest. Each test blocks until the rest have done their work,
//! so a failure is a hang.

use std::io::Write;
use std::sync::mpsc;

use wakeline::io::AsyncReadExt;
use wakeline::net::TcpListener;
use wakeline::runtime::{Builder, Handle};
use wakeline::spawn;
use wakeline::sync::oneshot;
use wakeline::task::{block_in_place, yield_now};
use wakeline::time::sleep;
use wakeline_testkit::{message_of, watchdog};

use crate::MILLI;

/// Runs `task` on two workers: with the other idle, and with it busy, when it does not steal.
fn on_two_workers<F: Future<Output = ()> + Send + 'static>(task: fn() -> F) {
    for busy_tasks in [0, 2] {
        watchdog(move || {
            let runtime = Builder::new_multi_thread()
                .worker_threads(2)
                .on_warning(|_| {})
                .build()
                .unwrap();
            for _ in 0..busy_tasks {
                runtime.spawn(async {
                    loop {
                        yield_now().await;
                    }
                });
            }
            for _ in 0..3 {
                runtime.block_on(runtime.spawn(task())).unwrap();
            }
        });
    }
}

#[test]
fn the_fresh_child_of_a_blocked_task_runs() {
    on_two_workers(|| async {
        let (ran, has_run) = mpsc::channel();
        spawn(async move { ran.send(()) });
        has_run.recv().unwrap();
    });
}

#[test]
fn a_task_that_a_blocked_task_has_just_woken_runs() {
    on_two_workers(|| async {
        let ((wake, woken), (ran, has_run)) = (oneshot::channel(), mpsc::channel());
        spawn(async move { ran.send(woken.await) });
        sleep(MILLI).await;
        wake.send(()).unwrap();
        has_run.recv().unwrap().unwrap();
    });
}

#[test]
fn timers_fire_while_the_worker_that_had_the_poller_is_blocked() {
    on_two_workers(|| async {
        let (fired, has_fired) = mpsc::channel();
        spawn(async move { (sleep(5 * MILLI).await, fired.send(())) });
        // The worker that wakes for this timer comes from the poller.
        sleep(MILLI).await;
        has_fired.recv().unwrap();
    });
}

#[test]
fn sockets_are_served_while_the_worker_that_had_the_poller_is_blocked() {
    on_two_workers(|| async {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (address, (read, has_read)) = (listener.local_addr().unwrap(), mpsc::channel());
        spawn(async move {
            let mut byte = [0];
            listener
                .accept()
                .await
                .unwrap()
                .0
                .read_exact(&mut byte)
                .await
                .unwrap();
            read.send(byte)
        });
        sleep(MILLI).await;
        std::net::TcpStream::connect(address)
            .unwrap()
            .write_all(&[7])
            .unwrap();
        assert_eq!(has_read.recv().unwrap(), [7]);
    });
}

#[test]
fn block_on_is_fine_under_block_in_place() {
    on_two_workers(|| async {
        let child = spawn(sleep(MILLI));
        block_in_place(|| Handle::current().block_on(child)).unwrap();
        block_in_place(|| wakeline::block_on(sleep(MILLI)));
    });
}

#[test]
fn block_in_place_on_one_thread_says_what_to_use() {
    let failed = wakeline::block_on(async { spawn(async { block_in_place(|| ()) }).await });
    assert!(message_of(failed.unwrap_err().into_panic()).contains("use `spawn_blocking`"));
}

on_both_flavours! {
    fn a_nested_foreign_block_on_finishes(builder) {
        let runtime = builder.worker_threads(1).on_warning(|_| {}).build().unwrap();
        let nested = || async {
            futures::executor::block_on(async {
                sleep(MILLI).await;
                // Far more than one poll's budget.
                for _ in 0..1000 {
                    wakeline::task::consume_budget().await;
                }
                sleep(30 * MILLI).await;
            });
            sleep(MILLI).await;
        };
        runtime.block_on(runtime.spawn(nested())).unwrap();
        runtime.block_on(nested());
    }

    fn timers_work_on_a_thread_that_only_has_the_handle(builder) {
        let runtime = builder.build().unwrap();
        let start = std::time::Instant::now();
        runtime.handle().block_on(sleep(30 * MILLI));
        let _entered = runtime.enter();
        futures::executor::block_on(sleep(30 * MILLI));
        runtime.block_on(sleep(MILLI));
        assert!(start.elapsed() >= 61 * MILLI);
    }
}
