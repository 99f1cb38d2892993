//! Reaching an executor from anywhere, and knowing the current one.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::pin;
use std::ptr;

use wakeline_core::context::scope::{self, Guard};
use wakeline_core::{JoinHandle, Runnable, TaskBuilder, TaskId, TaskKind, context};

use crate::block_on::{drive, root_task, run_root};
use crate::scheduler::external::External;
use crate::scheduler::{SharedRef, with_worker};
use crate::{Dump, Metrics, WorkerMetrics};

/// Spawns a task on the current executor. Dropping the handle detaches the task.
///
/// # Panics
///
/// If there is no current executor.
///
/// # What is refused
///
/// The task may move to another thread, so it can't hold an `Rc` across an await:
///
/// ```compile_fail
/// let local = std::rc::Rc::new(());
/// wakeline_executor::spawn(async move { drop(local) });
/// ```
///
/// It may outlive the caller, so it can't borrow:
///
/// ```compile_fail,E0373
/// let text = String::new();
/// wakeline_executor::spawn(async { text.len() });
/// ```
#[inline]
#[track_caller]
pub fn spawn<F>(future: F) -> JoinHandle<F::Output>
where
    F: Future + Send + 'static,
    F::Output: Send + 'static,
{
    Handle::current().shared.spawn(TaskBuilder::new(), future)
}

/// Spawns a task that need not be `Send` on the current executor, and ties that to this thread.
///
/// # Panics
///
/// If there is no current executor, it is a pool, or it belongs to another thread.
///
/// # What is refused
///
/// The task may outlive the caller, so it can't borrow:
///
/// ```compile_fail,E0373
/// let text = String::new();
/// wakeline_executor::spawn_local(async { text.len() });
/// ```
#[track_caller]
pub fn spawn_local<F: Future + 'static>(future: F) -> JoinHandle<F::Output> {
    Handle::current().spawn_local(future)
}

/// The id of the task that is running.
///
/// # Panics
///
/// Outside a spawned task or blocking job.
#[track_caller]
pub fn id() -> TaskId {
    try_id().expect("`task::id` was called outside a task; `task::try_id` allows that")
}

/// The id of the task that is running, if this is a spawned task or a blocking job.
pub fn try_id() -> Option<TaskId> {
    context::with_task(|task| (task.kind() != TaskKind::BlockOn).then(|| task.id()))?
}

/// The index of the worker that this thread is running, if it is running one.
///
/// It is below the count of workers: a spare thread shares a regular worker's index.
pub fn worker_index() -> Option<usize> {
    with_worker(|active| active.map(|_| context::worker_index()))
}

/// Spawns the task that `task` describes on the current executor.
///
/// # Panics
///
/// If there is none.
#[inline]
#[track_caller]
pub fn spawn_with<F>(task: TaskBuilder, future: F) -> JoinHandle<F::Output>
where
    F: Future + Send + 'static,
    F::Output: Send + 'static,
{
    Handle::current().shared.spawn(task, future)
}

/// A reference to an [`Executor`](crate::Executor) or a [`Pool`](crate::Pool).
///
/// It does not keep the executor running. A task that is spawned after the shutdown is cancelled
/// at once.
#[derive(Clone)]
pub struct Handle {
    pub(crate) shared: SharedRef,
}

wakeline_core::current!(Handle in Executor);

impl UnwindSafe for Handle {}
impl RefUnwindSafe for Handle {}

/// This thread is not running, and has not entered, an executor.
#[derive(Debug, Default, thiserror::Error)]
#[error(
    "no wakeline runtime is running on this thread: call this from a task or from `block_on`, \
     or use a `Handle`"
)]
#[non_exhaustive]
pub struct TryCurrentError;

impl Handle {
    pub(crate) fn new(shared: SharedRef) -> Self {
        Self { shared }
    }

    /// The executor that this thread is running or has entered.
    ///
    /// # Panics
    ///
    /// If there is none.
    #[inline]
    #[track_caller]
    pub fn current() -> Self {
        match Self::try_current() {
            Ok(handle) => handle,
            Err(error) => panic!("{error}"),
        }
    }

