//! Blocking on a worker's thread, by giving the worker to another.

use std::sync::Arc;

use wakeline_core::wait::{self, Mark, Wait};
use wakeline_core::{Polling, Task, context};

use super::crew;
use crate::scheduler::Shared;
use crate::scheduler::worker::{self, Seated};

/// Runs blocking code on this thread, while another thread takes over its worker.
///
/// Unlike a blocking job, `code` may borrow, and may call `block_on`. Other futures in the same
/// task, such as the other arms of a `join!`, wait until it returns. On a thread that is not a
/// worker's, it simply calls `code`.
///
/// # Panics
///
/// On a current-thread runtime, which has no other thread, or if no thread can be started.
#[track_caller]
pub fn block_in_place<R>(code: impl FnOnce() -> R) -> R {
    let _away = step_away();
    context::allow_blocking(code)
}

#[track_caller]
fn step_away() -> Option<Away> {
    assert!(
        worker::with(|seated| seated.worker.is_in_pool())?,
        "`block_in_place` needs a multi-thread runtime. On this one, use `spawn_blocking`"
    );
    let polled = worker::with(|seated| seated.worker.view.polling.read())?;
    let Seated { shared, worker } = worker::replace(None)?;
    let away = Away {
        shared,
        index: worker.index,
        polled,
        labels: wait::mark(),
    };
    // No worker shows the task any more, so dumps and shutdown have to find it in the map.
    away.with_polled_task(|task| away.shared.keep(away.index, task));
    wait::note(Wait::BLOCK_IN_PLACE);
    if !crew::vacate(&away.shared, worker)
        && let Err(error) = crew::start_thread(&away.shared)
    {
        panic!("`block_in_place` found no thread to take over: {error}");
    }
    Some(away)
}

/// Takes the worker back when dropped, if it is still vacant. If not, this thread finishes the
/// poll without one, and becomes a spare.
struct Away {
    shared: Arc<Shared>,
    index: usize,
    polled: Option<Polling>,
    labels: Mark,
}

impl Away {
    /// The current task may be another executor's, which a poll of ours is cancelling.
    fn with_polled_task(&self, access: impl FnOnce(&Task)) {
        context::with_task(|task| {
            if self.polled.is_some_and(|polled| polled.id == task.id()) {
                access(task);
            }
        });
    }
}

impl Drop for Away {
    fn drop(&mut self) {
        self.labels.rewind();
        let mut seats = self.shared.seats.lock();
        let position = seats
            .vacant
            .iter()
            .position(|worker| worker.index == self.index);
        let worker = position.map(|position| seats.vacant.swap_remove(position));
        drop(seats);
        if let Some(worker) = worker {
            let view = worker.view.clone();
            worker::replace(Some(Seated {
                shared: self.shared.clone(),
                worker,
            }));
            self.with_polled_task(|task| view.polling.begin(task));
        }
    }
}
