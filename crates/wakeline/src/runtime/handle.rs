//! Reaching a runtime from anywhere.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use wakeline_core::TaskBuilder;

use super::services::{Entered, Services};
use super::{Dump, RuntimeMetrics, TryCurrentError};
use crate::task::{JoinHandle, blocking};

/// A reference to a [`Runtime`](super::Runtime), for any thread.
///
/// It does not keep the runtime running. What is spawned after the shutdown is cancelled at once.
#[derive(Clone, Debug)]
pub struct Handle {
    pub(super) executor: wakeline_executor::Handle,
    pub(crate) services: Arc<Services>,
}

impl UnwindSafe for Handle {}
impl RefUnwindSafe for Handle {}

/// How a runtime runs its tasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RuntimeFlavor {
    /// On the thread that calls `block_on`.
    CurrentThread,
    /// On a work-stealing pool.
    MultiThread,
}

/// Keeps a runtime as its thread's current one. Drop guards in the reverse of their order.
#[derive(Debug)]
#[must_use = "the thread leaves the runtime when the guard is dropped"]
pub struct EnterGuard<'a> {
    _executor: wakeline_executor::EnterGuard,
    _services: Entered<'a>,
}

impl Handle {
    /// The runtime that this thread belongs to or has entered.
    ///
    /// # Panics
    ///
    /// If there is none.
    #[track_caller]
    pub fn current() -> Self {
        match Self::try_current() {
            Ok(handle) => handle,
            Err(error) => panic!("{error}"),
        }
    }

    /// The runtime that this thread belongs to or has entered, if any.
    pub fn try_current() -> Result<Self, TryCurrentError> {
        let executor = wakeline_executor::Handle::try_current()?;
        let services = Services::current().ok_or_else(TryCurrentError::default)?;
        Ok(Self { executor, services })
    }

    /// Makes this the thread's current runtime, for [`spawn`](crate::spawn) and the like, until
    /// the guard is dropped.
    pub fn enter(&self) -> EnterGuard<'_> {
        EnterGuard {
            _services: self.services.enter(),
            _executor: self.executor.enter(),
        }
    }

    /// Spawns a task. Dropping the handle detaches it.
    #[inline]
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        self.executor.spawn(future)
    }

    /// Runs `job` on this runtime's blocking pool. See [`spawn_blocking`](crate::task::spawn_blocking).
    #[track_caller]
    pub fn spawn_blocking<F, R>(&self, job: F) -> JoinHandle<R>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        blocking::spawn_on(Some(self), TaskBuilder::new(), job)
    }

    /// Runs `future` on this thread until it is ready.
    ///
    /// Its timers and sockets always work. The tasks of a current-thread runtime, though, run only
    /// while some thread is in [`Runtime::block_on`](super::Runtime::block_on).
    ///
    /// # Panics
    ///
    /// Inside an async task, except under [`block_in_place`](crate::task::block_in_place).
    #[track_caller]
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        let _services = self.services.enter();
        self.executor.block_on(future)
    }

    /// Lists the live tasks, and what each waits on. It waits for no worker, so it works from any
    /// thread while one is stuck.
    pub fn dump(&self) -> Dump {
        self.executor.dump()
    }

    /// A view of the runtime's counts.
    pub fn metrics(&self) -> RuntimeMetrics {
        RuntimeMetrics(self.clone())
    }

    /// How the runtime runs its tasks.
    pub fn runtime_flavor(&self) -> RuntimeFlavor {
        self.services.flavor
    }
}

impl AsRef<wakeline_executor::Handle> for Handle {
    fn as_ref(&self) -> &wakeline_executor::Handle {
        &self.executor
    }
}
