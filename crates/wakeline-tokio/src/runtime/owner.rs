//! The runtime itself.

use std::sync::Arc;
use std::time::Duration;

use super::park_hooks::{HookPanic, WithHookPanic};
use super::settings::require_blocking;
use super::{EnterGuard, Handle, RuntimeMetrics};
use crate::task::JoinHandle;
use crate::task::start::{Root, boxed_if_large};

/// Runs tasks, timers, I/O and blocking jobs. `#[tokio::main]` makes one, and so does a
/// [`Builder`](super::Builder).
///
/// Dropping it cancels the tasks and waits for the blocking jobs that have started. Inside async
/// code it does not wait, where tokio's panics.
///
/// ```
/// let runtime = tokio::runtime::Runtime::new()?;
/// let task = runtime.spawn(async { 6 * 7 });
/// assert_eq!(runtime.block_on(task)?, 42);
/// # std::io::Result::Ok(())
/// ```
#[derive(Debug)]
pub struct Runtime {
    inner: wakeline_runtime::Runtime,
    handle: Handle,
    hook_panic: Option<Arc<HookPanic>>,
}

impl Runtime {
    /// A multi-thread runtime with I/O, timers and a worker for each core.
    ///
    /// # Errors
    ///
    /// If the system refuses a thread or a descriptor, or an environment variable is malformed.
    #[cfg(feature = "rt-multi-thread")]
    pub fn new() -> std::io::Result<Self> {
        super::Builder::new_multi_thread().enable_all().build()
    }

    pub(super) fn wrap(
        inner: wakeline_runtime::Runtime,
        hook_panic: Option<Arc<HookPanic>>,
    ) -> Self {
        let handle = Handle(inner.handle().clone());
        Self {
            inner,
            handle,
            hook_panic,
        }
    }

    /// The handle, which can be cloned and sent to other threads.
    pub fn handle(&self) -> &Handle {
        &self.handle
    }

    /// Starts `future` as a task of this runtime, from any thread, and returns a handle to await
    /// its output. Dropping the handle detaches the task. On a current-thread runtime it runs only
    /// during [`block_on`](Self::block_on).
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        boxed_if_large!(future: F => self.handle.spawn(future))
    }

    /// Runs `func` on one of this runtime's threads that may block, and returns a handle to await
    /// its result. Once it has started it can't be aborted, and a shutdown waits for it.
    #[track_caller]
    pub fn spawn_blocking<F, R>(&self, func: F) -> JoinHandle<R>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        self.handle.spawn_blocking(func)
    }

    /// Blocks this thread until `future` is ready, and returns its output.
    ///
    /// A current-thread runtime runs its tasks here meanwhile, and those that are left go on at the
    /// next call. The future stays on this thread, so it may borrow and need not be `Send`.
    ///
    /// # Panics
    ///
    /// Inside async code, except under `block_in_place`, and if `future` panics.
    #[track_caller]
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        boxed_if_large!(future: F => self.run(Root { future }))
    }

    #[track_caller]
    fn run<F: Future>(&self, root: F) -> F::Output {
        require_blocking();
        self.inner.block_on(WithHookPanic {
            hook_panic: self.hook_panic.as_deref(),
            root,
        })
    }

    /// Makes this the thread's runtime until the guard is dropped, so that synchronous code can
    /// spawn tasks and make sockets and timers.
    ///
    /// # Panics
    ///
    /// Dropping the guard panics if one that was made after it is still alive.
    pub fn enter(&self) -> EnterGuard<'_> {
        self.handle.enter()
    }

    /// Cancels the tasks, and waits up to `duration` for polls and blocking jobs that have started.
    /// What is left then goes on in the background.
    pub fn shutdown_timeout(self, duration: Duration) {
        self.inner.shutdown_timeout(duration);
    }

    /// Cancels the tasks, and waits for nothing. Polls and blocking jobs that have started go on in
    /// the background.
    pub fn shutdown_background(self) {
        self.inner.shutdown_background();
    }

    /// A view of the runtime's counts.
    pub fn metrics(&self) -> RuntimeMetrics {
        self.handle.metrics()
    }
}
