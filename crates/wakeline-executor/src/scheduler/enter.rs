//! Putting a worker into a thread's context, and taking it out.

use std::sync::Arc;

use wakeline_core::context::scope::{self, Guard, Scope};

use super::shared::{ActiveWorker, Shared, Threads, Worker, WorkerSlot};

/// Makes a worker this thread's until dropped.
///
/// It hides any worker that the thread already runs, and leaves that one as it is: an executor that
/// is dropped inside another's task shuts down in the middle of that task's poll.
pub(crate) struct WorkerGuard {
    _scope: Guard,
}

impl WorkerGuard {
    pub(crate) fn new(shared: &Arc<Shared>, worker: Worker) -> Self {
        let _scope = Scope::default().with(WorkerSlot(None)).enter();
        put_worker(shared.clone(), worker);
        Self { _scope }
    }
}

impl Drop for WorkerGuard {
    /// A pool's thread leaves its worker only once that has shut down.
    fn drop(&mut self) {
        if let Some(ActiveWorker { shared, worker }) = take_worker()
            && let Threads::Caller(vacancy) = &shared.threads
        {
            vacancy.give_back(worker);
            shared.activity.report(&shared.poller);
        }
    }
}

/// Gives the worker to this thread, which is inside a [`WorkerGuard`] and has none.
pub(crate) fn put_worker(shared: Arc<Shared>, mut worker: Worker) {
    shared.activity.report(&shared.poller);
    worker.set_running(true);
    scope::with_mut(|slot: Option<&mut WorkerSlot>| {
        slot.expect("the thread is inside a guard").0 = Some(ActiveWorker { shared, worker });
    });
}

pub(crate) fn take_worker() -> Option<ActiveWorker> {
    let mut active = scope::with_mut(|slot: Option<&mut WorkerSlot>| slot?.0.take())?;
    active.worker.set_running(false);
    Some(active)
}
