//! Code that blocks its thread.

use wakeline_core::TaskBuilder;

use super::JoinHandle;
use super::start::boxed_if_large;
use crate::runtime::Handle;

/// Runs `f` on a thread where it may block, and returns a handle to await its result.
///
/// Use it for a synchronous call or a long computation. The threads start on demand, and jobs queue
/// once there are [`max_blocking_threads`](crate::runtime::Builder::max_blocking_threads). A job that
/// has started can't be aborted, and the runtime's shutdown waits for it.
///
/// A panic in `f` reaches the handle as a [`JoinError`](super::JoinError), and so does the system's
/// refusal to start any thread. Outside a runtime the job runs on a pool that the process shares.
///
/// # Cancel safety
///
/// Dropping the handle loses the result, and the job still runs.
///
/// ```
/// # #[tokio::main] async fn main() {
/// let sum = tokio::task::spawn_blocking(|| (1..=1000).sum::<u32>());
/// assert_eq!(sum.await.unwrap(), 500_500);
/// # }
/// ```
#[track_caller]
pub fn spawn_blocking<F, R>(f: F) -> JoinHandle<R>
where
    F: FnOnce() -> R + Send + 'static,
    R: Send + 'static,
{
    let runtime = Handle::try_current().ok();
    boxed_if_large!(f: F as Box::new => spawn_job(runtime.as_ref(), None, f))
}

/// Every blocking job starts here.
#[track_caller]
pub(crate) fn spawn_job<R: Send + 'static>(
    runtime: Option<&Handle>,
    name: Option<&str>,
    job: impl FnOnce() -> R + Send + 'static,
) -> JoinHandle<R> {
    let task = name.into_iter().fold(TaskBuilder::new(), TaskBuilder::name);
    let runtime = runtime.map(|runtime| &runtime.0);
    let spawn = |job| wakeline_runtime::spawn_blocking_with(runtime, task, job);
    #[cfg(all(tokio_unstable, feature = "tracing"))]
    return crate::runtime::JobSpan::spawn(name, job, spawn);
    #[cfg(not(all(tokio_unstable, feature = "tracing")))]
    spawn(job)
}

/// Runs `f` on this thread, after handing the worker's other tasks to another thread.
///
/// Unlike [`spawn_blocking`], `f` may borrow from the task. Other futures of the same task, such as
/// the branches of a `select!`, stand still until it returns, and nothing can cancel it. Outside a
/// runtime it only calls `f`.
///
/// # Panics
///
/// In a task of a current-thread runtime, which has no other thread.
///
/// ```
/// # #[tokio::main] async fn main() {
/// let mut numbers = vec![3, 1, 2];
/// tokio::task::block_in_place(|| numbers.sort());
/// assert_eq!(numbers, [1, 2, 3]);
/// # }
/// ```
#[cfg(feature = "rt-multi-thread")]
#[track_caller]
pub fn block_in_place<F: FnOnce() -> R, R>(f: F) -> R {
    wakeline_executor::block_in_place(f)
}
