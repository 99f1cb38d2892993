//! The *frame*: what a thread knows about the poll that it is in.

use core::cell::Cell;
use core::mem::ManuallyDrop;

use super::Task;
use super::header::RawTask;
use crate::budget;

pub(crate) struct Frame {
    task: Cell<Option<RawTask>>,
    /// The task woke itself. A flag here is cheaper than an update of its state word.
    woke_itself: Cell<bool>,
    /// Overrides what the task's kind says.
    pub(crate) blocking_allowed: Cell<Option<bool>>,
    pub(crate) budget: Cell<i64>,
}

impl Frame {
    pub(super) const fn outside_a_poll() -> Self {
        Self {
            task: Cell::new(None),
            woke_itself: Cell::new(false),
            blocking_allowed: Cell::new(None),
            budget: Cell::new(budget::UNLIMITED),
        }
    }
}

#[inline]
pub(crate) fn with<R>(access: impl FnOnce(&Frame) -> R) -> R {
    super::thread::with(|thread| access(&thread.frame))
}

#[inline]
pub(crate) fn with_task<R>(look: impl FnOnce(&Task) -> R) -> Option<R> {
    let raw = with(|frame| frame.task.get())?;
    // SAFETY: invariant 7: a holder further up this stack keeps the task alive. The `Task` is
    // only lent, and is never dropped.
    Some(look(&ManuallyDrop::new(unsafe { Task::from_raw(raw) })))
}

/// Notes the wake and returns true, if this thread is polling `raw`.
#[inline]
pub(super) fn wake_if_current(raw: RawTask) -> bool {
    with(|frame| {
        let current = frame.task.get() == Some(raw);
        if current {
            frame.woke_itself.set(true);
        }
        current
    })
}

#[inline]
pub(super) fn woke_itself() -> bool {
    with(|frame| frame.woke_itself.get())
}

/// Whether the current task has been woken during this poll.
pub(crate) fn is_woken() -> bool {
    woke_itself() || with_task(|task| task.raw.header().state.load().is_woken()) == Some(true)
}

/// Whether the current task is in a traced poll. One that is polled inside that is not.
#[inline]
pub(crate) fn is_traced() -> bool {
    #[cold]
    #[inline(never)]
    fn is_current(traced: RawTask) -> bool {
        with(|frame| frame.task.get()) == Some(traced)
    }
    super::thread::with(|thread| thread.traced.get()).is_some_and(is_current)
}

/// Marks a task as being in a traced poll, until dropped.
pub(super) struct Traced(Option<RawTask>);

impl Traced {
    pub(super) fn new(raw: RawTask) -> Self {
        Self(super::thread::with(|thread| {
            thread.traced.replace(Some(raw))
        }))
    }
}

impl Drop for Traced {
    fn drop(&mut self) {
        super::thread::with(|thread| thread.traced.set(self.0));
    }
}

/// Runs the destructor of a task's result with that task as the current one. It may block if the
/// caller may.
pub(super) fn as_task(raw: RawTask, destructor: impl FnOnce()) {
    let _blocking = Restore::set(
        |frame| &frame.blocking_allowed,
        Some(crate::context::may_block()),
    );
    let _woke_itself = Restore::set(|frame| &frame.woke_itself, false);
    let _task = Restore::set(|frame| &frame.task, Some(raw));
    destructor();
}

/// Makes a task the current one until dropped. Polls can nest, so it keeps the frame before.
pub(super) struct Entered(Frame);

impl Entered {
    #[inline]
    pub(super) fn new(raw: RawTask) -> Self {
        Self(with(|frame| Frame {
            task: Cell::new(frame.task.replace(Some(raw))),
            woke_itself: Cell::new(frame.woke_itself.replace(false)),
            blocking_allowed: Cell::new(frame.blocking_allowed.take()),
            budget: Cell::new(frame.budget.replace(budget::PER_POLL)),
        }))
    }

    /// For the destructor of the task's future, which keeps what the caller has said of blocking.
    pub(super) fn to_cancel(raw: RawTask) -> Self {
        let entered = Self::new(raw);
        with(|frame| frame.blocking_allowed.set(entered.0.blocking_allowed.get()));
        entered
    }
}

impl Drop for Entered {
    #[inline]
    fn drop(&mut self) {
        with(|frame| {
            frame.task.set(self.0.task.get());
            frame.woke_itself.set(self.0.woke_itself.get());
            frame.blocking_allowed.set(self.0.blocking_allowed.get());
            frame.budget.set(self.0.budget.get());
        });
    }
}

/// Overrides one field of the frame until dropped.
pub(crate) struct Restore<T: Copy> {
    field: fn(&Frame) -> &Cell<T>,
    before: T,
}

impl<T: Copy> Restore<T> {
    #[inline]
    pub(crate) fn set(field: fn(&Frame) -> &Cell<T>, value: T) -> Self {
        let before = with(|frame| field(frame).replace(value));
        Self { field, before }
    }
}

impl<T: Copy> Drop for Restore<T> {
    #[inline]
    fn drop(&mut self) {
        with(|frame| (self.field)(frame).set(self.before));
    }
}
