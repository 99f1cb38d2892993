//! A shared view of a task.

use core::fmt;
use core::num::NonZeroU32;
use core::panic::{Location, RefUnwindSafe, UnwindSafe};
use core::sync::atomic::Ordering::Relaxed;
use core::task::Waker;

use super::header::RawTask;
use super::waker;
use crate::wait::Labels;
use crate::wait::Wait;
use crate::{Priority, TaskId, TaskKind};

/// A reference to a task, for executors and observers. It can look and abort, but not poll.
///
/// A task that is running changes under the reader, so what this tells of one may be out of date.
pub struct Task {
    pub(super) raw: RawTask,
}

// SAFETY: invariant 6: a `Task` reaches only the header and the scheduler, which is `Send + Sync`.
// If it frees the task, the stage is empty by invariant 3.
unsafe impl Send for Task {}
// SAFETY: as for `Send`.
unsafe impl Sync for Task {}
impl UnwindSafe for Task {}
impl RefUnwindSafe for Task {}

impl Task {
    /// # Safety
    ///
    /// The caller hands over a reference, or never drops the `Task` and keeps the task alive.
    #[inline]
    pub(super) unsafe fn from_raw(raw: RawTask) -> Self {
        Self { raw }
    }

    /// The task's id.
    #[inline]
    pub fn id(&self) -> TaskId {
        self.raw.header().id
    }

    /// The name that the task was given, if any.
    #[inline]
    pub fn name(&self) -> Option<&str> {
        self.labels().name()
    }

    /// The name that the task has [set for itself](crate::context::set_task_name), or else
    /// [`name`](Self::name).
    #[cfg(feature = "std")]
    pub fn current_name(&self) -> Option<std::string::String> {
        use std::string::ToString;
        let own = self.labels().own_name();
        let mut name = self.name().map(Into::into);
        crate::contain_panic(|| own.into_iter().for_each(|own| name = Some(own.to_string())));
        name
    }

    /// The type of the task's future.
    pub fn future_type(&self) -> &'static str {
        (self.raw.header().vtable.future_type)()
    }

    /// The size of the task's future, in bytes.
    pub fn future_size(&self) -> usize {
        self.raw.header().vtable.future_size
    }

    /// Whether the future has to stay on the thread that spawned it.
    pub fn is_local(&self) -> bool {
        self.raw.header().vtable.is_local
    }

    /// When the task was last suspended, on a clock of its executor's choosing.
    pub fn stamp(&self) -> usize {
        self.labels().stamp()
    }

    /// Sets the [`stamp`](Self::stamp), which drops the top bit. An executor calls this when it
    /// hears of [`Step::Pending`](crate::Step::Pending).
    #[inline]
    pub fn set_stamp(&self, stamp: usize) {
        self.labels().set_stamp(stamp);
    }

    /// Where the task was spawned.
    #[inline]
    pub fn location(&self) -> &'static Location<'static> {
        self.raw.header().location
    }

    /// What the task was made for.
    #[inline]
    pub fn kind(&self) -> TaskKind {
        self.raw.header().state.load().kind()
    }

    /// The priority that the task was given, or has inherited.
    #[inline]
    pub fn priority(&self) -> Priority {
        self.raw.header().state.load().priority()
    }

    /// The polls begun so far. The count wraps.
    pub fn polls(&self) -> u32 {
        self.raw.header().polls.load(Relaxed)
    }

    /// Whether the task has ended and its future is dropped.
    pub fn is_finished(&self) -> bool {
        self.raw.header().state.load().is_done()
    }

    /// Whether the task waits for a wake: it is not queued, being polled or finished.
    pub fn is_suspended(&self) -> bool {
        self.raw.header().state.load().is_suspended()
    }

    /// How many wakers the task has.
    pub fn wakers(&self) -> usize {
        self.raw.header().state.load().wakers()
    }

    /// What the task's last poll said that it waits on.
    pub fn waits(&self) -> impl ExactSizeIterator<Item = Wait> {
        self.labels().waits().map(Wait::bare)
    }

    /// As [`waits`](Self::waits), with each label's [`subject`](Wait::subject).
    pub fn waits_in_full(&self) -> impl ExactSizeIterator<Item = Wait> {
        self.labels().waits()
    }

    /// Has the task's executor drop its future, in place of the next poll.
    pub fn abort(&self) {
        // SAFETY: that transition was of this task's state.
        unsafe { self.raw.follow(self.raw.header().state.abort()) };
    }

    /// Queues the task for a traced poll, and returns true, if it is suspended.
    pub(crate) fn request_trace(&self) -> bool {
        let next = self.raw.header().state.request_trace();
        // SAFETY: that transition was of this task's state.
        next.map(|next| unsafe { self.raw.follow(next) }).is_some()
    }

    /// As [`TaskBuilder::allow_stranding`](crate::TaskBuilder::allow_stranding).
    pub fn allow_stranding(&self) {
        self.raw.header().state.allow_stranding();
    }

    /// Whether the task may be left with no waker on purpose.
    pub fn may_strand(&self) -> bool {
        self.raw.header().state.load().may_strand()
    }

    /// What [`Runnable::set_key`](crate::Runnable::set_key) has kept in the task.
    #[inline]
    pub fn key(&self) -> Option<NonZeroU32> {
        NonZeroU32::new(self.raw.header().key.load(Relaxed))
    }

    #[inline]
    pub(crate) fn labels(&self) -> &Labels {
        &self.raw.header().labels
    }

    /// Whether `waker` is this task's own, and not that of a combinator inside it.
    #[inline]
    pub fn is_woken_by(&self, waker: &Waker) -> bool {
        waker::lend(self.raw).will_wake(waker) || waker::lend_traced(self.raw).will_wake(waker)
    }
}

impl Clone for Task {
    #[inline]
    fn clone(&self) -> Self {
        self.raw.header().state.add_ref();
        Self { raw: self.raw }
    }
}

impl Drop for Task {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: invariant 1: this reference leaves in the transition.
        unsafe { self.raw.follow(self.raw.header().state.drop_ref()) };
    }
}

impl fmt::Debug for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Task")
            .field("id", &self.id().as_u64())
            .field("name", &self.name())
            .finish_non_exhaustive()
    }
}
