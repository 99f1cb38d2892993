//! Blocking on a worker's thread, by giving the worker to another.

use wakeline_core::wait::{self, Mark, Wait};
use wakeline_core::{Polling, Task, context};

use super::threads;
use crate::scheduler::enter::{put_worker, take_worker};
use crate::scheduler::{ActiveWorker, SharedRef, with_worker};

/// Runs blocking code on this thread, while another thread takes over its worker.
///
/// Unlike a blocking job, `code` may borrow, and may call `block_on`. Other futures in the same
/// task, such as the other arms of a `join!`, wait until it returns. On a thread that is not a
/// worker's, it simply calls `code`.
///
/// # Panics
///
/// On a current-thread runtime, which has no other thread, or if the system refuses a new
/// thread and the pool has no other that could take over later.
#[track_caller]
pub fn block_in_place<R>(code: impl FnOnce() -> R) -> R {
    let _handed_over = hand_over();
    context::allow_blocking(code)
}

#[track_caller]
fn hand_over() -> Option<HandedOver> {
    let (in_pool, polled) = with_worker(|active| {
        let worker = &active?.worker;
        Some((worker.is_in_pool(), worker.remote.polling.read()))
    })?;
    // A destructor that the drop of the executor runs has no other task to hold up.
    if !in_pool && context::may_block() {
        return None;
    }
    assert!(
        in_pool,
        "`block_in_place` needs a multi-thread runtime. On this one, use `spawn_blocking`"
    );
    let ActiveWorker { shared, worker } = take_worker()?;
    let guard = HandedOver {
        shared,
        index: worker.index,
        polled,
        labels: wait::mark(),
    };
    // No worker shows the task any more, so dumps and shutdown have to find it in the map.
    guard.with_polled_task(|task| guard.shared.keep(guard.index, task));
    wait::note(Wait::BLOCK_IN_PLACE);
    if let Err(error) = threads::vacate(&guard.shared, worker) {
        panic!("`block_in_place` found no thread to take over: {error}");
    }
    Some(guard)
}

/// Takes the worker back when dropped, if it is still vacant. If not, this thread finishes the
/// poll without one, and goes back to the thread pool.
struct HandedOver {
    shared: SharedRef,
    index: usize,
    polled: Option<Polling>,
    labels: Mark,
}

impl HandedOver {
    /// The current task may be another executor's, which a poll of ours is cancelling.
    fn with_polled_task(&self, access: impl FnOnce(&Task)) {
        context::with_task(|task| {
            if self.polled.is_some_and(|polled| polled.id == task.id()) {
                access(task);
            }
        });
    }
}

impl Drop for HandedOver {
    fn drop(&mut self) {
        self.labels.rewind();
        if let Some(worker) = threads::take_back(&self.shared, self.index) {
            put_worker(self.shared.clone(), worker);
            let polling = &self.shared.workers[self.index].polling;
            self.with_polled_task(|task| polling.begin(task));
        }
    }
}
