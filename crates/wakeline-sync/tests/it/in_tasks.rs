//! What the primitives do inside a wakeline task: budget, labels, and refusing to block.

use std::sync::Arc;

use wakeline_core::wait::Wait;
use wakeline_core::{JoinHandle, Runnable, Schedule, Task, TaskBuilder};
use wakeline_sync::*;
use wakeline_testkit::watchdog;

use crate::now;

/// Cancels a task when it is woken.
struct Never;

impl Schedule for Never {
    fn schedule(_: Runnable<Self>) {}
}

/// Polls `future` once as a task, and returns that with whether it asked to be polled again.
fn poll_once(future: impl Future<Output = ()> + Send + 'static) -> (Task, JoinHandle<()>, bool) {
    let (runnable, handle) = TaskBuilder::new().build(future, Never);
    let task = runnable.task().clone();
    let yielded = runnable.run_with(|_, _| {}).is_some();
    (task, handle, yielded)
}

macro_rules! assert_yields {
    ($($state:ident = $make:expr => $step:expr;)*) => {$(
        let (.., yielded) = poll_once(async {
            #[allow(unused_mut)]
            let mut $state = $make;
            for _ in 0..10_000 {
                let _ = $step;
            }
        });
        assert!(yielded, "{} never yielded", stringify!($step));
    )*};
}

#[test]
fn a_loop_that_is_always_ready_yields() {
    assert_yields! {
        it = Mutex::new(()) => it.lock().await;
        it = RwLock::new(()) => it.read().await;
        it = Semaphore::new(1) => it.acquire().await;
        it = Barrier::new(1) => it.wait().await;
        it = Notify::new() => (it.notify_one(), it.notified().await);
        it = SetOnce::from(1) => it.wait().await;
        it = CancellationToken::new() => (it.cancel(), it.cancelled().await);
        it = mpsc::channel(1) => (it.0.send(1).await, it.1.try_recv());
        it = mpsc::channel(1) => (it.0.try_send(1), it.1.recv().await);
        it = mpsc::unbounded_channel() => (it.0.send(1), it.1.recv().await);
        it = broadcast::channel(1) => (it.0.send(1), it.1.recv().await);
        it = watch::channel(0) => (it.0.send(1), it.1.changed().await);
        it = watch::channel(0) => it.1.wait_for(|_| true).await;
        it = oneshot::channel::<()> => { let (_, receiver) = it(); receiver.await };
    }
}

macro_rules! assert_labels {
    ($($label:ident: $state:ident = $make:expr => $wait:expr;)*) => {$(
        let (task, ..) = poll_once(async {
            #[allow(unused_mut)]
            let mut $state = $make;
            let _ = $wait;
        });
        assert_eq!(Vec::from_iter(task.waits()), [Wait::$label]);
        task.abort();
    )*};
}

#[test]
fn every_wait_labels_its_task() {
    assert_labels! {
        RWLOCK: it = RwLock::new(()) => (it.read().await, it.write().await);
        SEMAPHORE: it = Semaphore::new(0) => it.acquire().await;
        NOTIFY: it = Notify::new() => it.notified().await;
        BARRIER: it = Barrier::new(2) => it.wait().await;
        ONCE_CELL: it = SetOnce::<u8>::new() => it.wait().await;
        CANCELLATION: it = CancellationToken::new() => it.cancelled().await;
        CHANNEL_CLOSE: it = mpsc::channel::<u8>(1) => it.0.closed().await;
        CHANNEL_SEND: it = mpsc::channel(1) => (it.0.try_send(1), it.0.send(2).await);
        CHANNEL_RECEIVE: it = mpsc::channel::<()>(1) => it.1.recv().await;
        CHANNEL_RECEIVE: it = oneshot::channel::<()>() => it.1.await;
        CHANNEL_RECEIVE: it = broadcast::channel::<()>(1) => it.1.recv().await;
        CHANNEL_RECEIVE: it = watch::channel(0) => it.1.changed().await;
    }
}

#[test]
fn a_mutex_wait_names_the_holder() {
    let mutex = Arc::new(Mutex::new(()));
    let lock_twice = |mutex: Arc<Mutex<()>>| async move {
        let _ = (mutex.lock().await, mutex.lock().await);
    };
    let (holder, ..) = poll_once(lock_twice(mutex.clone()));
    let (waiter, ..) = poll_once(lock_twice(mutex));
    for task in [&holder, &waiter] {
        let info = wakeline_diagnostics::TaskInfo::of(task, false, std::time::Instant::now());
        assert_eq!(info.waits[0].holder, Some(holder.id()));
    }
    waiter.abort();
    holder.abort();
}

#[test]
fn an_abandoned_lock_leaves_no_label() {
    let (task, ..) = poll_once(async {
        let mutex = Mutex::new(());
        let _held = mutex.lock().await;
        assert!(::futures::poll!(Box::pin(mutex.lock())).is_pending());
        Notify::new().notified().await;
    });
    assert_eq!(Vec::from_iter(task.waits()), [Wait::NOTIFY]);
    task.abort();
}

#[test]
fn blocking_inside_a_task_panics_and_says_what_to_write() {
    watchdog(|| {
        let (_, handle, _) = poll_once(async {
            mpsc::channel::<()>(1).1.blocking_recv();
        });
        let error = now(handle).unwrap_err().to_string();
        assert!(error.contains("write `recv().await`"), "{error}");
    });
}
