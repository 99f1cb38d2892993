//! Tasks that are awaited as they finish, and aborted together.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::{fmt, mem, panic};

use futures_task::ArcWake;
use wakeline_core::wait::{self, Wait};
use wakeline_core::{AbortHandle, JoinError, JoinHandle, TaskId, budget};
use wakeline_util::Slab;
use wakeline_util::mailbox::Mailbox;

use crate::Handle;

/// A set of tasks whose results come in the order in which they finish.
///
/// Dropping the set aborts the tasks that are still in it.
pub struct JoinSet<T> {
    handles: Slab<JoinHandle<T>>,
    /// The keys of the tasks that have ended.
    finished: Mailbox<usize>,
}

/// The join waker of one task. A task wakes it once, when it ends.
struct JoinWaker {
    key: usize,
    finished: Mailbox<usize>,
}

impl ArcWake for JoinWaker {
    fn wake_by_ref(this: &Arc<Self>) {
        this.finished.send(this.key);
    }
}

impl<T> JoinSet<T> {
    /// An empty set.
    pub fn new() -> Self {
        Self {
            handles: Slab::new(),
            finished: Mailbox::default(),
        }
    }

    /// The tasks whose results have not been taken.
    pub fn len(&self) -> usize {
        self.handles.len()
    }

    /// Whether every result has been taken.
    pub fn is_empty(&self) -> bool {
        self.handles.is_empty()
    }

    /// Adds a task that was spawned some other way: with a name, or on another executor.
    pub fn insert(&mut self, mut handle: JoinHandle<T>) -> AbortHandle {
        let join_waker = JoinWaker {
            key: self.handles.vacant_key(),
            finished: self.finished.clone(),
        };
        let waker = futures_task::waker(Arc::new(join_waker));
        if handle
            .poll_finished(&mut Context::from_waker(&waker))
            .is_ready()
        {
            waker.wake();
        }
        let abort = handle.abort_handle();
        self.handles.insert(handle);
        abort
    }

    /// Waits for a task to finish. Returns `None` if the set is empty.
    ///
    /// # Cancel safety
    ///
    /// If the future is dropped, no result has been taken.
    pub async fn join_next(&mut self) -> Option<Result<T, JoinError>> {
        poll_fn(|cx| self.poll_join_next(cx)).await
    }

    /// As [`join_next`](Self::join_next), with the task's id, and as safe to cancel.
    pub async fn join_next_with_id(&mut self) -> Option<Result<(TaskId, T), JoinError>> {
        poll_fn(|cx| self.poll_join_next_with_id(cx)).await
    }

    /// The result of a task that has finished already, if there is one.
    pub fn try_join_next(&mut self) -> Option<Result<T, JoinError>> {
        self.try_join_next_with_id().map(without_id)
    }

    /// As [`try_join_next`](Self::try_join_next), with the task's id.
    pub fn try_join_next_with_id(&mut self) -> Option<Result<(TaskId, T), JoinError>> {
        let key = self.finished.try_recv()?;
        Some(self.take(key))
    }

    /// The poll form of [`join_next`](Self::join_next).
    pub fn poll_join_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<T, JoinError>>> {
        Poll::Ready(ready!(self.poll_join_next_with_id(cx)).map(without_id))
    }

    /// The poll form of [`join_next_with_id`](Self::join_next_with_id).
    pub fn poll_join_next_with_id(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<(TaskId, T), JoinError>>> {
        if self.is_empty() {
            return Poll::Ready(None);
        }
        let finished = budget::poll_with(cx, |cx| {
            let finished = self.finished.poll_recv(cx);
            if finished.is_pending() {
                wait::note(Wait::JOIN_SET);
            }
            finished
        });
        finished.map(|key| key.map(|key| self.take(key)))
    }

    fn take(&mut self, key: usize) -> Result<(TaskId, T), JoinError> {
        let mut handle = self.handles.remove(key);
        let cx = &mut Context::from_waker(Waker::noop());
        match budget::unconstrained(|| Pin::new(&mut handle).poll(cx)) {
            Poll::Ready(result) => result.map(|output| (handle.id(), output)),
            Poll::Pending => unreachable!("a task announces itself only when it has ended"),
        }
    }

    /// Waits for every task, and returns the outputs in the order in which they came.
    ///
    /// # Panics
    ///
    /// If a task panicked or was cancelled. The others are then aborted.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future aborts the tasks, and loses the outputs so far.
    pub async fn join_all(mut self) -> Vec<T> {
        let mut outputs = Vec::with_capacity(self.len());
        while let Some(result) = self.join_next().await {
            match result.map_err(JoinError::try_into_panic) {
                Ok(output) => outputs.push(output),
                Err(Ok(payload)) => panic::resume_unwind(payload),
                Err(Err(cancelled)) => panic!("{cancelled}"),
            }
        }
        outputs
    }

    /// Aborts every task, and waits until they have all ended. Their results are dropped.
    ///
    /// # Cancel safety
    ///
    /// If the future is dropped, the tasks that have not yet ended stay in the set, aborted.
    pub async fn shutdown(&mut self) {
        self.abort_all();
        while self.join_next().await.is_some() {}
    }

    /// Aborts every task. They stay in the set until their results are taken.
    pub fn abort_all(&mut self) {
        self.handles.iter().for_each(JoinHandle::abort);
    }

    /// Empties the set, and lets its tasks go on.
    pub fn detach_all(&mut self) {
        // A task that is ending may still announce itself, so the list is replaced too.
        self.finished = Mailbox::default();
        drop(mem::take(&mut self.handles));
    }
}

impl<T: 'static> JoinSet<T> {
    /// Spawns a task on the current executor, as [`spawn`](crate::spawn) does, and adds it.
    #[track_caller]
    pub fn spawn<F>(&mut self, future: F) -> AbortHandle
    where
        F: Future<Output = T> + Send + 'static,
        T: Send,
    {
        self.insert(crate::spawn(future))
    }

    /// Spawns a task on the executor of `handle`, and adds it.
    #[track_caller]
    pub fn spawn_on<F>(&mut self, future: F, handle: &impl AsRef<Handle>) -> AbortHandle
    where
        F: Future<Output = T> + Send + 'static,
        T: Send,
    {
        self.insert(handle.as_ref().spawn(future))
    }

    /// Spawns a task as [`spawn_local`](crate::spawn_local) does, and adds it.
    #[track_caller]
    pub fn spawn_local<F: Future<Output = T> + 'static>(&mut self, future: F) -> AbortHandle {
        self.insert(crate::spawn_local(future))
    }
}

fn without_id<T>(result: Result<(TaskId, T), JoinError>) -> Result<T, JoinError> {
    result.map(|(_, output)| output)
}

impl<T> Default for JoinSet<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Drop for JoinSet<T> {
    fn drop(&mut self) {
        self.abort_all();
    }
}

impl<T> fmt::Debug for JoinSet<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinSet").field("len", &self.len()).finish()
    }
}

/// Spawns each future on the current executor.
impl<F: Future<Output: Send + 'static> + Send + 'static> Extend<F> for JoinSet<F::Output> {
    #[track_caller]
    fn extend<I: IntoIterator<Item = F>>(&mut self, futures: I) {
        for future in futures {
            self.spawn(future);
        }
    }
}

/// Spawns each future on the current executor.
impl<F: Future<Output: Send + 'static> + Send + 'static> FromIterator<F> for JoinSet<F::Output> {
    #[track_caller]
    fn from_iter<I: IntoIterator<Item = F>>(futures: I) -> Self {
        let mut set = Self::new();
        set.extend(futures);
        set
    }
}
