//! Crediting the wake of a `JoinHandle` to the task that ended.
//!
//! That wake comes straight after the task's last poll, on the same thread but outside the task, so
//! an executor reports it as coming from nobody.

use std::cell::Cell;

use wakeline_core::{Task, TaskId};

thread_local!(static LAST_FINISHED: Cell<Option<TaskId>> = const { Cell::new(None) });

pub(crate) fn note_finish(task: &Task) {
    LAST_FINISHED.set(Some(task.id()));
}

/// Who woke `task`: `by`, or else the task that just ended here if `task` awaits it.
pub(crate) fn waker_of(task: &Task, by: Option<TaskId>) -> Option<TaskId> {
    let awaited = |id: &TaskId| task.waits().any(|wait| wait.joined_task() == Some(*id));
    by.or_else(|| LAST_FINISHED.get().filter(awaited))
}
