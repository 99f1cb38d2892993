//! Labels by which a leaf future says what its task waits on. Task dumps show them.
//!
//! A leaf calls [`note`] when it has stored a waker and returns `Pending`. The labels live in the
//! task until its next poll. Under another executor there is no task, and nothing happens.

mod label;
mod labels;
pub mod trace;

use core::fmt::Display;
use core::task::{Poll, Waker};

pub use label::Wait;
pub(crate) use labels::Labels;

use self::trace::Event;
use crate::context::with_task;

/// Adds a label to the current task.
#[inline]
pub fn note(wait: Wait) {
    with_task(|task| task.labels().push(wait));
    trace::record_wait(wait);
}

/// Runs `poll`, and has a dump with await traces show `label` on whatever waits inside it.
///
/// Nothing is stored, and `label` is formatted only when such a dump is taken.
#[inline]
pub fn with_label<T>(label: &(impl Display + ?Sized), poll: impl FnOnce() -> Poll<T>) -> Poll<T> {
    trace::record(Event::EnterLabel(&label));
    let outcome = poll();
    let pending = outcome.is_pending();
    trace::record(Event::LeaveLabel { pending });
    outcome
}

/// As [`note`], and records whether `waker` is the task's own. If it is a combinator's, the task
/// has other children that may still run, so this wait can't be a part of a deadlock.
#[inline]
pub(crate) fn note_for(waker: &Waker, wait: Wait) {
    with_task(|task| task.labels().push_with(wait, task.is_woken_by(waker)));
    trace::record_wait(wait);
}

/// Takes back a label of this poll, because its future was dropped.
#[inline]
pub fn retract(wait: Wait) {
    with_task(|task| task.labels().remove(wait));
}

/// A point in the current poll's labels to go back to.
#[derive(Clone, Copy, Debug)]
pub struct Mark(usize);

/// Marks the labels so far. A `select!` takes a mark before it polls its branches, and rewinds if
/// one of them wins, because the task no longer waits on the others.
#[inline]
pub fn mark() -> Mark {
    Mark(with_task(|task| task.labels().waits().len()).unwrap_or(0))
}

impl Mark {
    /// Takes back every label noted since the mark.
    #[inline]
    pub fn rewind(self) {
        with_task(|task| task.labels().truncate(self.0));
    }
}
