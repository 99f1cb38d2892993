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
#[doc(inline)]
pub use wakeline_runtime::task::{AbortHandle, Id, JoinError, JoinHandle, id, try_id};

/// The futures that this module's types return.
pub mod futures {
    pub use super::task_local::TaskLocalFuture;
}

/// Spawns a task on the thread's runtime, and panics if there is none. Dropping the handle detaches
/// the task.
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

/// Lets other tasks run. On a current-thread runtime that includes those that they wake in turn,
/// and those whose timers or I/O are ready, which tests written for tokio tend to rely on.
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
