use std::sync::{Arc, mpsc};

use futures::channel::oneshot;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use wakeline::runtime::Handle;
use wakeline::task::{block_in_place, yield_now};
use wakeline::time::sleep;
use wakeline::{future, spawn};
use wakeline_testkit::{DropCount, eventually};

use crate::tasks::OnDrop;
use crate::{HOUR, MILLI};

on_both_flavours! {
    fn each_future_is_dropped_once_and_each_handle_reports_cancellation(builder) {
        let (runtime, count) = (builder.build().unwrap(), DropCount::default());
        let start = |number: usize| {
            let guard = count.guard();
            runtime.spawn(async move {
                let _guard = guard;
                match number % 3 {
                    0 => sleep(HOUR).await,
                    1 => future::pending().await,
                    _ => loop {
                        yield_now().await;
                    },
                }
            })
        };
        let mut tasks: Vec<_> = (0..90).map(start).collect();
        runtime.block_on(sleep(MILLI));
        tasks.extend((0..90).map(start));
        drop(runtime);
        assert_eq!(count.drops(), 180);
        assert!(tasks.into_iter().all(|task| task.now_or_never().unwrap().unwrap_err().is_cancelled()));
    }

    fn a_long_chain_of_tasks_that_wake_each_other_when_dropped_does_not_overflow(builder) {
        let runtime = builder.build().unwrap();
        let (_head, mut previous) = oneshot::channel::<()>();
        for _ in 0..20_000 {
            let (next, receiver) = oneshot::channel();
            let waited = std::mem::replace(&mut previous, receiver);
            runtime.spawn(async { (waited.await, next) });
        }
        runtime.block_on(runtime.spawn(yield_now())).unwrap();
        let metrics = runtime.metrics();
        drop(runtime);
        assert_eq!(metrics.num_alive_tasks(), 0);
    }

    fn a_runtime_dropped_inside_async_code_neither_blocks_nor_panics(builder) {
        let [outer, inner] = [(); 2].map(|()| builder.build().unwrap());
        let (release, released) = mpsc::channel::<()>();
        let job = inner.spawn_blocking(move || released.recv().is_err());
        let task = inner.spawn(sleep(HOUR));
        outer.block_on(async {
            spawn(async { drop((inner, release)) }).await.unwrap();
            assert!(task.await.unwrap_err().is_cancelled() && job.await.unwrap());
        });
    }

    fn a_runtime_may_be_dropped_by_its_own_blocking_job(builder) {
        let (runtime, (sender, receiver)) = (builder.build().unwrap(), mpsc::channel());
        let job = runtime.spawn_blocking(move || drop(receiver.recv()));
        sender.send(runtime).unwrap();
        futures::executor::block_on(job).unwrap();
    }

    fn started_blocking_jobs_are_waited_for_up_to_the_timeout(builder) {
        let runtime = builder.build().unwrap();
        let waited = runtime.spawn_blocking(|| std::thread::sleep(20 * MILLI));
        drop(runtime);
        assert!(waited.is_finished());

        let (runtime, (release, released)) = (builder.build().unwrap(), mpsc::channel::<()>());
        let stuck = runtime.spawn_blocking(move || released.recv());
        runtime.shutdown_timeout(MILLI);
        assert!(!stuck.is_finished());
        drop(release);
        eventually("the job ends in the background", || stuck.is_finished());
    }

    fn work_spawned_after_shutdown_is_cancelled_at_once(builder) {
        let handle = builder.build().unwrap().handle().clone();
        for task in [handle.spawn(async {}), handle.spawn_blocking(|| ())] {
            assert!(task.now_or_never().unwrap().unwrap_err().is_cancelled());
        }
        handle.block_on(sleep(MILLI));
    }

    fn a_timer_outlives_the_runtime_that_first_polled_it(builder) {
        for stop in [|runtime| Some(runtime), |_| None] {
            let runtime = builder.build().unwrap();
            // This set polls a child again only once it is woken, so the timer gets no chance to
            // notice that it has moved. On a slow machine a short one is due by its first poll.
            let waiting = (0..8).find_map(|doublings| {
                let timer = sleep((20 << doublings) * MILLI);
                let mut timers: FuturesUnordered<_> = [timer].into_iter().collect();
                let first = runtime.block_on(async { futures::poll!(timers.next()) });
                first.is_pending().then_some(timers)
            });
            let mut timers = waiting.expect("a timer had to wait");
            let _stopped_or_dropped = stop(runtime);
            assert_eq!(futures::executor::block_on(timers.next()), Some(()));
        }
    }
}

#[test]
fn a_pool_may_be_dropped_by_its_own_task() {
    wakeline_testkit::watchdog(|| {
        let runtime = Arc::new(wakeline::runtime::Runtime::new().unwrap());
        let (kept, (release, released)) = (runtime.clone(), oneshot::channel::<()>());
        let other = runtime.spawn(sleep(HOUR));
        let owner = runtime.spawn(async { drop((released.await, kept)) });
        drop((runtime, release));
        futures::executor::block_on(owner).unwrap();
        assert!(
            futures::executor::block_on(other)
                .unwrap_err()
                .is_cancelled()
        );
    });
}

#[test]
fn a_stuck_worker_does_not_hold_up_shutdown_timeout_or_the_other_tasks_drops() {
    wakeline_testkit::watchdog(|| {
        let runtime = wakeline::runtime::Builder::new_multi_thread()
            .worker_threads(2)
            .build()
            .unwrap();
        let ((release, released), (entered, has_entered)) =
            (mpsc::channel::<()>(), mpsc::channel());
        let stuck =
            runtime.spawn(async move { (entered.send(()), released.recv(), sleep(HOUR).await) });
        let other = runtime.spawn(sleep(HOUR));
        has_entered.recv().unwrap();
        runtime.shutdown_timeout(MILLI);
        assert!(
            futures::executor::block_on(other)
                .unwrap_err()
                .is_cancelled()
        );
        assert!(!stuck.is_finished());
        drop(release);
        assert!(
            futures::executor::block_on(stuck)
                .unwrap_err()
                .is_cancelled()
        );
    });
}

#[test]
fn shutdown_serves_the_timers_of_clean_up_that_blocks_in_place() {
    wakeline_testkit::watchdog(|| {
        let runtime = wakeline::runtime::Runtime::new().unwrap();
        let clean_up = OnDrop(|| block_in_place(|| Handle::current().block_on(sleep(30 * MILLI))));
        let (started, has_started) = mpsc::channel();
        let task =
            runtime.spawn(async move { (started.send(()), sleep(HOUR).await, drop(clean_up)) });
        has_started.recv().unwrap();
        drop(runtime);
        assert!(task.is_finished());
    });
}

#[test]
fn another_runtimes_task_that_blocks_in_place_when_cancelled_does_not_hang_this_one() {
    wakeline_testkit::watchdog(|| {
        let [runtime, gone] = [(); 2].map(|()| wakeline::runtime::Runtime::new().unwrap());
        let handle = gone.handle().clone();
        drop(gone);
        let clean_up = OnDrop(|| block_in_place(|| ()));
        let task = runtime.spawn(async move { handle.spawn_blocking(|| drop(clean_up)).await });
        assert!(runtime.block_on(task).unwrap().unwrap_err().is_cancelled());
    });
}
