//! The executor that has threads of its own.

mod in_place;

use std::io;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::thread::available_parallelism;
use std::time::{Duration, Instant};

use wakeline_core::{ThreadStarter, context};
use wakeline_diagnostics::Monitor;
use wakeline_util::thread_pool::{AtShutdown, Job, ThreadPool};

use crate::scheduler::thread::serve;
use crate::scheduler::watchdog::WatchdogThread;
use crate::scheduler::{SharedRef, os};
use crate::{Config, Handle};
pub use in_place::block_in_place;

/// The limit and the idle time of spare threads, unless those come from elsewhere.
const MAX_SPARES: usize = 512;
const KEEP_ALIVE: Duration = Duration::from_secs(10);

/// Runs tasks on several threads, which steal work from each other.
///
/// A poll that blocks or computes for long holds up only its own task. Dropping the pool is
/// [`shutdown`](Self::shutdown) with no time limit.
///
/// ```
/// let pool = wakeline_executor::Pool::new(2.try_into()?)?;
/// let task = pool.handle().spawn(async { 6 * 7 });
/// assert_eq!(pool.handle().block_on(task)?, 42);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Pool {
    handle: Handle,
    threads: Arc<ThreadPool>,
    watchdog: WatchdogThread,
}

impl Pool {
    /// Starts a thread for each worker, and a watchdog.
    ///
    /// # Errors
    ///
    /// If a thread can't be started.
    pub fn new(workers: NonZeroUsize) -> io::Result<Self> {
        Self::with_config(
            workers,
            ThreadStarter::named("wakeline-worker"),
            &Config::new(),
        )
    }

    /// As [`new`](Self::new), with these settings and with the workers' threads from `starter`.
    ///
    /// # Errors
    ///
    /// If a thread can't be started, or `config` has a seed.
    pub fn with_config(
        workers: NonZeroUsize,
        starter: ThreadStarter,
        config: &Config,
    ) -> io::Result<Self> {
        let mut pool = Self::unstarted(workers, starter, config)?;
        pool.start()?;
        Ok(pool)
    }

    /// A pool with no thread until it is [started](Self::start), for an owner whose threads need
    /// its handle.
    ///
    /// # Errors
    ///
    /// If `config` has a seed.
    pub fn unstarted(
        workers: NonZeroUsize,
        starter: ThreadStarter,
        config: &Config,
    ) -> io::Result<Self> {
        if config.seed.is_some() {
            let reason =
                "a seed needs a current-thread runtime: the system decides how threads interleave";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, reason));
        }
        let count = workers.get();
        let threads = ThreadPool::new(count.saturating_add(MAX_SPARES), KEEP_ALIVE, starter);
        let source = config
            .spare_source
            .clone()
            .unwrap_or_else(|| threads.clone());
        Ok(Self {
            handle: Handle::new(SharedRef::with_pool(count, source, cap(count), config)),
            threads,
            watchdog: WatchdogThread::default(),
        })
    }

    /// Starts the threads of an [`unstarted`](Self::unstarted) pool.
    ///
    /// # Errors
    ///
    /// If a thread can't be started. The pool is then of no more use.
    pub fn start(&mut self) -> io::Result<()> {
        let shared = &self.handle.shared;
        if !self.watchdog.is_started() {
            for index in 0..shared.workers.regulars() {
                let shared = shared.clone();
                let job = Job::new(AtShutdown::Wait, move || serve(&shared, index));
                self.threads.start(job).map_err(|refused| refused.1)?;
            }
            self.watchdog = WatchdogThread::start(shared)?;
            Monitor::start(self.handle.clone())?;
        }
        Ok(())
    }

    /// The handle through which to spawn and block.
    pub fn handle(&self) -> &Handle {
        &self.handle
    }

    /// Cancels every task, and waits up to `timeout` for the workers to drop them and exit.
    ///
    /// A task that is being polled is cancelled when that poll returns. Inside async code this
    /// does not wait at all, and the workers finish in the background.
    pub fn shutdown(mut self, timeout: Option<Duration>) {
        self.stop(timeout);
    }

    fn stop(&mut self, timeout: Option<Duration>) {
        let shared = &self.handle.shared;
        if shared.is_closing() {
            return;
        }
        shared.close();
        // A thread in `block_in_place` may drop its own pool, whose workers then wait for its task.
        let may_wait = context::may_block() && !shared.pool().includes_this_thread();
        let timeout = if may_wait {
            timeout
        } else {
            Some(Duration::ZERO)
        };
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let has_ended =
            self.threads.shutdown(timeout) && may_wait && shared.pool().wait_until_vacant(deadline);
        shared.monitor.stop(has_ended);
        if has_ended {
            shared.stop_watchdog();
            self.watchdog.join();
        }
        shared.observers.tell(|observer| observer.on_shutdown());
    }
}

/// The cores that the workers and a cgroup's quota allow, if the machine has more.
fn cap(workers: usize) -> Option<usize> {
    let allowed = available_parallelism().map_or(workers, NonZeroUsize::get);
    let cores = workers.min(allowed);
    (cores < os::machine_cores().unwrap_or(allowed)).then_some(cores)
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.stop(None);
    }
}
