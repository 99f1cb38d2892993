//! The task, driven by hand.

#![cfg(all(feature = "std", not(wakeline_loom)))]

mod bounds;
mod budget;
mod destructors;
mod lifecycle;
mod scopes;
mod waits;
mod wakers;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use wakeline_core::{JoinHandle, Runnable, Schedule, TaskBuilder};

/// The smallest executor: a queue that the test drains when it likes.
#[derive(Clone, Default)]
struct Queue(Arc<Mutex<VecDeque<Runnable<Self>>>>);

impl Schedule for Queue {
    fn schedule(task: Runnable<Self>) {
        let queue = task.scheduler().clone();
        queue.0.lock().unwrap().push_back(task);
    }
}

impl Queue {
    fn spawn<F: Future<Output: Send> + Send + 'static>(&self, future: F) -> JoinHandle<F::Output> {
        let (task, handle) = TaskBuilder::new().build(future, self.clone());
        task.schedule();
        handle
    }

    fn pop(&self) -> Option<Runnable<Self>> {
        self.0.lock().unwrap().pop_front()
    }

    /// Returns how many runs it took.
    fn drain(&self) -> usize {
        std::iter::from_fn(|| self.pop()).map(Runnable::run).count()
    }

    /// The tasks that have not been freed.
    fn allocated(&self) -> usize {
        Arc::strong_count(&self.0) - 1
    }
}
