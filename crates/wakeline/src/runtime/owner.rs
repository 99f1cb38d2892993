//! The runtime itself, and its shutdown.

use std::io;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::time::{Duration, Instant};

use wakeline_core::context;
use wakeline_executor::{Executor, Pool};

#[cfg(all(unix, feature = "signal"))]
use super::dump_signal::DumpOnSignal;
use super::services::Services;
use super::{Builder, EnterGuard, Handle, RuntimeMetrics, Spawner};
use crate::task::JoinHandle;

/// Runs tasks, and serves their timers, sockets and blocking jobs.
///
/// Dropping it cancels the tasks, and waits for blocking jobs that have started. Inside async code
/// it does not wait, as if by [`shutdown_background`](Self::shutdown_background).
///
/// The first [local task](crate::task::spawn_local) ties a current-thread runtime to its thread.
/// On another, `block_on` then panics, and a drop leaks the local futures rather than touch them.
#[derive(Debug)]
pub struct Runtime {
    handle: Handle,
    /// Taken by the shutdown.
    scheduler: Option<Scheduler>,
    #[cfg(all(unix, feature = "signal"))]
    dump_signal: Option<DumpOnSignal>,
}

impl UnwindSafe for Runtime {}
impl RefUnwindSafe for Runtime {}

#[derive(Debug)]
pub(super) enum Scheduler {
    CurrentThread(Executor),
    MultiThread(Pool),
}

impl Runtime {
    /// A multi-thread runtime with the default settings.
    ///
    /// # Errors
    ///
    /// Those of [`Builder::build`].
    pub fn new() -> io::Result<Self> {
        Builder::new_multi_thread().build()
    }

    pub(super) fn from_parts(scheduler: Scheduler, services: Arc<Services>) -> Self {
        let executor = match &scheduler {
            Scheduler::CurrentThread(executor) => executor.handle().clone(),
            Scheduler::MultiThread(pool) => pool.handle().clone(),
        };
        Self {
            handle: Handle { executor, services },
            scheduler: Some(scheduler),
            #[cfg(all(unix, feature = "signal"))]
            dump_signal: None,
        }
    }

    #[cfg(all(unix, feature = "signal"))]
    pub(super) fn dumping_on(
        mut self,
        kind: Option<crate::signal::unix::SignalKind>,
    ) -> io::Result<Self> {
        let start = |kind| DumpOnSignal::start(kind, self.handle.executor.clone());
        self.dump_signal = kind.map(start).transpose()?;
        Ok(self)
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
        self.handle.spawn(future)
    }

    /// See [`Handle::spawn_blocking`].
    #[track_caller]
    pub fn spawn_blocking<F, R>(&self, job: F) -> JoinHandle<R>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        self.handle.spawn_blocking(job)
    }

    /// See [`Handle::enter`].
    pub fn enter(&self) -> EnterGuard<'_> {
        self.handle.enter()
    }

    /// See [`Handle::metrics`].
    pub fn metrics(&self) -> RuntimeMetrics {
        self.handle.metrics()
    }

    /// Runs `future` on this thread until it is ready. A current-thread runtime runs its tasks
    /// here meanwhile, and those that are left go on at the next call.
    ///
    /// # Panics
    ///
    /// Inside an async task, except under [`block_in_place`](crate::task::block_in_place).
    #[track_caller]
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        let _services = self.handle.services.enter();
        match &self.scheduler {
            Some(Scheduler::CurrentThread(executor)) => executor.block_on(future),
            _ => self.handle.executor.block_on(future),
        }
    }

    /// A [`Spawner`], which keeps [`run`](Self::run) from returning while it exists.
    ///
    /// # Panics
    ///
    /// On a multi-thread runtime.
    #[track_caller]
    pub fn spawner(&self) -> Spawner {
        self.executor().spawner()
    }

    /// Runs tasks on this thread until none is left, and no [`Spawner`] either.
    ///
    /// # Panics
    ///
    /// On a multi-thread runtime, or inside an async task.
    #[track_caller]
    pub fn run(&self) {
        let _services = self.handle.services.enter();
        self.executor().run();
    }

    #[track_caller]
    fn executor(&self) -> &Executor {
        match &self.scheduler {
            Some(Scheduler::CurrentThread(executor)) => executor,
            _ => panic!("`run` and `spawner` need a current-thread runtime; a pool runs by itself"),
        }
    }

    /// Cancels the tasks, and waits up to `timeout` for the workers and the blocking jobs that
    /// have started. Whatever is left then goes on in the background.
    pub fn shutdown_timeout(mut self, timeout: Duration) {
        self.shutdown(Some(timeout));
    }

    /// Cancels the tasks, and waits for nothing.
    pub fn shutdown_background(self) {
        self.shutdown_timeout(Duration::ZERO);
    }

    fn shutdown(&mut self, timeout: Option<Duration>) {
        let Some(scheduler) = self.scheduler.take() else {
            return;
        };
        let start = Instant::now();
        let timeout = if context::may_block() {
            timeout
        } else {
            Some(Duration::ZERO)
        };
        let services = &self.handle.services;
        // The tasks' destructors may use the runtime.
        let entered = services.enter();
        match scheduler {
            Scheduler::CurrentThread(executor) => drop(executor),
            Scheduler::MultiThread(pool) => pool.shutdown(timeout),
        }
        drop(entered);
        services.reactor.close();
        services
            .blocking
            .shutdown(timeout.map(|timeout| timeout.saturating_sub(start.elapsed())));
        services
            .reactor
            .finish_blocking(timeout.map(|timeout| timeout.saturating_sub(start.elapsed())));
        #[cfg(feature = "tokio")]
        if let Some(tokio) = &services.tokio {
            tokio.stop();
        }
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        self.shutdown(None);
    }
}
