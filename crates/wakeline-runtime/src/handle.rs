//! Reaching a runtime from anywhere.

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use wakeline_core::TaskBuilder;
use wakeline_core::context::scope::{self, Guard, Scope, Slots};
use wakeline_reactor::Reactor;

use crate::task::{JoinHandle, blocking};
use crate::{ContextHook, Dump, RuntimeMetrics, TryCurrentError};

/// A reference to a [`Runtime`](crate::Runtime), for any thread.
///
/// It does not keep the runtime running. What is spawned after the shutdown is cancelled at once.
#[derive(Clone, Debug)]
pub struct Handle(pub(crate) Arc<Parts>);

#[derive(Debug)]
pub(crate) struct Parts {
    pub(crate) this: Weak<Self>,
    pub(crate) id: RuntimeId,
    pub(crate) name: Option<String>,
    pub(crate) flavor: RuntimeFlavor,
    pub(crate) extension: Option<Arc<dyn Any + Send + Sync>>,
    pub(crate) executor: wakeline_executor::Handle,
    pub(crate) reactor: Reactor,
    pub(crate) hook: Option<Arc<dyn ContextHook>>,
}

impl UnwindSafe for Handle {}
impl RefUnwindSafe for Handle {}

wakeline_core::current!(Parts in Runtime);

/// The runtime, its executor and its reactor become current together.
impl Scope for Parts {
    #[inline]
    fn fill<'a>(&'a self, slots: &mut Slots<'a>) {
        slots.set(self);
        slots.set(&self.executor);
        slots.set(&self.reactor);
    }
}

/// A runtime, and what its [`ContextHook`] has entered.
struct Hooked {
    parts: Arc<Parts>,
    _entered: Box<dyn Any>,
}

impl Scope for Hooked {
    fn fill<'a>(&'a self, slots: &mut Slots<'a>) {
        self.parts.fill(slots);
    }
}

/// Tells a runtime from every other of its process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RuntimeId(pub(crate) u64);

impl RuntimeId {
    pub(crate) fn next() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self(NEXT.fetch_add(1, Relaxed))
    }
}

impl fmt::Display for RuntimeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// How a runtime runs its tasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RuntimeFlavor {
    /// On the thread that calls `block_on`.
    CurrentThread,
    /// On a work-stealing pool.
    MultiThread,
}

/// Keeps a runtime as its thread's current one.
///
/// # Panics
///
/// If it is dropped before a guard that was made after it.
#[derive(Debug)]
#[must_use = "the thread leaves the runtime when the guard is dropped"]
pub struct EnterGuard<'a> {
    _scope: Guard,
    /// The guard has no destructor of its own, so this borrow ends at its last use.
    handle: PhantomData<&'a Handle>,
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
    #[inline]
    pub fn try_current() -> Result<Self, TryCurrentError> {
        let parts = scope::with(|parts: &Parts| parts.this.upgrade()).flatten();
        parts.map(Self).ok_or_else(Default::default)
    }

    /// Makes this the thread's current runtime, for [`spawn`](crate::task::spawn) and the like,
    /// until the guard is dropped.
    #[inline]
    pub fn enter(&self) -> EnterGuard<'_> {
        EnterGuard {
            _scope: self.enter_scope().checking_order(),
            handle: PhantomData,
        }
    }

    #[inline]
    pub(crate) fn enter_scope(&self) -> Guard {
        let parts = self.0.clone();
        match self.0.hook.as_ref().map(|hook| hook.enter()) {
            None => scope::enter(parts),
            Some(_entered) => scope::enter(Arc::from(Hooked { parts, _entered })),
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
        self.0.executor.spawn(future)
    }

    /// Runs `job` on this runtime's blocking pool. See [`spawn_blocking`](crate::task::spawn_blocking).
    #[track_caller]
    pub fn spawn_blocking<F, R>(&self, job: F) -> JoinHandle<R>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        blocking::spawn_blocking_with(Some(self), TaskBuilder::new(), job)
    }

    /// Runs `future` on this thread until it is ready.
    ///
    /// Its timers and sockets always work. The tasks of a current-thread runtime, though, run only
    /// while some thread is in [`Runtime::block_on`](crate::Runtime::block_on).
    ///
    /// # Panics
    ///
    /// Inside an async task, except under [`block_in_place`](crate::task::block_in_place).
    #[track_caller]
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        let _current = self.enter_scope();
        self.0.executor.block_on(future)
    }

    /// Lists the live tasks, and what each waits on. It waits for no worker, so it works from any
    /// thread while one is stuck.
    pub fn dump(&self) -> Dump {
        self.0.executor.dump()
    }

    /// A view of the runtime's counts.
    pub fn metrics(&self) -> RuntimeMetrics {
        RuntimeMetrics(self.clone())
    }

    /// Adds an observer until the guard is dropped. Neither step waits for a worker.
    ///
    /// The observer joins and leaves between any two events, so it may hear of the end of a poll
    /// and not its start, or the reverse. A call that has begun may outlast the guard.
    #[cfg(feature = "console")]
    pub fn attach_observer(&self, observer: impl crate::Observer) -> crate::ObserverGuard {
        self.0.executor.attach_observer(observer)
    }

    /// How the runtime runs its tasks.
    pub fn runtime_flavor(&self) -> RuntimeFlavor {
        self.0.flavor
    }

    /// The runtime's id.
    pub fn id(&self) -> RuntimeId {
        self.0.id
    }

    /// The name from [`Builder::name`](crate::Builder::name), if it was given one.
    pub fn name(&self) -> Option<&str> {
        self.0.name.as_deref()
    }

    /// Reads the [`extension`](crate::Builder::extension) of the thread's runtime, if that is a `T`.
    #[inline]
    pub fn with_current_extension<T: Any, R>(read: impl FnOnce(&T) -> R) -> Option<R> {
        scope::with(|parts: &Parts| parts.extension.as_deref()?.downcast_ref().map(read))?
    }

    /// The value that [`Builder::extension`](crate::Builder::extension) has kept, if it is a `T`.
    pub fn extension<T: Any>(&self) -> Option<&T> {
        self.0.extension.as_deref()?.downcast_ref()
    }
}

impl AsRef<wakeline_executor::Handle> for Handle {
    fn as_ref(&self) -> &wakeline_executor::Handle {
        &self.0.executor
    }
}
