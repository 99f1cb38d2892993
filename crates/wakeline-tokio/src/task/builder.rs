//! Tasks with names, which dumps, warnings and the console show.

use std::io;

use wakeline_core::TaskBuilder;

use super::blocking::spawn_job;
use super::local::spawn_here;
use super::start::{boxed_if_large, task};
use super::{AbortHandle, JoinHandle, JoinSet, LocalSet};
use crate::runtime::{Handle, settings};

/// Spawns a task with a name. No method fails: each panics where its counterpart does.
#[derive(Debug, Default)]
pub struct Builder<'a> {
    name: Option<&'a str>,
}

impl<'a> Builder<'a> {
    /// A builder with no name.
    pub fn new() -> Self {
        Self::default()
    }

    /// A builder with this name.
    pub fn name(&self, name: &'a str) -> Self {
        Self { name: Some(name) }
    }

    #[track_caller]
    fn task(self) -> TaskBuilder {
        self.name.into_iter().fold(task(), TaskBuilder::name)
    }

    /// As [`spawn`](super::spawn).
    #[track_caller]
    pub fn spawn<F>(self, future: F) -> io::Result<JoinHandle<F::Output>>
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        settings::require_executor();
        Ok(boxed_if_large!(future: F => wakeline_executor::spawn_with(self.task(), future)))
    }

    /// As [`Handle::spawn`].
    #[track_caller]
    pub fn spawn_on<F>(self, future: F, handle: &Handle) -> io::Result<JoinHandle<F::Output>>
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        Ok(boxed_if_large!(future: F => handle.0.as_ref().spawn_with(self.task(), future)))
    }

    /// As [`spawn_local`](super::spawn_local).
    #[track_caller]
    pub fn spawn_local<F: Future + 'static>(self, future: F) -> io::Result<JoinHandle<F::Output>> {
        Ok(boxed_if_large!(future: F => spawn_here(self.task(), future)))
    }

    /// As [`LocalSet::spawn_local`].
    #[track_caller]
    pub fn spawn_local_on<F: Future + 'static>(
        self,
        future: F,
        local_set: &LocalSet,
    ) -> io::Result<JoinHandle<F::Output>> {
        Ok(boxed_if_large!(future: F => local_set.0.spawn(self.task(), future)))
    }

    /// As [`spawn_blocking`](super::spawn_blocking).
    #[track_caller]
    pub fn spawn_blocking<F, R>(self, function: F) -> io::Result<JoinHandle<R>>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        let runtime = Handle::try_current().ok();
        Ok(
            boxed_if_large!(function: F as Box::new => spawn_job(runtime.as_ref(), self.name, function)),
        )
    }

    /// As [`Handle::spawn_blocking`].
    #[track_caller]
    pub fn spawn_blocking_on<F, R>(self, function: F, handle: &Handle) -> io::Result<JoinHandle<R>>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        Ok(boxed_if_large!(function: F as Box::new => spawn_job(Some(handle), self.name, function)))
    }
}

/// Adds a task with a name to a [`JoinSet`]. Each method spawns as [`task::Builder`](Builder)'s does.
#[derive(Debug)]
#[must_use = "a builder does nothing until it spawns"]
pub struct SetBuilder<'a, T> {
    set: &'a mut JoinSet<T>,
    task: Builder<'a>,
}

impl<T: 'static> JoinSet<T> {
    /// Describes a task to add to the set.
    pub fn build_task(&mut self) -> SetBuilder<'_, T> {
        let task = Builder::new();
        SetBuilder { set: self, task }
    }
}

impl<'a, T: 'static> SetBuilder<'a, T> {
    /// Names the task.
    pub fn name(self, name: &'a str) -> Self {
        let task = self.task.name(name);
        Self { task, ..self }
    }

    /// As [`JoinSet::spawn`].
    #[track_caller]
    pub fn spawn<F>(self, future: F) -> io::Result<AbortHandle>
    where
        F: Future<Output = T> + Send + 'static,
        T: Send,
    {
        Ok(self.set.0.insert(self.task.spawn(future)?))
    }

    /// As [`JoinSet::spawn_on`].
    #[track_caller]
    pub fn spawn_on<F>(self, future: F, handle: &Handle) -> io::Result<AbortHandle>
    where
        F: Future<Output = T> + Send + 'static,
        T: Send,
    {
        Ok(self.set.0.insert(self.task.spawn_on(future, handle)?))
    }

    /// As [`JoinSet::spawn_local`].
    #[track_caller]
    pub fn spawn_local<F: Future<Output = T> + 'static>(
        self,
        future: F,
    ) -> io::Result<AbortHandle> {
        Ok(self.set.0.insert(self.task.spawn_local(future)?))
    }

    /// As [`JoinSet::spawn_local_on`].
    #[track_caller]
    pub fn spawn_local_on<F: Future<Output = T> + 'static>(
        self,
        future: F,
        local_set: &LocalSet,
    ) -> io::Result<AbortHandle> {
        Ok(self
            .set
            .0
            .insert(self.task.spawn_local_on(future, local_set)?))
    }

    /// As [`JoinSet::spawn_blocking`].
    #[track_caller]
    pub fn spawn_blocking<F>(self, f: F) -> io::Result<AbortHandle>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send,
    {
        Ok(self.set.0.insert(self.task.spawn_blocking(f)?))
    }

    /// As [`JoinSet::spawn_blocking_on`].
    #[track_caller]
    pub fn spawn_blocking_on<F>(self, f: F, handle: &Handle) -> io::Result<AbortHandle>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send,
    {
        Ok(self.set.0.insert(self.task.spawn_blocking_on(f, handle)?))
    }
}
