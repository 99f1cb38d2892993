//! To whom a task may have passed a value, such as a guard. Deadlock detection asks.

use alloc::vec::Vec;

pub use wakeline_labels::Recording;

use crate::context::with_task;
use crate::{Task, TaskId};

/// Starts the current task's log if need be, and returns the position of its next entry.
pub fn position() -> Option<usize> {
    with_task(|task| task.labels().handover_position())
}

/// Says that the current task passes a value to a task, or with `None` to anybody.
#[inline]
pub fn note(recipient: Option<TaskId>) {
    if Recording::is_on() {
        with_task(|task| task.labels().note_handover(recipient));
    }
}

/// The tasks to which `task` has passed values from `position` on, if all are known.
pub fn since(task: &Task, position: usize) -> Option<Vec<TaskId>> {
    task.labels().handovers_since(position)
}
