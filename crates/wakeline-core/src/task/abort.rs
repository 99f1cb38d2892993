//! The right to cancel a task.

use crate::{Task, TaskId};

/// Cancels a task, without the right to await it. Dropping it does nothing.
#[derive(Clone, Debug)]
pub struct AbortHandle(pub(crate) Task);

impl AbortHandle {
    /// Cancels the task, as [`JoinHandle::abort`](crate::JoinHandle::abort) does.
    pub fn abort(&self) {
        self.0.abort();
    }

    /// Whether the task has ended and its future is dropped.
    pub fn is_finished(&self) -> bool {
        self.0.is_finished()
    }

    /// The task's id.
    pub fn id(&self) -> TaskId {
        self.0.id()
    }
}
