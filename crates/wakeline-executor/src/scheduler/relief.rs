//! How a pool's worker leaves long polls to spares, and what it does after one of its own.

use super::crew::roster::{Assignment, Duty, Errand};
use super::order::{Break, Cost, StandingCell};
use super::run::active;
use super::shared::{ActiveWorker, Runnable, Shared, SharedRef};

/// What a worker does once it has [checked in](check_in).
pub(super) enum Next {
    Search,
    Poll(Runnable),
    Leave,
}

/// Returns the task to poll, unless it is expected to take long and a spare will poll it.
#[inline]
pub(super) fn admit(shared: &Shared, index: usize, task: Runnable) -> Option<Runnable> {
    let Some(crew) = shared.crew().filter(|crew| crew.has_spares) else {
        return Some(task);
    };
    let errand = match StandingCell::of(&task).get().cost {
        Cost::Cheap | Cost::Suspect | Cost::Costly => return Some(task),
        Cost::Blocking => Errand::Blocking,
        Cost::Risky => Errand::Risky,
        Cost::Long => Errand::Long,
    };
    crew.send_on_errand(&own_executor(), index, errand, task)
}

/// Asks the roster what to do, for a worker that may have lost its place.
#[cold]
pub(super) fn check_in(index: usize) -> Next {
    let shared = &own_executor();
    let crew = shared.pool();
    let was_on_errand = matches!(crew.duty(index), Duty::Running(_));
    let (assignment, was_covered) = crew.check_in(shared, index);
    if was_covered {
        active(|active| active.worker.order.on_break(Break::Relieved));
    }
    match assignment {
        Assignment::Duty => Next::Search,
        Assignment::Errand(task) => {
            hand_tasks_over(shared, was_on_errand);
            shared.workers[index].recall();
            Next::Poll(task)
        }
        Assignment::Leave => {
            hand_tasks_over(shared, was_on_errand);
            Next::Leave
        }
        Assignment::Reserve => {
            hand_tasks_over(shared, was_on_errand);
            let remote = &shared.workers[index];
            remote.set_parked(true);
            // It is the watchdog that sends a spare home, to make room.
            shared.report_activity();
            while crew.duty(index) == Duty::Reserve && !shared.is_closing() {
                remote.parker.park(None);
            }
            let now = remote.set_parked(false);
            shared.report_activity();
            active(|active| active.worker.order.on_break(Break::Resume(now)));
            Next::Search
        }
    }
}

/// A reference that a spare's thread can be given.
fn own_executor() -> SharedRef {
    active(|active| active.shared.clone())
}

/// Leaves what this worker was to do to those on duty.
///
/// After an errand it has only the tasks which that poll woke, and they count as woken from outside.
/// Any others were waiting their turn, and gain nothing by the move.
fn hand_tasks_over(shared: &Shared, was_on_errand: bool) {
    active(ActiveWorker::stop_searching);
    while let Some(task) = active(|active| active.worker.order.pop()) {
        if was_on_errand {
            shared.send_from_outside(task, None);
        } else {
            shared.send(task, None);
        }
    }
    shared.find_poller_a_sleeper();
}
