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
    /// One with the default settings.
    ///
    /// # Errors
    ///
    /// Those of [`Builder::build`].
    pub fn new() -> io::Result<Self> {
        Builder::new_current_thread()
            .enable_all()
            .build_local(LocalOptions::default())
    }

    pub(super) fn wrap(runtime: Runtime) -> Self {
        Self(runtime, PhantomData)
    }

    /// See [`Runtime::handle`].
    pub fn handle(&self) -> &Handle {
        self.0.handle()
    }

    /// Spawns a task that need not be `Send`.
    #[track_caller]
    pub fn spawn_local<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + 'static,
        F::Output: 'static,
    {
        let executor = self.handle().0.as_ref();
        boxed_if_large!(future: F => executor.spawn_local_with(task(), future))
    }

    /// See [`Handle::spawn_blocking`].
    #[track_caller]
    pub fn spawn_blocking<F, R>(&self, func: F) -> JoinHandle<R>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        self.0.spawn_blocking(func)
    }

    /// See [`Runtime::block_on`].
    #[track_caller]
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        boxed_if_large!(future: F => self.0.block_on(future))
    }

    /// See [`Handle::enter`].
    pub fn enter(&self) -> EnterGuard<'_> {
        self.0.enter()
    }

    /// See [`Runtime::shutdown_timeout`].
    pub fn shutdown_timeout(self, duration: Duration) {
        self.0.shutdown_timeout(duration);
    }

    /// See [`Runtime::shutdown_background`].
    pub fn shutdown_background(self) {
        self.0.shutdown_background();
    }

    /// See [`Handle::metrics`].
    pub fn metrics(&self) -> RuntimeMetrics {
        self.0.metrics()
    }
}
