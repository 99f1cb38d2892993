//! What the code inside a poll can learn about that poll.

#[cfg(feature = "std")]
#[doc(hidden)]
pub mod scope;

use crate::raw::frame::{self, Restore};
use crate::raw::thread;
use crate::{Task, TaskId, TaskKind, budget};

/// Lends `look` the task that this thread is polling or dropping, if it is one of ours.
#[inline]
pub fn with_task<R>(look: impl FnOnce(&Task) -> R) -> Option<R> {
    frame::with_task(look)
}

/// The id of the current task. The future given to `block_on` has one too.
#[inline]
pub fn task_id() -> Option<TaskId> {
    with_task(Task::id)
}

/// Renames the current task in dumps and warnings, as a server does for each request. `None`
/// restores the name that it was spawned with. The name is formatted only when it is shown.
#[cfg(feature = "std")]
pub fn set_task_name(name: Option<alloc::sync::Arc<dyn core::fmt::Display + Send + Sync>>) {
    let _previous = with_task(|task| task.labels().replace_own_name(name));
}

/// The number by which diagnosis can find this thread, or 0 if it has been given none.
#[inline]
pub fn thread_number() -> u32 {
    thread::with(|thread| thread.number.get())
}

/// Sets [`thread_number`].
pub fn set_thread_number(number: u32) {
    thread::with(|thread| thread.number.set(number));
}

/// Whether this thread may block without holding up one of our executors.
///
/// False inside a poll, except in a blocking job and under [`allow_blocking`].
#[inline]
pub fn may_block() -> bool {
    frame::with(|frame| frame.blocking_allowed.get())
        .unwrap_or_else(|| with_task(Task::kind).is_none_or(|kind| kind == TaskKind::Blocking))
}

/// Runs `code` with [`may_block`] true and with no budget. The caller has seen to it that other
/// tasks don't need this thread.
pub fn allow_blocking<R>(code: impl FnOnce() -> R) -> R {
    let _allowed = Restore::set(|frame| &frame.blocking_allowed, Some(true));
    budget::unconstrained(code)
}

/// Runs `code`, which cancels tasks on a thread that has no others to run. Their destructors
/// [may block](may_block) if the caller may.
pub fn cancel_here<R>(code: impl FnOnce() -> R) -> R {
    let _allowed = Restore::set(|frame| &frame.blocking_allowed, Some(may_block()));
    code()
}

/// The index of the worker that this thread runs, or else 0. Other layers pick a shard
/// by it, so that workers don't meet at a lock.
#[doc(hidden)]
#[inline]
pub fn worker_index() -> usize {
    thread::with(|thread| thread.worker_index.get())
}

/// Sets [`worker_index`].
#[doc(hidden)]
pub fn set_worker_index(index: usize) {
    thread::with(|thread| thread.worker_index.set(index));
}
