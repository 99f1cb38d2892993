//! What a task asks of its executor, and what it tells it.

use crate::{Runnable, Task};

/// An executor, as its tasks see it. Each task stores one value of this type.
pub trait Schedule: Sized + Send + Sync + 'static {
    /// Queues a woken task. Called by whichever thread woke it, and never twice for one run.
    ///
    /// There is no `&self`, because that value lives in the task, which another thread may finish
    /// and free as soon as it is queued. Reach it through [`Runnable::scheduler`].
    fn schedule(task: Runnable<Self>);

    /// Says that `task` is pending and its last waker is gone, so that only an abort can end it.
    #[allow(unused_variables)]
    fn on_stranded(&self, task: &Task) {}
}

/// How a poll ended. See [`Runnable::run_with`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// The future returned `Pending`.
    Pending {
        /// It has called its own waker by reference, as a yield does.
        woke_itself: bool,
    },
    /// The task ended, and its future is dropped.
    Finished(Outcome),
}

/// How a task ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Outcome {
    /// The future returned its output.
    Completed,
    /// The future or its destructor panicked.
    Panicked,
    /// The task was aborted, or its executor shut down.
    Cancelled,
}
