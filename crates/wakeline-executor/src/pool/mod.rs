//! The executor that has threads of its own.

mod in_place;
pub(crate) mod threads;

use std::io;
use std::num::NonZeroUsize;
use std::time::Duration;

use wakeline_core::{ThreadStarter, context};
use wakeline_diagnostics::Monitor;
use wakeline_util::thread_pool::ThreadPool;

use crate::scheduler::SharedRef;
use crate::scheduler::watchdog::WatchdogThread;
use crate::{Config, Handle};
pub use in_place::block_in_place;

/// How long a thread that has lost its worker waits for another before it exits.
const KEEP_ALIVE: Duration = Duration::from_secs(10);

/// Runs tasks on several threads, which steal work from each other.
///
/// A worker that blocks holds up only the task that blocks it. Dropping the pool is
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

    /// A pool with no thread yet, for an owner whose threads need its handle.
    #[doc(hidden)]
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
        let threads = ThreadPool::new(usize::MAX, KEEP_ALIVE, starter);
        Ok(Self {
            handle: Handle::new(SharedRef::with_pool(workers.get(), threads, config)),
            watchdog: WatchdogThread::default(),
        })
    }

    /// Starts the threads of an [`unstarted`](Self::unstarted) pool.
    #[doc(hidden)]
    pub fn start(&mut self) -> io::Result<()> {
        let shared = &self.handle.shared;
        if !self.watchdog.is_started() {
            (shared.workers.iter()).try_for_each(|_| threads::start(shared))?;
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
        let threads = threads::parts(shared).0;
        // A thread in `block_in_place` may drop its own pool, whose workers then wait for its task.
        let may_wait = context::may_block() && !threads.is_current();
        let timeout = if may_wait {
            timeout
        } else {
            Some(Duration::ZERO)
        };
        let has_ended = threads.shutdown(timeout) && may_wait;
        shared.monitor.stop(has_ended);
        if has_ended {
            shared.stop_watchdog();
            self.watchdog.join();
        }
        shared.observers.tell(|observer| observer.on_shutdown());
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.stop(None);
    }
}
