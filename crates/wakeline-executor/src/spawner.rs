//! The sending end of an executor.

use std::sync::atomic::Ordering::{AcqRel, Relaxed};

use futures_task::{FutureObj, LocalFutureObj, LocalSpawn, Spawn, SpawnError};
use wakeline_core::{JoinHandle, TaskBuilder};

use crate::Handle;

/// Gives tasks to an [`Executor`](crate::Executor), from any thread.
///
/// While one exists more tasks may come, so [`Executor::run`](crate::Executor::run) goes on.
#[derive(Debug)]
pub struct Spawner(Handle);

impl Spawner {
    pub(crate) fn new(handle: Handle) -> Self {
        handle.shared.spawners.fetch_add(1, Relaxed);
        Self(handle)
    }

    /// Spawns a task. Dropping the handle detaches it. If the executor is gone, the task is
    /// cancelled at once.
    #[inline]
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        self.0.spawn(future)
    }

    /// Spawns a task that need not be `Send`, and ties the executor to this thread.
    ///
    /// # Panics
    ///
    /// If the executor belongs to another thread.
    #[track_caller]
    pub fn spawn_local<F: Future + 'static>(&self, future: F) -> JoinHandle<F::Output> {
        self.0.spawn_local(future)
    }

    /// The executor's handle, for named tasks, dumps and metrics.
    pub fn handle(&self) -> &Handle {
        &self.0
    }
}

impl Clone for Spawner {
    fn clone(&self) -> Self {
        Self::new(self.0.clone())
    }
}

impl Drop for Spawner {
    fn drop(&mut self) {
        if self.0.shared.spawners.fetch_sub(1, AcqRel) == 1 {
            self.0.shared.unpark_all();
        }
    }
}

impl Spawn for Spawner {
    #[track_caller]
    fn spawn_obj(&self, future: FutureObj<'static, ()>) -> Result<(), SpawnError> {
        self.status()?;
        self.spawn(future);
        Ok(())
    }

    fn status(&self) -> Result<(), SpawnError> {
        if self.0.shared.is_closing() {
            Err(SpawnError::shutdown())
        } else {
            Ok(())
        }
    }
}

/// `SpawnError` has only one reason, so it also stands for an executor of another thread.
impl LocalSpawn for Spawner {
    #[track_caller]
    fn spawn_local_obj(&self, future: LocalFutureObj<'static, ()>) -> Result<(), SpawnError> {
        self.status()?;
        let spawned = (self.0.shared.clone()).spawn_local(TaskBuilder::new(), future);
        spawned.map(drop).map_err(|_| SpawnError::shutdown())
    }

    fn status_local(&self) -> Result<(), SpawnError> {
        self.status()
    }
}

impl AsRef<Handle> for Spawner {
    fn as_ref(&self) -> &Handle {
        &self.0
    }
}
