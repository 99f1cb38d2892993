//! What a destructor may do, wherever the runtime runs it.

use std::future::{pending, poll_fn};
use std::sync::mpsc;
use std::task::Poll;

use tokio::runtime::{Builder, Handle};
use tokio::task::{LocalSet, block_in_place, yield_now};

use crate::harness::{FLAVOURS, current_thread, multi_thread, scenarios};

/// Runs its action when dropped, and says if that returned.
struct Guard(fn(), mpsc::Sender<()>);

impl Drop for Guard {
    fn drop(&mut self) {
        (self.0)();
        self.1.send(()).unwrap();
    }
}

/// Whether `action` works in the destructor of the guard that `use_guard` gets.
fn works(action: fn(), use_guard: impl FnOnce(Guard)) -> bool {
    let (sender, returned) = mpsc::channel();
    use_guard(Guard(action, sender));
    returned.recv().is_ok()
}

async fn hold(_guard: Guard) {
    pending().await
}

fn spawn() {
    tokio::spawn(async {});
}

fn blocking_send() {
    let (sender, _receiver) = tokio::sync::mpsc::channel(1);
    sender.blocking_send(()).unwrap();
}

scenarios! {
    fn the_future_of_block_on_is_dropped_inside_the_runtime() {
        let ready = |guard: Guard| poll_fn(move |_| Poll::Ready(_ = &guard));
        for runtime in FLAVOURS.map(|build| build()) {
            assert!(works(spawn, |guard| runtime.block_on(ready(guard))));
            assert!(works(spawn, |guard| runtime.handle().block_on(ready(guard))));
        }
    }

    fn a_current_thread_runtimes_drop_lets_destructors_block() {
        let actions = [
            spawn,
            blocking_send,
            || block_in_place(|| ()),
            || Handle::current().block_on(async {}),
            || current_thread().block_on(yield_now()),
        ];
        for action in actions {
            assert!(works(action, |guard| {
                let runtime = current_thread();
                runtime.spawn(hold(guard));
                runtime.block_on(yield_now());
            }));
        }
    }

    fn a_local_sets_drop_lets_destructors_block() {
        assert!(works(blocking_send, |guard| drop(LocalSet::new().spawn_local(hold(guard)))));
    }

    fn a_worker_does_not_let_destructors_block() {
        assert!(!works(blocking_send, |guard| {
            let (polled, was_polled) = mpsc::channel();
            let runtime = multi_thread();
            runtime.spawn(async move { (polled.send(()), hold(guard).await) });
            was_polled.recv().unwrap();
        }));
        assert!(!works(blocking_send, |guard| current_thread().block_on(async {
            let task = tokio::spawn(hold(guard));
            yield_now().await;
            task.abort();
            task.await.unwrap_err();
        })));
    }

    fn a_job_that_is_queued_at_shutdown_is_dropped_inside_the_runtime() {
        assert!(works(spawn, |guard| {
            let mut builder = Builder::new_current_thread();
            let runtime = builder.max_blocking_threads(1).build().unwrap();
            let (release, released) = mpsc::channel::<()>();
            runtime.spawn_blocking(move || released.recv());
            runtime.spawn_blocking(move || drop(guard));
            runtime.shutdown_background();
            drop(release);
        }));
    }
}
