//! Models of the task, which run its real code under every interleaving that loom can find.
//!
//! Loom's cells catch a stage or a join waker that is touched without the right to, and its `Arc`
//! catches a task that is never freed.

use core::future::poll_fn;
use core::pin::Pin;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::task::{Context, Poll, Waker};
use std::boxed::Box;
use std::sync::Mutex;
use std::task::Wake;
use std::vec::Vec;

use loom::sync::Arc;
use loom::sync::atomic::AtomicBool;
use loom::thread;
use wakeline_testkit::models::{model, spawn};

use crate::{JoinHandle, Runnable, Schedule, Task, TaskBuilder};
use wakeline_testkit::DropCount;

/// Runs a task on the thread that wakes it, so that only the state word orders its polls.
#[derive(Default)]
struct Inline {
    stranded: Arc<core::sync::atomic::AtomicUsize>,
}

impl Schedule for Inline {
    fn schedule(task: Runnable<Self>) {
        task.run();
    }

    fn on_stranded(&self, _: &Task) {
        self.stranded.fetch_add(1, SeqCst);
    }
}

fn task<F: Future<Output: Send> + Send + 'static>(
    future: F,
) -> (Runnable<Inline>, JoinHandle<F::Output>) {
    TaskBuilder::new().build(future, Inline::default())
}

/// A future that gives a waker to each of `wakers` new threads in its first poll, and is ready
/// once they have all set their flags. Only the wake publishes a flag.
fn woken_by_threads(
    wakers: &'static [fn(Waker)],
    threads: Threads,
) -> impl Future<Output = ()> + Send {
    let mut flags = Vec::new();
    poll_fn(move |cx| {
        for &wake in &wakers[flags.len()..] {
            let flag = Arc::new(AtomicBool::new(false));
            flags.push(flag.clone());
            let waker = cx.waker().clone();
            let thread = spawn(move || {
                flag.store(true, Relaxed);
                wake(waker);
            });
            threads.0.lock().unwrap().push(thread);
        }
        if flags.iter().all(|flag| flag.load(Relaxed)) {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    })
}

#[derive(Clone, Default)]
struct Threads(std::sync::Arc<Mutex<Vec<thread::JoinHandle<()>>>>);

impl Threads {
    fn join(&self) {
        let threads = core::mem::take(&mut *self.0.lock().unwrap());
        threads
            .into_iter()
            .for_each(|thread| thread.join().unwrap());
    }
}

/// For three threads, whose interleavings are too many to try them all.
fn bounded_model(scenario: impl Fn() + Send + Sync + 'static) {
    model(2, scenario);
}

fn check_wakes(wakers: &'static [fn(Waker)]) {
    bounded_model(move || {
        let threads = Threads::default();
        let (task, handle) = task(woken_by_threads(wakers, threads.clone()));
        task.run();
        threads.join();
        assert!(handle.is_finished());
    });
}

#[test]
fn a_wake_that_races_the_poll_is_not_lost() {
    check_wakes(&[Waker::wake]);
}

#[test]
fn two_racing_wakes_both_publish_their_writes() {
    check_wakes(&[Waker::wake, |waker| waker.wake_by_ref()]);
}

#[derive(Default)]
struct Flag(core::sync::atomic::AtomicBool);

impl Wake for Flag {
    fn wake(self: std::sync::Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}

fn poll_with<T>(
    handle: &mut JoinHandle<T>,
    flag: &std::sync::Arc<Flag>,
) -> Poll<Result<T, crate::JoinError>> {
    Pin::new(handle).poll(&mut Context::from_waker(&flag.clone().into()))
}

#[test]
fn a_handle_that_changes_wakers_gets_the_output_or_the_latest_wake() {
    model(None, || {
        let (task, mut handle) = task(async { 7 });
        let runner = spawn(|| task.run());
        let flags = [(); 2].map(|()| std::sync::Arc::new(Flag::default()));
        let early = flags
            .iter()
            .map(|flag| poll_with(&mut handle, flag))
            .find(Poll::is_ready);
        runner.join().unwrap();
        let result = early.unwrap_or_else(|| {
            assert!(flags[1].0.load(SeqCst));
            poll_with(&mut handle, &flags[1])
        });
        assert!(matches!(result, Poll::Ready(Ok(7))));
        assert!(
            flags
                .iter()
                .all(|flag| std::sync::Arc::strong_count(flag) == 1)
        );
    });
}

#[test]
fn an_output_is_dropped_once_when_the_handle_races_completion() {
    model(None, || {
        let count = DropCount::default();
        let output = count.guard();
        let (task, mut handle) = task(async { output });
        assert!(poll_with(&mut handle, &Default::default()).is_pending());
        let runner = spawn(|| task.run());
        drop(handle);
        runner.join().unwrap();
        assert_eq!(count.drops(), 1);
    });
}

#[test]
fn an_abort_that_races_completion_ends_the_task_once() {
    bounded_model(|| {
        let (count, threads) = (DropCount::default(), Threads::default());
        let (guard, woken) = (
            count.guard(),
            woken_by_threads(&[Waker::wake], threads.clone()),
        );
        let (task, mut handle) = task(async move {
            let _guard = guard;
            woken.await;
        });
        let abort = handle.abort_handle();
        let aborter = spawn(move || abort.abort());
        task.run();
        aborter.join().unwrap();
        threads.join();
        assert_eq!(count.drops(), 1);
        let Poll::Ready(result) = poll_with(&mut handle, &Default::default()) else {
            panic!("the task has not ended")
        };
        assert!(result.is_ok() || result.is_err_and(|error| error.is_cancelled()));
    });
}

#[test]
fn a_last_waker_dropped_around_the_poll_is_reported_once_and_the_task_is_freed() {
    model(None, || {
        let (count, threads, scheduler) =
            (DropCount::default(), Threads::default(), Inline::default());
        let stranded = scheduler.stranded.clone();
        let (guard, mut dropper) = (
            count.guard(),
            Box::pin(woken_by_threads(&[drop], threads.clone())),
        );
        let future = poll_fn(move |cx| {
            let _ = (&guard, dropper.as_mut().poll(cx));
            Poll::<()>::Pending
        });
        let (task, handle) = TaskBuilder::new().build(future, scheduler);
        task.run();
        drop(handle);
        threads.join();
        assert_eq!((stranded.load(SeqCst), count.drops()), (1, 1));
    });
}
