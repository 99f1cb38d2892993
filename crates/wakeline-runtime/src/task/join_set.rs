//! The executor's `JoinSet`, joined to the blocking pool, which that layer does not know.

use std::fmt;
use std::ops::{Deref, DerefMut};

use wakeline_executor as executor;

use super::{AbortHandle, spawn_blocking};
use crate::Handle;

/// A set of tasks whose results come in the order in which they finish.
///
/// Dropping the set aborts the tasks that are still in it. Most methods are those of
/// [`executor::JoinSet`], to which it dereferences.
///
/// ```
/// # wakeline_runtime::block_on(async {
/// let mut set = wakeline_runtime::task::JoinSet::new();
/// set.spawn(async { 1 });
/// set.spawn_blocking(|| 2);
/// let mut sum = 0;
/// while let Some(result) = set.join_next().await {
///     sum += result.unwrap();
/// }
/// assert_eq!(sum, 3);
/// # });
/// ```
pub struct JoinSet<T>(executor::JoinSet<T>);

impl<T> JoinSet<T> {
    /// An empty set.
    pub fn new() -> Self {
        Self(executor::JoinSet::new())
    }

    /// See [`executor::JoinSet::join_all`].
    pub async fn join_all(self) -> Vec<T> {
        self.0.join_all().await
    }
}

impl<T: Send + 'static> JoinSet<T> {
    /// Starts a job as [`spawn_blocking`] does, and adds it.
    #[track_caller]
    pub fn spawn_blocking(&mut self, job: impl FnOnce() -> T + Send + 'static) -> AbortHandle {
        self.0.insert(spawn_blocking(job))
    }

    /// Starts a job on the blocking pool of `handle`, and adds it.
    #[track_caller]
    pub fn spawn_blocking_on(
        &mut self,
        job: impl FnOnce() -> T + Send + 'static,
        handle: &Handle,
    ) -> AbortHandle {
        self.0.insert(handle.spawn_blocking(job))
    }
}

impl<T> Deref for JoinSet<T> {
    type Target = executor::JoinSet<T>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T> DerefMut for JoinSet<T> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl<T> Default for JoinSet<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> fmt::Debug for JoinSet<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Spawns each future on the current runtime.
impl<F: Future<Output: Send + 'static> + Send + 'static> FromIterator<F> for JoinSet<F::Output> {
    #[track_caller]
    fn from_iter<I: IntoIterator<Item = F>>(futures: I) -> Self {
        Self(executor::JoinSet::from_iter(futures))
    }
}
