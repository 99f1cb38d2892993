//! A runtime that stays on one thread.

use std::io;
use std::marker::PhantomData;
use std::time::Duration;

use super::{Builder, EnterGuard, Handle, Runtime, RuntimeMetrics};
use crate::task::JoinHandle;
use crate::task::start::{boxed_if_large, task};

/// A current-thread runtime that can't leave its thread, and so takes tasks that are not `Send`.
#[derive(Debug)]
pub struct LocalRuntime(Runtime, PhantomData<*mut ()>);

/// The settings of a [`LocalRuntime`]. There are none yet.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct LocalOptions(PhantomData<*mut ()>);

impl LocalRuntime {
    /// One with I/O and timers.
    ///
    /// # Errors
    ///
    /// If the system refuses a thread or a descriptor, or an environment variable is malformed.
    pub fn new() -> io::Result<Self> {
        Builder::new_current_thread()
            .enable_all()
            .build_local(LocalOptions::default())
    }

    pub(super) fn wrap(runtime: Runtime) -> Self {
        Self(runtime, PhantomData)
    }

    /// The handle, which can be cloned and sent to other threads to spawn tasks that are `Send`.
    pub fn handle(&self) -> &Handle {
        self.0.handle()
    }

    /// Starts a task that need not be `Send`, and returns a handle to await its output. It runs
    /// during [`block_on`](Self::block_on).
    #[track_caller]
    pub fn spawn_local<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + 'static,
        F::Output: 'static,
    {
        let executor = self.handle().0.as_ref();
        boxed_if_large!(future: F => executor.spawn_local_with(task(), future))
    }

    /// Runs `func` on one of this runtime's threads that may block, and returns a handle to await
    /// its result. Once it has started it can't be aborted, and a shutdown waits for it.
    #[track_caller]
    pub fn spawn_blocking<F, R>(&self, func: F) -> JoinHandle<R>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        self.0.spawn_blocking(func)
    }

    /// Blocks this thread until `future` is ready, and runs the tasks meanwhile.
    ///
    /// # Panics
    ///
    /// Inside async code, and if `future` panics.
    #[track_caller]
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        boxed_if_large!(future: F => self.0.block_on(future))
    }

    /// Makes this the thread's runtime until the guard is dropped, so that synchronous code can
    /// spawn tasks and make sockets and timers.
    ///
    /// # Panics
    ///
    /// Dropping the guard panics if one that was made after it is still alive.
    pub fn enter(&self) -> EnterGuard<'_> {
        self.0.enter()
    }

    /// Cancels the tasks, and waits up to `duration` for polls and blocking jobs that have started.
    /// What is left then goes on in the background.
    pub fn shutdown_timeout(self, duration: Duration) {
        self.0.shutdown_timeout(duration);
    }

    /// Cancels the tasks, and waits for nothing. Polls and blocking jobs that have started go on in
    /// the background.
    pub fn shutdown_background(self) {
        self.0.shutdown_background();
    }

    /// A view of the runtime's counts.
    pub fn metrics(&self) -> RuntimeMetrics {
        self.0.metrics()
    }
}
