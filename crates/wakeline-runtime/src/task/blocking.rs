//! Sending a closure to the right blocking pool.

use std::{io, panic};

use wakeline_core::{JoinHandle, Runnable, Schedule, TaskBuilder};
use wakeline_diagnostics::Monitored;
use wakeline_reactor::BlockingPool;

use crate::Handle;

/// Runs `job` on a thread where it may block, under any executor.
///
/// Inside a runtime that is the runtime's pool, and shutdown waits for a job that has started.
/// Elsewhere it is the process's. An abort cancels the job only until it starts.
///
/// If the system refuses a new thread, the job waits for one of the runtime's. If there is none at
/// all, the handle reports a panic that says so.
#[track_caller]
pub fn spawn_blocking<F, R>(job: F) -> JoinHandle<R>
where
    F: FnOnce() -> R + Send + 'static,
    R: Send + 'static,
{
    spawn_blocking_with(Handle::try_current().ok().as_ref(), TaskBuilder::new(), job)
}

/// As [`spawn_blocking`], as the task that `task` describes, on the pool of `runtime` or else on the
/// process's.
pub fn spawn_blocking_with<R: Send + 'static>(
    runtime: Option<&Handle>,
    task: TaskBuilder,
    job: impl FnOnce() -> R + Send + 'static,
) -> JoinHandle<R> {
    let Some(runtime) = runtime else {
        return BlockingPool::global()
            .spawn(task, job)
            .unwrap_or_else(failed);
    };
    // The pool holds back the clock of the runtime that the caller is in.
    let _runtime = runtime.enter_scope();
    let pool = runtime.0.reactor.blocking_pool();
    runtime
        .0
        .executor
        .monitor()
        .spawn_job(|ticket| pool.spawn(task, || ticket.run(job)).unwrap_or_else(failed))
}

/// The handle of a task that has failed with `error`.
fn failed<R: Send + 'static>(error: io::Error) -> JoinHandle<R> {
    struct Inline;

    impl Schedule for Inline {
        fn schedule(task: Runnable<Self>) {
            task.run();
        }
    }

    let reason = Box::new(format!("`spawn_blocking` could not {error}"));
    let (task, handle) = TaskBuilder::new().build(async { panic::resume_unwind(reason) }, Inline);
    task.schedule();
    handle
}
