//! The `blocking_*` methods: the async ones, run on the calling thread.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use wakeline_core::{budget, context};

/// Parks the thread until `future` ends. `instead` is what to await, for the panic that
/// stops a task from blocking its worker.
#[track_caller]
pub(crate) fn block_on<F: Future>(instead: &str, future: F) -> F::Output {
    assert!(
        context::may_block(),
        "Cannot block the current thread from within a runtime: a `blocking_` method was called \
         inside an async task; write `{instead}.await`, or move the call into `spawn_blocking`"
    );
    let mut future = pin!(future);
    budget::unconstrained(|| {
        // Most calls don't have to wait, and then need not allocate a waker.
        match (future.as_mut()).poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(output) => output,
            Poll::Pending => wakeline_util::block_on(future),
        }
    })
}
