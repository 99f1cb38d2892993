//! Reaching a runtime from anywhere.

use std::fmt;

use super::settings::{NO_RUNTIME, require_blocking};
use super::{EnterGuard, Id, RuntimeFlavor, RuntimeMetrics};
use crate::task::JoinHandle;
use crate::task::blocking::spawn_job;
use crate::task::start::{Root, boxed_if_large, task};

/// A reference to a runtime, which is cheap to clone and can go to any thread.
///
/// It does not keep the runtime running. What is spawned after the shutdown is cancelled at once.
///
/// ```
/// # #[tokio::main] async fn main() {
/// let runtime = tokio::runtime::Handle::current();
/// let thread = std::thread::spawn(move || runtime.spawn(async { 42 }));
/// assert_eq!(thread.join().unwrap().await.unwrap(), 42);
/// # }
/// ```
#[derive(Clone, Debug)]
pub struct Handle(pub(crate) wakeline_runtime::Handle);

/// The thread is in no runtime.
#[derive(Debug)]
pub struct TryCurrentError(());

impl Handle {
    /// The runtime that this thread belongs to or has entered.
    ///
    /// # Panics
    ///
    /// If there is none, as on a thread from `std::thread::spawn`.
    /// [`try_current`](Self::try_current) doesn't.
    #[track_caller]
    pub fn current() -> Self {
        match Self::try_current() {
            Ok(handle) => handle,
            Err(error) => panic!("{error}"),
        }
    }

    /// The runtime that this thread belongs to or has entered, if any.
    pub fn try_current() -> Result<Self, TryCurrentError> {
        let current = wakeline_runtime::Handle::try_current();
        current.map(Self).map_err(|_| TryCurrentError(()))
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

    /// Starts `future` as a task of this runtime, from any thread, and returns a handle to await
    /// its output. Dropping the handle detaches the task.
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        boxed_if_large!(future: F => self.0.as_ref().spawn_with(task(), future))
    }

    /// Runs `func` on one of this runtime's threads that may block, and returns a handle to await
    /// its result. Once it has started it can't be aborted, and a shutdown waits for it.
    #[track_caller]
    pub fn spawn_blocking<F, R>(&self, func: F) -> JoinHandle<R>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        boxed_if_large!(func: F as Box::new => spawn_job(Some(self), None, func))
    }

    /// Blocks this thread until `future` is ready, and runs no other task on it.
    ///
    /// The tasks, timers and sockets of a current-thread runtime work only while some thread is in
    /// [`Runtime::block_on`](super::Runtime::block_on).
    ///
    /// # Panics
    ///
    /// Inside async code, except under `block_in_place`, and if `future` panics.
    #[track_caller]
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        require_blocking();
        boxed_if_large!(future: F => self.0.block_on(Root { future }))
    }

    /// How the runtime runs its tasks.
    pub fn runtime_flavor(&self) -> RuntimeFlavor {
        self.0.runtime_flavor()
    }

    /// An id that no other runtime of the process has.
    pub fn id(&self) -> Id {
        self.0.id()
    }

    /// The name from [`Builder::name`](super::Builder::name).
    pub fn name(&self) -> Option<&str> {
        self.0.name()
    }

    /// A view of the runtime's counts.
    pub fn metrics(&self) -> RuntimeMetrics {
        RuntimeMetrics(self.0.metrics())
    }
}

impl TryCurrentError {
    /// Always true, since there is no other cause.
    pub fn is_missing_context(&self) -> bool {
        true
    }

    /// Always false: wakeline's context still works while a thread's locals are destroyed.
    pub fn is_thread_local_destroyed(&self) -> bool {
        false
    }
}

impl fmt::Display for TryCurrentError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(NO_RUNTIME)
    }
}

impl std::error::Error for TryCurrentError {}
