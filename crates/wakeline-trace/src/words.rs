//! Words that all observers use alike.

use wakeline_core::{Outcome, Task, TaskKind};

pub(crate) fn outcome(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Completed => "completed",
        Outcome::Panicked => "panicked",
        Outcome::Cancelled => "cancelled",
    }
}

/// The task's name, or else what kind of task it is if that is unusual.
pub(crate) fn name(task: &Task) -> Option<&str> {
    task.name().or(match task.kind() {
        TaskKind::BlockOn => Some("block_on"),
        TaskKind::Blocking => Some("blocking job"),
        _ => None,
    })
}

/// What the task's last poll waits on, such as `timer, socket read`. Empty if it didn't say.
pub(crate) fn waits(task: &Task) -> String {
    let mut waits: Vec<_> = task.waits().map(|wait| wait.to_string()).collect();
    waits.dedup();
    waits.join(", ")
}