    /// The executor that this thread is running or has entered, if any.
    #[inline]
    pub fn try_current() -> Result<Self, TryCurrentError> {
        scope::with(Self::clone).ok_or(TryCurrentError)
    }

    /// Makes this the thread's current executor, until the guard is dropped.
    pub fn enter(&self) -> EnterGuard {
        let _scope = self.enter_scope().checking_order();
        EnterGuard { _scope }
    }

    pub(crate) fn enter_scope(&self) -> Guard {
        scope::enter_one(Self::new(self.shared.fork()))
    }

    /// Inside a runtime's `block_on`, the executor has been entered already.
    pub(crate) fn enter_unless_current(&self) -> Option<Guard> {
        let is_current = scope::with(|current: &Self| ptr::eq(&*current.shared, &*self.shared));
        (is_current != Some(true)).then(|| self.enter_scope())
    }

    /// Spawns a task. Dropping the handle detaches it.
    #[inline]
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        self.spawn_with(TaskBuilder::new(), future)
    }

    /// Spawns the task that `task` describes.
    #[inline]
    pub fn spawn_with<F>(&self, task: TaskBuilder, future: F) -> JoinHandle<F::Output>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        self.shared.clone().spawn(task, future)
    }

    /// Spawns a task that need not be `Send`, and ties the executor to this thread.
    ///
    /// # Panics
    ///
    /// If the executor is a pool, or belongs to another thread.
    #[track_caller]
    pub fn spawn_local<F: Future + 'static>(&self, future: F) -> JoinHandle<F::Output> {
        self.spawn_local_with(TaskBuilder::new(), future)
    }

    /// As [`spawn_local`](Self::spawn_local), for the task that `task` describes.
    #[track_caller]
    pub fn spawn_local_with<F: Future + 'static>(
        &self,
        task: TaskBuilder,
        future: F,
    ) -> JoinHandle<F::Output> {
        match self.shared.clone().spawn_local(task, future) {
            Ok(handle) => handle,
            Err(reason) => panic!("{reason}"),
        }
    }

    /// Runs `future` on this thread, with this as the current executor. It runs no other task, so
    /// those of an [`Executor`](crate::Executor) go on only while some thread runs that.
    ///
    /// # Panics
    ///
    /// Inside one of our tasks, except under [`block_in_place`](crate::block_in_place).
    #[track_caller]
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        let task = root_task();
        let _current = self.enter_unless_current();
        drive(pin!(future), |poll| {
            run_root(Some(&self.shared), task, poll)
        })
    }

    /// Shows a task that no worker runs in this executor's dumps, and to its observers.
    #[doc(hidden)]
    pub fn host(&self, task: &Runnable<External>) {
        External::attach(task, &self.shared);
    }

    /// Has a sleeping worker look for tasks, unless one is looking already.
    pub fn wake_idle_worker(&self) {
        self.shared.notify();
    }

    /// Aborts each spawned task that has ever returned `Pending`, and has not ended.
    pub fn abort_waiting_tasks(&self) {
        self.shared.pending.for_each(|task| {
            if task.kind() == TaskKind::Spawned {
                task.abort();
            }
        });
    }

    /// Lists the live tasks. It waits for no worker, so it works while one is stuck.
    pub fn dump(&self) -> Dump {
        Dump::of(self)
    }

    /// The executor's counts, as of now.
    pub fn metrics(&self) -> Metrics {
        self.shared.metrics()
    }

    /// [`Metrics::workers`], without the cost of the other counts.
    pub fn num_workers(&self) -> usize {
        self.shared.workers.regulars()
    }

    /// The counts of the worker with this index, if there is one.
    pub fn worker_metrics(&self, index: usize) -> Option<WorkerMetrics> {
        self.shared.worker_metrics(index)
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle")
            .field("workers", &self.shared.workers.regulars())
            .finish_non_exhaustive()
    }
}

/// Keeps an executor as its thread's current one.
///
/// # Panics
///
/// If it is dropped before a guard that was made after it.
#[derive(Debug)]
#[must_use = "the thread leaves the executor when the guard is dropped"]
pub struct EnterGuard {
    _scope: Guard,
}

impl AsRef<Self> for Handle {
    fn as_ref(&self) -> &Self {
        self
    }
}
