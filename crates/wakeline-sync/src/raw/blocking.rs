//! The `blocking_*` methods: the async ones, run on the calling thread.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

use wakeline_core::{budget, context};

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Parks the thread until `future` ends. `instead` is what to await, for the panic that
/// stops a task from blocking its worker.
#[track_caller]
pub(crate) fn block_on<F: Future>(instead: &str, future: F) -> F::Output {
    assert!(
        context::may_block(),
        "a `blocking_` method was called inside an async task, where it would stall other tasks; \
         write `{instead}.await`, or move the call into `spawn_blocking`"
    );
    let mut future = pin!(future);
    let mut poll = |waker: &Waker| {
        budget::unconstrained(|| future.as_mut().poll(&mut Context::from_waker(waker)))
    };
    // Most calls don't have to wait, and then need not allocate a waker.
    if let Poll::Ready(output) = poll(Waker::noop()) {
        return output;
    }
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    loop {
        match poll(&waker) {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::park(),
        }
    }
}
