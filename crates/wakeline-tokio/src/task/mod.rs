//! Spawning, joining and cancelling tasks.

pub(crate) mod blocking;
#[cfg(all(tokio_unstable, feature = "tracing"))]
mod builder;
pub mod coop;
#[cfg(tokio_unstable)]
pub mod join_set;
#[cfg(not(tokio_unstable))]
mod join_set;
mod local;
pub(crate) mod start;
mod task_local;

use std::future::poll_fn;
use std::mem;
use std::task::Poll;

#[cfg(feature = "rt-multi-thread")]
pub use blocking::block_in_place;
pub use blocking::spawn_blocking;
#[cfg(all(tokio_unstable, feature = "tracing"))]
pub use builder::Builder;
#[doc(hidden)]
pub use coop::{Unconstrained, consume_budget, unconstrained};
pub use join_set::JoinSet;
pub use local::{LocalEnterGuard, LocalSet, spawn_local};
use start::{boxed_if_large, task};
pub use task_local::LocalKey;
#[doc(hidden)]
pub use wakeline_executor::task_local as __task_local;
/// ```
/// # #[tokio::main] async fn main() {
/// let task = tokio::spawn(std::future::pending::<()>());
/// task.abort();
/// assert!(task.await.unwrap_err().is_cancelled());
/// # }
/// ```
#[doc(inline)]
pub use wakeline_runtime::task::JoinHandle;
#[doc(inline)]
pub use wakeline_runtime::task::{AbortHandle, Id, JoinError, id, try_id};

/// The futures that this module's types return.
pub mod futures {
    pub use super::task_local::TaskLocalFuture;
}

/// Starts `future` as a task of this thread's runtime, and returns a handle to await its output.
///
/// The task runs whether or not the handle is awaited, and may move between threads at any
/// `.await`. It is never polled inside this call. It ends when the future returns or panics, when
/// it is [aborted](JoinHandle::abort), or when the runtime shuts down.
///
/// # Panics
///
/// Outside a runtime. A panic in the task reaches the handle as a [`JoinError`].
///
/// # Cancel safety
///
/// Dropping the handle detaches the task, which goes on. To have tasks cancelled together with
/// their owner, use a [`JoinSet`].
///
/// ```
/// # #[tokio::main] async fn main() {
/// let task = tokio::spawn(async { 6 * 7 });
/// assert_eq!(task.await.unwrap(), 42);
/// # }
/// ```
#[inline]
#[track_caller]
pub fn spawn<F>(future: F) -> JoinHandle<F::Output>
where
    F: Future + Send + 'static,
    F::Output: Send + 'static,
{
    crate::runtime::settings::require_executor();
    boxed_if_large!(future: F => wakeline_executor::spawn_with(task(), future))
}

/// Lets other tasks run, and then goes on.
///
/// On a current-thread runtime that includes the tasks that those wake in turn, and those whose
/// timers or I/O are ready. Don't rely on it for order on a pool. In a loop,
/// [`coop::consume_budget`] is cheaper, since it yields only now and then.
///
/// # Cancel safety
///
/// Nothing is lost if the future is dropped.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() {
/// let other = tokio::spawn(async {});
/// tokio::task::yield_now().await;
/// assert!(other.is_finished());
/// # }
/// ```
pub async fn yield_now() {
    let mut yielded = false;
    poll_fn(move |cx| {
        if mem::replace(&mut yielded, true) {
            return Poll::Ready(());
        }
        wakeline_executor::defer_wake(cx.waker());
        Poll::Pending
    })
    .await;
}
