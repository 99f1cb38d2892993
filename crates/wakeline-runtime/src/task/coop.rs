//! Taking part in the budget that makes a busy task yield, or opting out of it.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

use wakeline_core::budget;

/// Spends one unit of the task's budget, and yields only if none was left.
///
/// # Cancel safety
///
/// Nothing is lost if the future is dropped.
pub async fn consume_budget() {
    poll_fn(|cx| budget::poll_with(cx, |_| Poll::Ready(()))).await;
}

/// Runs `future` with no budget, so that it yields only when it has to wait. If it never has to,
/// it starves the other tasks of its thread.
///
/// # Cancel safety
///
/// That of `future`.
pub async fn unconstrained<F: Future>(future: F) -> F::Output {
    let mut future = pin!(future);
    poll_fn(|cx| budget::unconstrained(|| future.as_mut().poll(cx))).await
}
