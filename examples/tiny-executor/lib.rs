//! A complete executor on `wakeline-core` alone, with no standard library.
//!
//! The core makes the tasks, their wakers and their handles. What is left for an executor is a
//! queue, and a way to wait while that is empty.

#![no_std]

extern crate alloc;

#[allow(unsafe_code)]
mod inbox;

use alloc::sync::{Arc, Weak};
use core::pin::Pin;
use core::task::{Context, Poll, Waker};

use inbox::Inbox;
use wakeline_core::{JoinError, JoinHandle, Runnable, Schedule, TaskBuilder};

/// Runs tasks on one thread. They may be spawned and woken from any.
#[derive(Clone, Debug)]
pub struct Executor(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    ready: Inbox<Runnable<Home>>,
    rouse: Waker,
}

/// A task's way back to its executor. It is weak, because the queue holds tasks.
#[derive(Debug)]
struct Home(Weak<Shared>);

impl Schedule for Home {
    fn schedule(task: Runnable<Self>) {
        // If the executor is gone, dropping the task cancels it. That recurses if its destructor
        // wakes another, which a larger executor avoids with a list of its tasks.
        if let Some(shared) = task.scheduler().0.upgrade() {
            shared.ready.push(task);
            shared.rouse.wake_by_ref();
        }
    }
}

impl Executor {
    /// `rouse` is woken when there is work. It must end the current call of `idle`, or the next.
    pub fn new(rouse: Waker) -> Self {
        let ready = Inbox::new();
        Self(Arc::new(Shared { ready, rouse }))
    }

    /// Spawns a task. Its handle can await it or abort it.
    pub fn spawn<F: Future<Output: Send> + Send + 'static>(&self, job: F) -> JoinHandle<F::Output> {
        let (task, handle) = TaskBuilder::new().build(job, Home(Arc::downgrade(&self.0)));
        task.schedule();
        handle
    }

    /// Runs tasks until `main` ends. `idle` waits for work: `wfe` on a microcontroller, say.
    pub fn run<T>(&self, mut main: JoinHandle<T>, mut idle: impl FnMut()) -> Result<T, JoinError> {
        let cx = &mut Context::from_waker(&self.0.rouse);
        loop {
            self.0.ready.take_all().for_each(Runnable::run);
            match Pin::new(&mut main).poll(cx) {
                Poll::Ready(result) => return result,
                Poll::Pending => idle(),
            }
        }
    }
}
