//! Making a task.

use alloc::boxed::Box;
use core::panic::Location;
use core::sync::atomic::AtomicU32;

use super::cell::{Anywhere, Cell, Home, Prefix};
use super::header::{Header, Holds};
use super::{JoinHandle, Runnable, Task, frame};
use crate::primitives::UnsafeCell;
use crate::task::state::State;
use crate::wait::Labels;
use crate::{Priority, Schedule, TaskId, TaskKind};

/// Turns a future into a task, in one allocation.
#[derive(Debug)]
#[must_use]
pub struct TaskBuilder {
    name: Option<Box<str>>,
    kind: TaskKind,
    priority: Option<Priority>,
    may_strand: bool,
    location: &'static Location<'static>,
}

impl TaskBuilder {
    /// A builder that records its caller as the place of the spawn.
    #[inline]
    #[track_caller]
    pub fn new() -> Self {
        Self {
            name: None,
            kind: TaskKind::Spawned,
            priority: None,
            may_strand: false,
            location: Location::caller(),
        }
    }

    /// Names the task, for dumps and traces.
    pub fn name(mut self, name: &str) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Sets the task's priority. The default is that of the task that builds it.
    pub fn priority(mut self, priority: Priority) -> Self {
        self.priority = Some(priority);
        self
    }

    /// Says what the task is for.
    pub fn kind(mut self, kind: TaskKind) -> Self {
        self.kind = kind;
        self
    }

    /// Says that the task was spawned at `location`, and not by the caller of [`new`](Self::new).
    pub fn location(mut self, location: &'static Location<'static>) -> Self {
        self.location = location;
        self
    }

    /// Says that the task may wait forever with no waker, on purpose, as one that awaits
    /// `std::future::pending` does. Executors then don't warn of it.
    #[inline]
    pub fn allow_stranding(mut self) -> Self {
        self.may_strand = true;
        self
    }

    /// Makes the task. Nothing happens until the [`Runnable`] is scheduled or run.
    #[inline]
    pub fn build<F, S>(self, future: F, scheduler: S) -> (Runnable<S>, JoinHandle<F::Output>)
    where
        F: Future + Send + 'static,
        F::Output: Send,
        S: Schedule,
    {
        // SAFETY: invariant 6: the future and its output may go anywhere.
        unsafe { self.build_at(Anywhere, future, scheduler) }
    }

    /// Makes a task of a future that has to stay on this thread.
    ///
    /// Its wakers and its [`Runnable`] may still travel. If that is run or dropped on another
    /// thread, the task counts as cancelled, and the future is leaked rather than touched.
    #[cfg(feature = "std")]
    pub fn build_local<F, S>(self, future: F, scheduler: S) -> (Runnable<S>, JoinHandle<F::Output>)
    where
        F: Future + 'static,
        S: Schedule,
    {
        // SAFETY: invariant 6: the home is this thread.
        unsafe { self.build_at(local::Thread::current(), future, scheduler) }
    }

    /// # Safety
    ///
    /// `home` admits only threads on which the future and its output may be used.
    #[inline]
    unsafe fn build_at<F: Future + 'static, S: Schedule, H: Home>(
        self,
        home: H,
        future: F,
        scheduler: S,
    ) -> (Runnable<S>, JoinHandle<F::Output>) {
        let priority = self.priority.or_else(|| frame::with_task(Task::priority));
        let header = Header {
            state: State::new(self.kind, priority.unwrap_or_default(), self.may_strand),
            vtable: Cell::<F, S, H>::VTABLE,
            id: TaskId::next(),
            location: self.location,
            polls: AtomicU32::new(0),
            key: AtomicU32::new(0),
            memo: AtomicU32::new(0),
            holds: UnsafeCell::new(Holds::Future),
            labels: Labels::new(self.name),
            join_waker: UnsafeCell::new(None),
        };
        let raw = Cell::allocate(Prefix { header, scheduler }, home, future);
        // SAFETY: invariants 1 and 5: a new state counts exactly these two holders.
        unsafe { (Runnable::from_raw(raw), JoinHandle::from_raw(raw)) }
    }
}

impl Default for TaskBuilder {
    #[track_caller]
    fn default() -> Self {
        Self::new()
    }
}

#[cfg(feature = "std")]
mod local {
    use std::thread::{self, ThreadId};

    use super::{Header, Home};

    /// The home of a future that is not `Send`. Thread ids are never reused.
    pub(super) struct Thread(ThreadId);

    impl Thread {
        #[inline]
        pub(super) fn current() -> Self {
            // `thread::current` clones an `Arc`, which is too much for every poll.
            std::thread_local!(static ID: ThreadId = thread::current().id());
            Self(ID.with(|id| *id))
        }
    }

    impl Home for Thread {
        const IS_ONE_THREAD: bool = true;

        #[inline]
        fn leak_if_away(&self, header: &Header) -> bool {
            let away = self.0 != Self::current().0;
            if away {
                header.state.leak();
            }
            away
        }
    }
}
