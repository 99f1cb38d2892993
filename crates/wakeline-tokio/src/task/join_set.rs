//! The executor's `JoinSet`, with this package's ways to spawn.

use std::fmt;
use std::task::{Context, Poll};

#[cfg(all(tokio_unstable, feature = "tracing"))]
pub use super::builder::SetBuilder as Builder;
use super::{AbortHandle, Id, JoinError, LocalSet};
use crate::runtime::Handle;
use crate::task::start::boxed_if_large;

/// Tasks whose results come in the order in which they finish. Dropping the set aborts them.
///
/// A task stays in the set, and keeps its result in memory, until that result is taken.
///
/// ```
/// # #[tokio::main] async fn main() {
/// let mut set = tokio::task::JoinSet::new();
/// for n in 1..=3 {
///     set.spawn(async move { n * n });
/// }
/// let mut sum = 0;
/// while let Some(square) = set.join_next().await {
///     sum += square.unwrap();
/// }
/// assert_eq!(sum, 14);
/// # }
/// ```
pub struct JoinSet<T>(pub(super) wakeline_executor::JoinSet<T>);

impl<T> JoinSet<T> {
    /// An empty set.
    pub fn new() -> Self {
        Self(wakeline_executor::JoinSet::new())
    }

    /// The tasks whose results have not been taken.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether every result has been taken.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<T: 'static> JoinSet<T> {
    /// Starts a task on this thread's runtime, and adds it to the set. The handle can abort it.
    ///
    /// # Panics
    ///
    /// Outside a runtime.
    #[track_caller]
    pub fn spawn<F>(&mut self, task: F) -> AbortHandle
    where
        F: Future<Output = T> + Send + 'static,
        T: Send,
    {
        boxed_if_large!(task: F => self.0.insert(super::spawn(task)))
    }

    /// Starts a task on the runtime of `handle`, and adds it to the set.
    #[track_caller]
    pub fn spawn_on<F>(&mut self, task: F, handle: &Handle) -> AbortHandle
    where
        F: Future<Output = T> + Send + 'static,
        T: Send,
    {
        boxed_if_large!(task: F => self.0.insert(handle.spawn(task)))
    }

    /// Starts a task that stays on this thread, and adds it to the set.
    ///
    /// # Panics
    ///
    /// Where [`spawn_local`](super::spawn_local) does: outside a `LocalSet` or a `LocalRuntime`.
    #[track_caller]
    pub fn spawn_local<F: Future<Output = T> + 'static>(&mut self, task: F) -> AbortHandle {
        boxed_if_large!(task: F => self.0.insert(super::spawn_local(task)))
    }

    /// Starts a task in `local_set`, and adds it to this set. It runs only while `local_set` does.
    #[track_caller]
    pub fn spawn_local_on<F>(&mut self, task: F, local_set: &LocalSet) -> AbortHandle
    where
        F: Future<Output = T> + 'static,
    {
        boxed_if_large!(task: F => self.0.insert(local_set.spawn_local(task)))
    }

    /// Runs `f` on a thread where it may block, and adds that job to the set. Once it has started,
    /// neither an abort nor the drop of the set stops it.
    #[track_caller]
    pub fn spawn_blocking<F>(&mut self, f: F) -> AbortHandle
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send,
    {
        self.0.insert(super::spawn_blocking(f))
    }

    /// As [`spawn_blocking`](Self::spawn_blocking), on the threads of the runtime of `handle`.
    #[track_caller]
    pub fn spawn_blocking_on<F>(&mut self, f: F, handle: &Handle) -> AbortHandle
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send,
    {
        self.0.insert(handle.spawn_blocking(f))
    }

    /// Waits for a task to finish, and takes its result. It is `None` at once if the set is empty,
    /// and an error for a task that panicked or was aborted.
    ///
    /// # Cancel safety
    ///
    /// If the future is dropped, no result has been taken from the set.
    pub async fn join_next(&mut self) -> Option<Result<T, JoinError>> {
        self.0.join_next().await
    }

    /// Waits for a task to finish, and takes its id and its result. An error has the id too. It is
    /// `None` at once if the set is empty.
    ///
    /// # Cancel safety
    ///
    /// If the future is dropped, no result has been taken from the set.
    pub async fn join_next_with_id(&mut self) -> Option<Result<(Id, T), JoinError>> {
        self.0.join_next_with_id().await
    }

    /// Takes the result of a task that has finished already. It is `None` if there is none, whether
    /// or not others are still running.
    pub fn try_join_next(&mut self) -> Option<Result<T, JoinError>> {
        self.0.try_join_next()
    }

    /// As [`try_join_next`](Self::try_join_next), with the task's id.
    pub fn try_join_next_with_id(&mut self) -> Option<Result<(Id, T), JoinError>> {
        self.0.try_join_next_with_id()
    }

    /// The poll form of [`join_next`](Self::join_next). Only the waker of the latest call is woken.
    pub fn poll_join_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<T, JoinError>>> {
        self.0.poll_join_next(cx)
    }

    /// The poll form of [`join_next_with_id`](Self::join_next_with_id).
    pub fn poll_join_next_with_id(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<(Id, T), JoinError>>> {
        self.0.poll_join_next_with_id(cx)
    }

    /// Waits for every task, and returns their outputs in the order in which they finished.
    ///
    /// # Panics
    ///
    /// If a task panics or is cancelled. The others are then aborted.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future aborts the tasks, and loses the outputs so far.
    pub async fn join_all(self) -> Vec<T> {
        self.0.join_all().await
    }

    /// Aborts every task, and waits until they have all ended. Their results and panics are
    /// discarded.
    ///
    /// # Cancel safety
    ///
    /// If the future is dropped, the tasks that are left stay in the set, aborted.
    pub async fn shutdown(&mut self) {
        self.0.shutdown().await;
    }

    /// Aborts every task. They stay in the set until their results are taken.
    pub fn abort_all(&mut self) {
        self.0.abort_all();
    }

    /// Empties the set, and lets its tasks go on.
    pub fn detach_all(&mut self) {
        self.0.detach_all();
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

/// Spawns each future.
impl<T: Send + 'static, F: Future<Output = T> + Send + 'static> Extend<F> for JoinSet<T> {
    #[track_caller]
    fn extend<I: IntoIterator<Item = F>>(&mut self, futures: I) {
        for future in futures {
            self.spawn(future);
        }
    }
}

/// Spawns each future.
impl<T: Send + 'static, F: Future<Output = T> + Send + 'static> FromIterator<F> for JoinSet<T> {
    #[track_caller]
    fn from_iter<I: IntoIterator<Item = F>>(futures: I) -> Self {
        let mut set = Self::new();
        set.extend(futures);
        set
    }
}
