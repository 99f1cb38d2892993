//! What goes wrong with tasks, on both flavours.

use std::future::poll_fn;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::thread;

use futures::FutureExt;
use wakeline::runtime::{Builder, Handle, Observer, Task};
use wakeline::sync::{mpsc, oneshot};
use wakeline::task::{self, spawn_blocking, yield_now};
use wakeline::time::{sleep, timeout};
use wakeline::{future, spawn};
use wakeline_testkit::{DropCount, message_of};

use crate::{MILLI, until};

/// Runs a closure when dropped.
pub(crate) struct OnDrop<F: FnMut()>(pub(crate) F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

struct Panics;

impl Wake for Panics {
    fn wake(self: Arc<Self>) {
        panic!("in a waker");
    }
}

impl Observer for Panics {
    fn on_poll(&self, _: &Task, _: Option<usize>) {
        std::panic::resume_unwind(Box::new("in an observer"));
    }
}

on_both_flavours! {
    fn a_task_woken_during_its_poll_is_polled_again(builder) {
        let mut polls = 0;
        let future = poll_fn(move |cx| {
            polls += 1;
            match polls {
                1 => cx.waker().wake_by_ref(),
                2 => {
                    let waker = cx.waker().clone();
                    thread::spawn(|| waker.wake()).join().unwrap();
                }
                _ => return Poll::Ready(polls),
            }
            Poll::Pending
        });
        let runtime = builder.build().unwrap();
        assert_eq!(runtime.block_on(runtime.spawn(future)).unwrap(), 3);
    }

    fn two_runtimes_are_fully_separate(builder) {
        let [first, second] = [(); 2].map(|()| builder.build().unwrap());
        let (sender, receiver) = oneshot::channel();
        let waiting = second.spawn(receiver);
        let doomed = first.spawn(future::pending::<()>());
        first.block_on(async { sender.send(7) }).unwrap();
        drop(first);
        assert_eq!(second.block_on(waiting).unwrap(), Ok(7));
        assert!(second.block_on(doomed).unwrap_err().is_cancelled());
        assert_eq!(second.metrics().spawned_tasks_count(), 1);
    }

    fn panics_in_anything_that_the_runtime_calls_are_contained(builder) {
        builder.observer(Panics).on_thread_start(|| panic!("in a hook")).on_warning(|_| panic!("in a hook"));
        builder.build().unwrap().block_on(async {
            let in_poll = spawn(async { panic!("in a poll") });
            let in_job = spawn_blocking(|| panic!("in a job"));
            let bomb = OnDrop(|| panic!("in a destructor"));
            let in_drop = spawn(async move { drop((future::pending::<()>().await, bomb)) });
            in_drop.abort();
            for (task, place) in [(in_poll, "in a poll"), (in_job, "in a job"), (in_drop, "in a destructor")] {
                assert_eq!(message_of(task.await.unwrap_err().into_panic()), place);
            }

            spawn(std::future::pending::<()>());
            let mut joined = spawn(future::pending::<()>());
            assert!(joined.poll_unpin(&mut Context::from_waker(&Arc::new(Panics).into())).is_pending());
            joined.abort();
            until(|| joined.is_finished()).await;
            assert_eq!(spawn(async { 7 }).await.unwrap(), 7);
        });
    }

    fn a_destructor_may_call_back_into_the_runtime(builder) {
        let (runtime, count) = (builder.build().unwrap(), DropCount::default());
        let call_back = || {
            let count = count.clone();
            let on_drop = OnDrop(move || {
                let guard = count.guard();
                spawn(async move { (sleep(crate::HOUR).await, guard) });
                assert!(sleep(crate::HOUR).now_or_never().is_none());
                drop((spawn_blocking(|| ()), Handle::current().dump()));
            });
            runtime.spawn(async move { drop((future::pending::<()>().await, on_drop)) })
        };
        let (aborted, shut_down) = (call_back(), call_back());
        aborted.abort();
        assert!(runtime.block_on(aborted).unwrap_err().is_cancelled());
        drop(runtime);
        assert!(shut_down.now_or_never().unwrap().unwrap_err().is_cancelled());
        assert_eq!(count.drops(), 2);
    }

    fn block_on_inside_a_task_says_what_to_write_instead(builder) {
        builder.build().unwrap().block_on(async {
            let blockers: [fn(); 3] = [
                || Handle::current().block_on(async {}),
                || wakeline::block_on(async {}),
                || wakeline::executor::block_on(async {}),
            ];
            for block in blockers {
                let panic = spawn(async move { block() }).await.unwrap_err().into_panic();
                assert!(message_of(panic).contains("Write `future.await` instead"));
                spawn_blocking(block).await.unwrap();
            }
        });
    }

    fn a_waker_that_outlives_its_runtime_is_harmless(builder) {
        let runtime = builder.build().unwrap();
        let (sender, receiver) = oneshot::channel();
        runtime.spawn(async {
            sender.send(poll_fn(|cx| Poll::Ready(cx.waker().clone())).await).unwrap();
            future::pending::<()>().await;
        });
        let wakers = runtime.block_on(async { [receiver.await.unwrap(), poll_fn(|cx| Poll::Ready(cx.waker().clone())).await] });
        let metrics = runtime.metrics();
        drop(runtime);
        let polls = metrics.poll_count();
        thread::spawn(|| wakers.map(Waker::wake)).join().unwrap();
        assert_eq!((metrics.poll_count(), metrics.num_alive_tasks()), (polls, 0));
    }

    fn busy_tasks_do_not_starve_timers_or_other_threads_wakes(builder) {
        builder.build().unwrap().block_on(async {
            for _ in 0..2 {
                let ((ping, mut pinged), (pong, mut ponged)) = (mpsc::channel(1), mpsc::channel(1));
                spawn(async move { while ping.send(()).await.is_ok() && ponged.recv().await.is_some() {} });
                spawn(async move { while pinged.recv().await.is_some() && pong.send(()).await.is_ok() {} });
                let (sender, mut receiver) = mpsc::unbounded_channel();
                spawn(async move { while sender.send(()).is_ok() && receiver.recv().await.is_some() {} });
            }
            spawn(async { (sleep(MILLI).await, spawn_blocking(|| ()).await.unwrap()) }).await.unwrap();
        });
    }

    fn a_future_that_is_always_ready_still_times_out(builder) {
        let hog = async {
            loop {
                task::consume_budget().await;
            }
        };
        assert!(builder.build().unwrap().block_on(async { timeout(MILLI, hog).await }).is_err());
    }

    fn a_blocking_job_that_gets_no_thread_is_an_error(builder) {
        // No system has room for such a stack. A pool's workers fail first.
        let message = match builder.thread_stack_size(1 << 60).build() {
            Ok(runtime) => runtime.block_on(runtime.spawn_blocking(|| ())).unwrap_err().to_string(),
            Err(error) => error.to_string(),
        };
        assert!(message.contains("start a thread"), "{message}");
    }

    fn a_task_knows_its_id_and_block_on_has_none(builder) {
        builder.build().unwrap().block_on(async {
            assert_eq!(task::try_id(), None);
            for task in [spawn(async { task::id() }), spawn_blocking(task::id)] {
                assert_eq!(task.id(), task.await.unwrap());
            }
        });
    }

    fn metrics_count_what_happened(builder) {
        let runtime = builder.build().unwrap();
        let metrics = runtime.metrics();
        runtime.block_on(async {
            let sleepers = [(); 3].map(|()| spawn(sleep(crate::HOUR)));
            spawn(async { (yield_now().await, spawn_blocking(|| ()).await) }).await.unwrap().1.unwrap();
            until(|| metrics.num_timers() == 3).await;
            assert_eq!((metrics.num_alive_tasks(), metrics.spawned_tasks_count()), (3, 4));
            assert_eq!(metrics.num_blocking_threads(), 1);
            assert!(metrics.poll_count() >= 5 && metrics.wake_count() >= 1);
            for sleeper in sleepers {
                sleeper.abort();
                sleeper.await.unwrap_err();
            }
            assert_eq!((metrics.num_alive_tasks(), metrics.num_timers()), (0, 0));
        });
    }
}

#[test]
fn run_returns_when_the_last_spawner_and_task_are_gone() {
    wakeline_testkit::watchdog(|| {
        let (runtime, log) = (
            Builder::new_current_thread().build().unwrap(),
            Arc::new(Mutex::new(0)),
        );
        let (spawner, written) = (runtime.spawner(), log.clone());
        spawner
            .spawn(async { spawn(sleep(MILLI).map(move |()| *written.lock().unwrap() = 7)).id() });
        assert_eq!(runtime.metrics().global_queue_depth(), 1);
        drop(spawner);
        runtime.run();
        assert_eq!(*log.lock().unwrap(), 7);
    });
}

#[test]
fn spawn_blocking_works_under_another_executor() {
    assert_eq!(
        futures::executor::block_on(spawn_blocking(|| 7)).unwrap(),
        7
    );
}
