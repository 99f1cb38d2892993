//! The runtime itself.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use super::park_hooks::{HookPanic, WithHookPanic};
use super::settings::require_blocking;
use super::{Builder, EnterGuard, Handle, RuntimeMetrics};
use crate::task::JoinHandle;
use crate::task::start::{Root, boxed_if_large};

/// Runs tasks, timers, I/O and blocking jobs.
///
/// Dropping it cancels the tasks and waits for the blocking jobs that have started. Inside async
/// code it does not wait.
#[derive(Debug)]
pub struct Runtime {
    inner: wakeline_runtime::Runtime,
    handle: Handle,
    hook_panic: Option<Arc<HookPanic>>,
}

impl Runtime {
    /// A multi-thread runtime with the default settings.
    ///
    /// # Errors
    ///
    /// Those of [`Builder::build`].
    pub fn new() -> io::Result<Self> {
        Builder::new_multi_thread().enable_all().build()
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

    /// See [`Handle::spawn`].
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        boxed_if_large!(future: F => self.handle.spawn(future))
    }

    /// See [`Handle::spawn_blocking`].
    #[track_caller]
    pub fn spawn_blocking<F, R>(&self, func: F) -> JoinHandle<R>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        self.handle.spawn_blocking(func)
    }

    /// Runs `future` on this thread, together with the tasks if this is a current-thread runtime.
    /// Panics inside async code.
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

    /// See [`Handle::enter`].
    pub fn enter(&self) -> EnterGuard<'_> {
        self.handle.enter()
    }

    /// Shuts down, and waits for started work no longer than `duration`.
    pub fn shutdown_timeout(self, duration: Duration) {
        self.inner.shutdown_timeout(duration);
    }

    /// Shuts down, and waits for nothing.
    pub fn shutdown_background(self) {
        self.inner.shutdown_background();
    }

    /// See [`Handle::metrics`].
    pub fn metrics(&self) -> RuntimeMetrics {
        self.handle.metrics()
    }
}
