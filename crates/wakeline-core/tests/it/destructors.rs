//! What user code sees, and may do, while the runtime drops it.

use std::future::poll_fn;
use std::panic::resume_unwind;
use std::pin::Pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::thread;

use wakeline_core::context;

use crate::Queue;

/// Sends what `look` finds when it is dropped.
struct Report<T>(fn() -> T, mpsc::Sender<T>);

impl<T> Drop for Report<T> {
    fn drop(&mut self) {
        self.1.send(self.0()).unwrap();
    }
}

#[test]
fn a_future_whose_poll_panics_is_dropped_while_unwinding() {
    let (queue, (sender, seen)) = (Queue::default(), mpsc::channel());
    let guard = Report(thread::panicking, sender);
    queue.spawn(poll_fn(move |_| -> Poll<()> {
        let _owned_by_the_future = &guard;
        resume_unwind(Box::new(()))
    }));
    queue.drain();
    assert!(seen.recv().unwrap());
}

#[test]
fn an_unclaimed_output_knows_its_task_and_may_block_only_off_the_executor() {
    for detached_first in [true, false] {
        let (queue, (sender, seen)) = (Queue::default(), mpsc::channel());
        let output = Report(|| (context::task_id(), context::may_block()), sender);
        let handle = queue.spawn(async { output });
        let id = handle.id();
        let handle = (!detached_first).then_some(handle);
        queue.drain();
        drop(handle);
        assert_eq!(seen.recv().unwrap(), (Some(id), !detached_first));
        assert_eq!(context::task_id(), None);
    }
}

#[test]
fn a_join_waker_that_panics_when_woken_and_when_dropped_is_contained() {
    struct Panics;
    impl Wake for Panics {
        fn wake(self: Arc<Self>) {
            resume_unwind(Box::new(()));
        }
    }
    impl Drop for Panics {
        fn drop(&mut self) {
            resume_unwind(Box::new(()));
        }
    }
    let queue = Queue::default();
    let mut handle = queue.spawn(async {});
    let waker = Waker::from(Arc::new(Panics));
    let polled = Pin::new(&mut handle).poll(&mut Context::from_waker(&waker));
    assert!(polled.is_pending());
    drop(waker);
    queue.drain();
    assert!(handle.is_finished());
}
