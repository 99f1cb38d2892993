//! How a pool's worker gives up its place for a long poll, and what it does afterwards.

use super::crew::roster::{Assignment, Duty, Reason};
use super::order::{Break, Cost, Ranked};
use super::run::active;
use super::shared::{ActiveWorker, Runnable, SharedRef};

/// What a worker does once it has [checked in](check_in).
pub(super) enum Next {
    Search,
    Poll(Runnable),
    Leave,
}

/// Steps aside first if the task is known to block or to compute for long. Returns the task to poll:
/// one that computes may have to wait for others like it.
#[inline]
pub(super) fn admit(shared: &SharedRef, index: usize, task: Runnable) -> Option<Runnable> {
    let Some(crew) = shared.crew().filter(|crew| crew.has_spares) else {
        return Some(task);
    };
    match task.scheduler().standing().get().cost {
        Cost::Long => return crew.admit(shared, index, task),
        Cost::Blocking => crew.step_aside(shared, index, Reason::Blocks),
        Cost::Cheap | Cost::Suspect | Cost::Costly => {}
    }
    Some(task)
}

/// Asks the roster what to do, for a worker that may have lost its place.
#[cold]
pub(super) fn check_in(shared: &SharedRef, index: usize) -> Next {
    let crew = shared.pool();
    let (assignment, was_covered) = crew.check_in(shared, index);
    if was_covered {
        active(|active| active.worker.order.on_break(Break::Relieved));
    }
    match assignment {
        Assignment::Duty => Next::Search,
        Assignment::Long(task) => {
            hand_tasks_over(shared);
            shared.workers[index].recall();
            Next::Poll(task)
        }
        Assignment::Leave => {
            hand_tasks_over(shared);
            Next::Leave
        }
        Assignment::Reserve => {
            hand_tasks_over(shared);
            let remote = &shared.workers[index];
            remote.set_parked(true);
            while crew.duty(index) == Duty::Reserve && !shared.is_closing() {
                remote.parker.park(None);
            }
            remote.set_parked(false);
            shared.report_activity();
            active(|active| active.worker.order.on_break(Break::Resume));
            Next::Search
        }
    }
}

/// Leaves what this worker was to do to those on duty.
fn hand_tasks_over(shared: &SharedRef) {
    active(ActiveWorker::stop_searching);
    while let Some(task) = active(|active| active.worker.order.pop()) {
        shared.send(task, None);
    }
    if shared.poller.is_free() {
        // A sleeper that is woken finds no task, and goes back to sleep in the poller.
        shared.notify();
    }
}
