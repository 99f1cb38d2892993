//! Blocking on a worker's thread, by giving the worker's place to another.

use wakeline_core::wait::{self, Mark, Wait};
use wakeline_core::{Task, context};

use crate::scheduler::crew::roster::Duty;
use crate::scheduler::enter::{put_worker, take_worker};
use crate::scheduler::{ActiveWorker, with_worker};

/// Runs blocking code on this thread, while a spare thread takes over its other tasks.
///
/// Unlike a blocking job, `code` may borrow, and may call `block_on`. Other futures in the same
/// task, such as the other arms of a `join!`, wait until it returns. If no spare thread is to be
/// had, the other tasks wait for a worker. On a thread that is not a worker's, it simply calls `code`.
///
/// # Panics
///
/// On a current-thread runtime, which has no other thread.
#[track_caller]
pub fn block_in_place<R>(code: impl FnOnce() -> R) -> R {
    let _aside = step_aside();
    context::allow_blocking(code)
}

/// Keeps the worker out of the thread's context, so that what the code wakes or spawns goes to the
/// channel. It puts the worker back when dropped.
struct Aside {
    active: Option<ActiveWorker>,
    /// The task, and its key in the list of those that no worker shows.
    listed: Option<(Task, usize)>,
    labels: Mark,
    duty: Duty,
    /// An observer's hook may block in place between polls.
    was_searching: bool,
}

#[track_caller]
fn step_aside() -> Option<Aside> {
    let (is_in_pool, polled) = with_worker(|active| {
        let ActiveWorker { shared, worker } = active?;
        Some((shared.crew().is_some(), worker.remote.polling.read()))
    })?;
    // A destructor that the drop of the executor runs has no other task to hold up.
    if !is_in_pool && context::may_block() {
        return None;
    }
    assert!(
        is_in_pool,
        // Programs that were written for tokio match on how this begins.
        "cannot call `block_in_place` from a `current_thread` runtime or from within a `LocalSet` \
         on one: use `spawn_blocking`, or a multi-thread runtime"
    );
    let mut active = take_worker()?;
    let was_searching = active.pause_search();
    let shared = &active.shared;
    // The current task may be another executor's, which a poll of ours is cancelling.
    let is_polled = |task: &Task| polled.is_some_and(|polled| polled.id == task.id());
    let task = context::with_task(Task::clone).filter(is_polled);
    let listed = task.map(|task| (task.clone(), shared.external.lock().insert(task)));
    let labels = wait::mark();
    wait::note(Wait::BLOCK_IN_PLACE);
    let duty = shared
        .pool()
        .step_aside(shared, active.worker.index, Duty::InPlace);
    Some(Aside {
        active: Some(active),
        listed,
        labels,
        duty,
        was_searching,
    })
}

impl Drop for Aside {
    fn drop(&mut self) {
        self.labels.rewind();
        let Some(mut active) = self.active.take() else {
            return;
        };
        if self.was_searching {
            active.begin_searching();
        }
        let ActiveWorker { shared, worker } = active;
        let index = worker.index;
        shared.pool().come_back(&shared, index, self.duty);
        put_worker(shared.clone(), worker);
        if let Some((task, key)) = &self.listed {
            shared.workers[index].polling.begin(task);
            shared.external.lock().remove(*key);
        }
    }
}
