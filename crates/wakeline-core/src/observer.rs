//! Watching tasks from outside.

use std::sync::Arc;

use crate::{Outcome, Task, TaskId};

/// Hears of each step in the life of an executor's tasks.
///
/// Calls come from whichever thread takes the step, with no lock held, so they should be quick.
/// One task's calls come in order and never overlap. A panic in one is contained.
#[allow(unused_variables)]
pub trait Observer: Send + Sync + 'static {
    /// The task was created, and is about to be queued.
    fn on_spawn(&self, task: &Task) {}

    /// A poll begins, on the worker with this index or else on a thread in `block_on`. It ends,
    /// on the same thread, with [`on_pending`](Self::on_pending) or [`on_finish`](Self::on_finish).
    ///
    /// A pool's spare workers have the indices after those of its regular ones.
    fn on_poll(&self, task: &Task, worker: Option<usize>) {}

    /// The poll has called its own waker by reference, as a yield does.
    /// [`on_pending`](Self::on_pending) and [`on_wake`](Self::on_wake) follow.
    fn on_self_wake(&self, task: &Task) {}

    /// The poll returned `Pending`.
    fn on_pending(&self, task: &Task) {}

    /// The task was woken and will be polled again. `by` is the task that woke it, if any did.
    ///
    /// Wakes that arrive during a poll are reported after it, as one wake by the task itself.
    fn on_wake(&self, task: &Task, by: Option<TaskId>) {}

    /// The task ended. One cancelled by a shutdown ends with no poll before it.
    fn on_finish(&self, task: &Task, outcome: Outcome) {}

    /// The worker with this index has no task, and is about to park. A task that this call spawns
    /// or wakes keeps it from doing so.
    fn on_park(&self, worker: usize) {}

    /// The worker goes back to its queue, after [`on_park`](Self::on_park).
    fn on_unpark(&self, worker: usize) {}

    /// The executor has shut down.
    fn on_shutdown(&self) {}
}

impl<O: Observer + ?Sized> Observer for Arc<O> {
    fn on_spawn(&self, task: &Task) {
        O::on_spawn(self, task);
    }

    fn on_poll(&self, task: &Task, worker: Option<usize>) {
        O::on_poll(self, task, worker);
    }

    fn on_self_wake(&self, task: &Task) {
        O::on_self_wake(self, task);
    }

    fn on_pending(&self, task: &Task) {
        O::on_pending(self, task);
    }

    fn on_wake(&self, task: &Task, by: Option<TaskId>) {
        O::on_wake(self, task, by);
    }

    fn on_finish(&self, task: &Task, outcome: Outcome) {
        O::on_finish(self, task, outcome);
    }

    fn on_park(&self, worker: usize) {
        O::on_park(self, worker);
    }

    fn on_unpark(&self, worker: usize) {
        O::on_unpark(self, worker);
    }

    fn on_shutdown(&self) {
        O::on_shutdown(self);
    }
}
