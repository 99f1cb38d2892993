//! The runtime itself, and its shutdown.

use std::io;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::time::{Duration, Instant};

use wakeline_core::context;
use wakeline_diagnostics::Monitored;
use wakeline_executor::{Executor, Pool};

#[cfg(all(unix, feature = "signal"))]
use crate::dump_signal::DumpOnSignal;
use crate::task::JoinHandle;
use crate::{Builder, EnterGuard, Handle, RuntimeMetrics, Spawner};

/// Runs tasks, and serves their timers, sockets and blocking jobs.
///
/// Dropping it cancels the tasks, and waits for the blocking jobs and the writes to files that have
/// started. Inside async code it does not wait, as if by [`shutdown_background`](Self::shutdown_background).
///
/// The first [local task](crate::task::spawn_local) ties a current-thread runtime to its thread.
/// On another, `block_on` then panics, and a drop leaks the local futures rather than touch them.
#[derive(Debug)]
pub struct Runtime {
    pub(crate) handle: Handle,
    /// Taken by the shutdown.
    pub(crate) scheduler: Option<Scheduler>,
    #[cfg(all(unix, feature = "signal"))]
    pub(crate) dump_signal: Option<DumpOnSignal>,
    /// Outlives the shutdown, so that the console can show one that hangs.
    #[cfg(feature = "console")]
    pub(crate) console: Option<crate::console::Registration>,
    #[cfg(feature = "inspect")]
    pub(crate) inspection: crate::inspection::Inspection,
}

impl UnwindSafe for Runtime {}
impl RefUnwindSafe for Runtime {}

#[derive(Debug)]
pub(crate) enum Scheduler {
    CurrentThread(Executor),
    MultiThread(Pool),
}

impl Scheduler {
    pub(crate) fn handle(&self) -> &wakeline_executor::Handle {
        match self {
            Self::CurrentThread(executor) => executor.handle(),
            Self::MultiThread(pool) => pool.handle(),
        }
    }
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
        let _current = self.handle.enter_scope();
        let output = match &self.scheduler {
            Some(Scheduler::CurrentThread(executor)) => executor.block_on(future),
            _ => self.handle.0.executor.block_on(future),
        };
        #[cfg(feature = "inspect")]
        self.inspection.check();
        output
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
        let _current = self.handle.enter_scope();
        self.executor().run();
        #[cfg(feature = "inspect")]
        self.inspection.check();
    }

    /// Enters the runtime, calls `prepare`, and makes up to `limit` polls without parking. Returns
    /// how many it made.
    ///
    /// # Panics
    ///
    /// On a multi-thread runtime.
    pub fn run_ready(&self, limit: usize, prepare: impl FnOnce()) -> usize {
        let _current = self.handle.enter_scope();
        prepare();
        self.executor().run_ready(limit)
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
        let timeout = if context::may_block() {
            timeout
        } else {
            Some(Duration::ZERO)
        };
        let start = Instant::now();
        let time_left = || timeout.map(|timeout| timeout.saturating_sub(start.elapsed()));
        let parts = &self.handle.0;

        // The destructors of tasks and jobs may still use the runtime.
        let _current = self.handle.enter_scope();
        // 1. Cancel the tasks.
        let has_workers = matches!(scheduler, Scheduler::MultiThread(_));
        match scheduler {
            Scheduler::CurrentThread(executor) => context::cancel_here(|| drop(executor)),
            Scheduler::MultiThread(pool) => pool.shutdown(time_left()),
        }
        // 2. Wake whatever still waits in the reactor. Those waits fail if it is self-contained, so
        // then the last worker does this, once no task is in a poll that could see it.
        if !(has_workers && wakeline_reactor::is_self_contained()) {
            parts.reactor.close();
        }
        // 3. Wait for the blocking jobs, and for the writes that they or the tasks started.
        let wait = |timeout| parts.reactor.blocking_pool().shutdown(timeout);
        parts.executor.monitor().wait_for_jobs(time_left(), wait);
        parts.hook.iter().for_each(|hook| hook.on_shutdown());
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        self.shutdown(None);
    }
}

/// Runs `future` on a new current-thread runtime, and then shuts that down.
///
/// # Panics
///
/// If the runtime can't be built, or inside an async task.
#[track_caller]
pub fn block_on<F: Future>(future: F) -> F::Output {
    match Builder::new_current_thread().build() {
        Ok(runtime) => runtime.block_on(future),
        Err(error) => panic!("could not build a runtime: {error}"),
    }
}
