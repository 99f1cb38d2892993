//! Threads for work that can only block.

use std::io;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use wakeline_core::context;
use wakeline_core::{
    JoinHandle, Runnable, Schedule, TaskBuilder, TaskKind, ThreadSource, ThreadStarter,
};
use wakeline_util::thread_pool::{AtShutdown, Job, ThreadPool};

use crate::driver::JobGuard;
use crate::{backend, current};

/// Runs `job` on the blocking pool of this thread's reactor, or else on the process-wide
/// [`BlockingPool`]. No shutdown cancels it or waits for it, so it suits reads and name lookups.
///
/// # Errors
///
/// If the system refuses a new thread, and the pool has none that could run the job later.
#[track_caller]
pub fn spawn_blocking<R: Send + 'static>(
    job: impl FnOnce() -> R + Send + 'static,
) -> io::Result<JoinHandle<R>> {
    spawn(None, AtShutdown::Detach, TaskBuilder::new(), job)
}

/// As [`spawn_blocking`], for a write or another change that must not be cut off: the shutdown of
/// this thread's runtime waits for it, even if nobody awaits the handle any more.
///
/// # Errors
///
/// Those of [`spawn_blocking`].
#[track_caller]
pub fn spawn_mandatory<R: Send + 'static>(
    job: impl FnOnce() -> R + Send + 'static,
) -> io::Result<JoinHandle<R>> {
    spawn(None, AtShutdown::Wait, TaskBuilder::new(), job)
}

fn spawn<R: Send + 'static>(
    pool: Option<&BlockingPool>,
    at_shutdown: AtShutdown,
    task: TaskBuilder,
    job: impl FnOnce() -> R + Send + 'static,
) -> io::Result<JoinHandle<R>> {
    let future = async move { context::allow_blocking(job) };
    let (task, handle) = task.kind(TaskKind::Blocking).build(future, Once);
    submit(pool, at_shutdown, task).map(|()| handle)
}

fn submit(
    pool: Option<&BlockingPool>,
    at_shutdown: AtShutdown,
    task: Runnable<Once>,
) -> io::Result<()> {
    if let Some(backend) = backend::current() {
        let is_mandatory = matches!(at_shutdown, AtShutdown::Wait);
        let run = Box::new(move || {
            task.run();
        });
        backend.submit(backend::Job { run, is_mandatory });
        return Ok(());
    }
    // A closed driver will do: its runtime may still be waiting for the job that called us.
    let driver = current::entered();
    // In this order: run or dropped, the task wakes its waiter before a paused clock may jump.
    let work = (task, driver.as_ref().map(JobGuard::new));
    let job = Job::new(at_shutdown, move || {
        let (task, _guard) = { work };
        task.run();
    });
    let pool = pool.or(driver.as_ref().map(|driver| &driver.blocking));
    let pool = pool.unwrap_or_else(|| BlockingPool::global());
    pool.0.submit(job).map_err(|refused| refused.1)
}

/// The scheduler of a task that ends in its first poll, and so is never woken.
struct Once;

impl Schedule for Once {
    fn schedule(_: Runnable<Self>) {}
}

/// A bounded set of threads that start when there is a job and retire when there is none.
///
/// Clones share one pool.
#[derive(Clone, Debug)]
pub struct BlockingPool(Arc<ThreadPool>);

impl BlockingPool {
    /// The limit of the process-wide pool.
    pub const DEFAULT_MAX_THREADS: usize = 512;
    /// How long a thread of the process-wide pool stays idle before it retires.
    pub const DEFAULT_KEEP_ALIVE: Duration = Duration::from_secs(10);

    /// The process-wide pool. Nothing waits for it when the process exits.
    pub fn global() -> &'static Self {
        static GLOBAL: LazyLock<BlockingPool> = LazyLock::new(BlockingPool::with_defaults);
        &GLOBAL
    }

    pub(crate) fn with_defaults() -> Self {
        let starter = ThreadStarter::named("wakeline-block");
        Self::new(Self::DEFAULT_MAX_THREADS, Self::DEFAULT_KEEP_ALIVE, starter)
    }

    /// A pool with no thread yet. Jobs beyond `max_threads` wait their turn.
    ///
    /// # Panics
    ///
    /// If `max_threads` is 0.
    #[track_caller]
    pub fn new(max_threads: usize, keep_alive: Duration, starter: ThreadStarter) -> Self {
        assert!(max_threads > 0, "a blocking pool needs at least one thread");
        Self(ThreadPool::new(max_threads, keep_alive, starter))
    }

    /// The pool as a lender of threads, which count towards its limit.
    pub fn as_source(&self) -> Arc<dyn ThreadSource> {
        self.0.clone()
    }

    /// Runs `job` as the task that `task` describes. An abort or a shutdown cancels it only until
    /// it starts. The calling thread's paused clock does not jump until it has ended.
    ///
    /// # Errors
    ///
    /// Those of [`spawn_blocking`].
    pub fn spawn<R: Send + 'static>(
        &self,
        task: TaskBuilder,
        job: impl FnOnce() -> R + Send + 'static,
    ) -> io::Result<JoinHandle<R>> {
        spawn(Some(self), AtShutdown::Cancel, task, job)
    }

    /// Cancels the jobs from [`spawn`](Self::spawn) that have not started. Waits up to `timeout` for
    /// those that have, and for the [mandatory](spawn_mandatory) ones.
    ///
    /// # Panics
    ///
    /// For the [`global`](Self::global) pool, which other code relies on.
    pub fn shutdown(&self, timeout: Option<Duration>) {
        assert!(
            !Arc::ptr_eq(&self.0, &Self::global().0),
            "the process-wide pool can't be shut down"
        );
        self.0.shutdown(timeout);
    }

    /// The threads that exist.
    pub fn threads(&self) -> usize {
        self.0.threads()
    }

    /// The threads that wait for a job.
    pub fn idle_threads(&self) -> usize {
        self.0.idle_threads()
    }

    /// The jobs that wait for a thread.
    pub fn queued(&self) -> usize {
        self.0.queued()
    }
}

impl AsRef<Arc<ThreadPool>> for BlockingPool {
    fn as_ref(&self) -> &Arc<ThreadPool> {
        &self.0
    }
}
