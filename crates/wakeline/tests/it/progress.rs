//! Work that has to keep moving.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::task::Poll;
use std::{future, thread};

use wakeline::runtime::Builder;
use wakeline::sync::{Mutex, mpsc};
use wakeline::task::JoinSet;
use wakeline::time::timeout;
use wakeline_testkit::watchdog;

use crate::{MILLI, until};

#[test]
fn jobs_that_pass_through_one_mutex_still_run_side_by_side() {
    const JOBS: usize = 200;
    watchdog(|| {
        let mut builder = Builder::new_multi_thread();
        let runtime = builder
            .worker_threads(8)
            .on_warning(|_| {})
            .build()
            .unwrap();
        let overlapped = runtime.block_on(async {
            let shared = Arc::new((Mutex::new(()), AtomicUsize::new(0)));
            let held = shared.0.lock().await;
            let job = |_| {
                let shared = shared.clone();
                async move {
                    drop(shared.0.lock().await);
                    let others = shared.1.fetch_add(1, SeqCst);
                    thread::sleep(MILLI);
                    shared.1.fetch_sub(1, SeqCst);
                    others > 0
                }
            };
            let jobs: JoinSet<_> = (0..JOBS).map(job).collect();
            until(|| runtime.metrics().poll_count() > JOBS as u64).await;
            drop(held);
            jobs.join_all().await.into_iter().filter(|&it| it).count()
        });
        assert!(overlapped > JOBS / 4, "only {overlapped} overlapped");
    });
}

on_both_flavours! {
    fn a_timeout_fires_around_a_scan_of_many_idle_channels_and_a_busy_one(builder) {
        builder.build().unwrap().block_on(async {
            let mut channels: Vec<_> = (0..300).map(|_| mpsc::unbounded_channel()).collect();
            let scan = future::poll_fn(|cx| loop {
                channels[299].0.send(()).unwrap();
                if !channels.iter_mut().any(|(_, receiver)| receiver.poll_recv(cx).is_ready()) {
                    return Poll::<()>::Pending;
                }
            });
            assert!(timeout(20 * MILLI, scan).await.is_err());
        });
    }
}

/// Threads stay awake between such jobs. The pauses, of every length around that, end it.
#[test]
fn no_job_is_lost_and_timers_fire_while_blocking_jobs_come_in_quick_succession() {
    for mut builder in [Builder::new_current_thread(), Builder::new_multi_thread()] {
        watchdog(move || {
            let runtime = builder.build().unwrap();
            let jobs = async {
                let timer = wakeline::spawn(wakeline::time::sleep(20 * MILLI));
                let mut number = 0_u32;
                while number < 3_000 || !timer.is_finished() {
                    let echo = wakeline::task::spawn_blocking(move || number);
                    assert_eq!(echo.await.unwrap(), number);
                    number += 1;
                    if number.is_multiple_of(30) {
                        thread::sleep(MILLI * (number / 30 % 100) / 1_000);
                    }
                }
            };
            runtime.block_on(runtime.spawn(jobs)).unwrap();
        });
    }
}
