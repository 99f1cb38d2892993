//! A small tokio runtime, for libraries that look for one.

use std::io;

use tokio::runtime::{Builder, EnterGuard, Handle, Runtime};
use wakeline_sync::CancellationToken;

/// What a thread enters so that `tokio::spawn`, tokio's timers and its sockets work there.
///
/// `wakeline::runtime::Builder::tokio_context` sets one up for all of a runtime's threads. Use this
/// type with a bare executor. Dropping it [stops](Self::stop) the driver.
///
/// ```
/// use wakeline_compat::TokioContext;
///
/// let (context, driver) = TokioContext::new()?;
/// std::thread::spawn(|| driver.run());
///
/// let _entered = context.enter();
/// let answer = wakeline::executor::block_on(tokio::spawn(async { 42 }))?;
/// assert_eq!(answer, 42);
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct TokioContext {
    handle: Handle,
    stop: CancellationToken,
}

/// Runs the tasks, timers and sockets of a [`TokioContext`]. It needs a thread of its own.
#[derive(Debug)]
#[must_use = "nothing of tokio's makes progress until `run` is called"]
pub struct TokioDriver {
    /// Taken by the drop.
    runtime: Option<Runtime>,
    stop: CancellationToken,
}

/// Keeps a thread in a [`TokioContext`]. Drop guards in the reverse of their order.
#[derive(Debug)]
#[must_use = "the thread leaves the context when the guard is dropped"]
pub struct TokioGuard<'a> {
    _entered: Option<EnterGuard<'a>>,
}

impl TokioContext {
    /// A context, and the driver that must run for it.
    ///
    /// # Errors
    ///
    /// If the system refuses tokio a descriptor.
    pub fn new() -> io::Result<(Self, TokioDriver)> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let handle = runtime.handle().clone();
        let stop = CancellationToken::new();
        let driver = TokioDriver {
            runtime: Some(runtime),
            stop: stop.clone(),
        };
        Ok((Self { handle, stop }, driver))
    }

    /// Makes this the thread's tokio runtime, until the guard is dropped.
    pub fn enter(&self) -> TokioGuard<'_> {
        // tokio would panic in a thread-local's destructor, where a runtime may well be dropped.
        let exiting = Handle::try_current().is_err_and(|error| error.is_thread_local_destroyed());
        TokioGuard {
            _entered: (!exiting).then(|| self.handle.enter()),
        }
    }

    /// Tells the driver to cancel tokio's tasks and return. It does not wait for that.
    pub fn stop(&self) {
        self.stop.cancel();
    }
}

impl Drop for TokioContext {
    fn drop(&mut self) {
        self.stop();
    }
}

impl TokioDriver {
    /// Blocks until the context is stopped or dropped.
    ///
    /// # Panics
    ///
    /// Inside a tokio task.
    pub fn run(self) {
        if let Some(runtime) = &self.runtime {
            runtime.block_on(self.stop.cancelled());
        }
    }
}

impl Drop for TokioDriver {
    fn drop(&mut self) {
        // A plain drop would wait for a stuck DNS look-up, and panic inside a tokio task.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
