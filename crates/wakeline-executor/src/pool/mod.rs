//! The executor that has threads of its own.

mod crew;
mod in_place;

use std::io;
use std::num::NonZeroUsize;
use std::time::Duration;

use wakeline_core::{ThreadStarter, context};

use crate::scheduler::Shared;
use crate::scheduler::seats::Seats;
use crate::scheduler::watchdog::Watchdog;
use crate::scheduler::worker::Worker;
use crate::{Config, Handle};
pub(crate) use crew::Crew;
pub use in_place::block_in_place;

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
    watchdog: Watchdog,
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
        if config.seed.is_some() {
            let reason =
                "a seed needs a current-thread runtime: the system decides how threads interleave";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, reason));
        }
        let seats = Seats::new(Some(Crew::new(starter)));
        let shared = Shared::new(
            (0..workers.get()).map(Worker::in_pool).collect(),
            seats,
            config,
        );
        let mut pool = Self {
            handle: Handle { shared },
            watchdog: Watchdog::default(),
        };
        for _ in 0..workers.get() {
            crew::start_thread(&pool.handle.shared)?;
        }
        pool.watchdog = Watchdog::start(&pool.handle.shared)?;
        Ok(pool)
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
        let timeout = if context::may_block() {
            timeout
        } else {
            Some(Duration::ZERO)
        };
        if crew::dismiss(shared, timeout) {
            shared.idle.stop_watchdog();
            self.watchdog.join();
        }
        shared.observe(|observer| observer.on_shutdown());
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.stop(None);
    }
}
