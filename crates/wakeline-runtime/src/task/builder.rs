//! Tasks with names and priorities.

use wakeline_core::{Priority, TaskBuilder};
use wakeline_executor as executor;

use super::{JoinHandle, blocking};
use crate::Handle;

/// Spawns a task with a priority, or with a name, which dumps, warnings and traces show.
///
/// ```
/// # wakeline_runtime::block_on(async {
/// let task = wakeline_runtime::task::Builder::new().name("answer").spawn(async { 42 });
/// assert_eq!(task.await.unwrap(), 42);
/// # });
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Builder<'a> {
    name: Option<&'a str>,
    priority: Option<Priority>,
}

impl<'a> Builder<'a> {
    /// A builder with no name.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the name.
    pub fn name(self, name: &'a str) -> Self {
        let name = Some(name);
        Self { name, ..self }
    }

    /// Sets the priority, which the task's children inherit. The default is the caller's.
    pub fn priority(self, priority: Priority) -> Self {
        let priority = Some(priority);
        Self { priority, ..self }
    }

    #[track_caller]
    fn task(self) -> TaskBuilder {
        let task = self
            .name
            .into_iter()
            .fold(TaskBuilder::new(), TaskBuilder::name);
        self.priority.into_iter().fold(task, TaskBuilder::priority)
    }

    /// As [`spawn`](super::spawn).
    #[track_caller]
    pub fn spawn<F>(self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        self.spawn_on(future, &executor::Handle::current())
    }

    /// Spawns through a [`Handle`] or a [`Spawner`](crate::Spawner).
    #[track_caller]
    pub fn spawn_on<F>(
        self,
        future: F,
        handle: &impl AsRef<executor::Handle>,
    ) -> JoinHandle<F::Output>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        handle.as_ref().spawn_with(self.task(), future)
    }

    /// As [`spawn_local`](super::spawn_local).
    #[track_caller]
    pub fn spawn_local<F: Future + 'static>(self, future: F) -> JoinHandle<F::Output> {
        executor::Handle::current().spawn_local_with(self.task(), future)
    }

    /// As [`spawn_blocking`](super::spawn_blocking).
    #[track_caller]
    pub fn spawn_blocking<F, R>(self, job: F) -> JoinHandle<R>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        blocking::spawn_blocking_with(Handle::try_current().ok().as_ref(), self.task(), job)
    }
}
