//! Putting a worker into a thread's context, and taking it out.

use wakeline_core::context;
use wakeline_core::context::scope::{self, AnyBox};
use wakeline_core::util::wake_all;

use super::shared::{
    ActiveWorker, SharedRef, Threads, WORKER_SLOT, Worker, WorkerSlot, with_worker,
};

/// Makes a worker this thread's until dropped.
///
/// It hides any worker that the thread already runs, and leaves that one as it is: an executor that
/// is dropped inside another's task shuts down in the middle of that task's poll.
pub(crate) struct WorkerGuard {
    outer: Option<AnyBox>,
    outer_index: usize,
}

impl WorkerGuard {
    pub(crate) fn new(shared: &SharedRef, worker: Worker) -> Self {
        let outer = scope::replace_worker(Some(AnyBox::new(&WORKER_SLOT, WorkerSlot(None))));
        let outer_index = context::worker_index();
        put_worker(shared.clone(), worker);
        Self { outer, outer_index }
    }
}

impl Drop for WorkerGuard {
    /// A pool's thread has taken its worker out by now.
    fn drop(&mut self) {
        // Their tasks may be a local set's, which another thread or executor is to poll next.
        let deferred = with_worker(|active| Some(active?.worker.order.take_deferred()));
        wake_all(deferred.unwrap_or_default());
        context::set_worker_index(self.outer_index);
        if let Some(ActiveWorker { shared, worker }) = take_worker()
            && let Threads::Caller(vacancy) = &shared.threads
        {
            vacancy.give_back(worker);
            shared.report_activity();
        }
        scope::replace_worker(self.outer.take());
    }
}

/// Gives the worker to this thread, which is inside a [`WorkerGuard`] and has none.
pub(crate) fn put_worker(shared: SharedRef, mut worker: Worker) {
    shared.report_activity();
    worker.set_running(true);
    // A `block_on` whose future is ready at once should make no system call.
    if shared.crew().is_some() {
        worker.order.look_now();
    }
    context::set_worker_index(worker.index % shared.workers.regulars());
    scope::with_worker(&WORKER_SLOT, |slot| {
        slot.expect("the thread is inside a guard").0 = Some(ActiveWorker { shared, worker });
    });
}

pub(crate) fn take_worker() -> Option<ActiveWorker> {
    let mut active = scope::with_worker(&WORKER_SLOT, |slot| slot?.0.take())?;
    active.worker.set_running(false);
    active.shared.pending.remove(&active.worker.ended);
    active.worker.ended.clear();
    Some(active)
}
