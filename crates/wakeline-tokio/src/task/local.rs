//! Tasks that are not `Send`.

use std::future::poll_fn;
use std::marker::PhantomData;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::{Context, Poll};

use wakeline_core::TaskBuilder;
use wakeline_runtime::LocalSetGuard;

use super::JoinHandle;
use super::start::{boxed_if_large, task};
use crate::runtime::{Id, Runtime, RuntimeFlavor, settings};

/// Starts a task that stays on this thread, and so need not be `Send`.
///
/// It goes to the current [`LocalRuntime`](crate::runtime::LocalRuntime), or else the current
/// [`LocalSet`].
///
/// # Panics
///
/// If there is neither.
///
/// # Cancel safety
///
/// Dropping the handle detaches the task, which goes on.
///
/// ```
/// # #[tokio::main] async fn main() {
/// let shared = std::rc::Rc::new(7);
/// let inside = async { tokio::task::spawn_local(async move { *shared }).await };
/// assert_eq!(tokio::task::LocalSet::new().run_until(inside).await.unwrap(), 7);
/// # }
/// ```
#[track_caller]
pub fn spawn_local<F>(future: F) -> JoinHandle<F::Output>
where
    F: Future + 'static,
    F::Output: 'static,
{
    boxed_if_large!(future: F => spawn_here(task(), future))
}

#[track_caller]
pub(super) fn spawn_here<F: Future + 'static>(
    task: TaskBuilder,
    future: F,
) -> JoinHandle<F::Output> {
    let is_local = settings::current(|settings| settings.is_local);
    let in_set = if is_local == Some(true) {
        Err((task, future))
    } else {
        wakeline_runtime::LocalSet::spawn_on_current(task, future)
    };
    match in_set {
        Ok(handle) => handle,
        Err((task, future)) => {
            // Any current-thread runtime that the facade built takes local tasks.
            let flavor = wakeline_runtime::Handle::try_current().map(|it| it.runtime_flavor());
            assert!(
                is_local.unwrap_or(matches!(flavor, Ok(RuntimeFlavor::CurrentThread))),
                "`spawn_local` called from outside of a `task::LocalSet` or `runtime::LocalRuntime`"
            );
            wakeline_executor::Handle::current().spawn_local_with(task, future)
        }
    }
}

/// Tasks that stay on one thread, and so need not be `Send`.
///
/// They run only while the set or its [`run_until`](Self::run_until) is awaited. As a future, the
/// set is ready when no task is left. Dropping it cancels the tasks.
///
/// ```
/// # #[tokio::main] async fn main() {
/// let count = std::rc::Rc::new(std::cell::Cell::new(0));
/// let set = tokio::task::LocalSet::new();
/// for _ in 0..3 {
///     let count = count.clone();
///     set.spawn_local(async move { count.set(count.get() + 1) });
/// }
/// set.await;
/// assert_eq!(count.get(), 3);
/// # }
/// ```
#[derive(Debug, Default)]
pub struct LocalSet(pub(super) wakeline_runtime::LocalSet);

/// Keeps a [`LocalSet`] as the one that [`spawn_local`] uses.
#[derive(Debug)]
#[must_use = "the thread leaves the set when the guard is dropped"]
pub struct LocalEnterGuard {
    _set: LocalSetGuard,
    not_sync: PhantomData<Rc<()>>,
}

impl LocalSet {
    /// An empty set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes [`spawn_local`] use this set, until the guard is dropped.
    pub fn enter(&self) -> LocalEnterGuard {
        LocalEnterGuard {
            _set: self.0.enter(),
            not_sync: PhantomData,
        }
    }

    /// Adds a task, and returns a handle to await its output. It starts once the set runs.
    #[track_caller]
    pub fn spawn_local<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + 'static,
        F::Output: 'static,
    {
        boxed_if_large!(future: F => self.0.spawn(task(), future))
    }

    /// Blocks this thread on `rt` until `future` is ready, and runs the set's tasks meanwhile.
    /// Those that are left stay in the set.
    ///
    /// # Panics
    ///
    /// Inside async code.
    #[track_caller]
    pub fn block_on<F: Future>(&self, rt: &Runtime, future: F) -> F::Output {
        boxed_if_large!(future: F => rt.block_on(self.run_until(future)))
    }

    /// Runs `future` inside the set, and the set's tasks until `future` is ready.
    ///
    /// # Cancel safety
    ///
    /// That of `future`. The tasks stay in the set.
    pub async fn run_until<F: Future>(&self, future: F) -> F::Output {
        let mut future = pin!(future);
        poll_fn(|cx| {
            let _current = self.0.enter();
            let polled = future.as_mut().poll(cx);
            if polled.is_pending() {
                let _may_be_empty = self.poll_tasks(cx);
            }
            polled
        })
        .await
    }

    /// An id that no runtime or other set has.
    pub fn id(&self) -> Id {
        self.0.id()
    }

    /// Says what a task's panic does to the set. With `ShutdownRuntime` the other tasks are
    /// cancelled, and whatever runs the set panics from then on. The runtime itself goes on.
    #[cfg(tokio_unstable)]
    pub fn unhandled_panic(&mut self, behavior: crate::runtime::UnhandledPanic) -> &mut Self {
        self.0.close_on_panic(behavior.stops());
        self
    }

    fn poll_tasks(&self, cx: &mut Context<'_>) -> Poll<()> {
        let polled = self.0.poll(cx);
        assert!(
            !self.0.is_closed(),
            "a spawned task panicked and the LocalSet is configured to shutdown on unhandled panic"
        );
        polled
    }
}

impl Future for LocalSet {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        self.poll_tasks(cx)
    }
}
