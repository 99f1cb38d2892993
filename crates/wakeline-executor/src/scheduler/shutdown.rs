//! How a worker cancels every task once its executor is closing.

use super::run::active;
use super::shared::{ActiveWorker, SharedRef};
use super::wait::park;

/// Each worker's thread calls it.
///
/// All suspended tasks are aborted, and so queued, before any is dropped. A destructor that wakes
/// another task then can't recurse into dropping that one. The channel stays open until the map is
/// empty, because another thread may have claimed a task by waking it and not yet have sent it.
/// The workers park while they wait for that, and whoever ends such a task unparks them all. Last
/// come the tasks that reached the channel just before it closed, and those that they spawn.
pub(crate) fn cancel_all(shared: &SharedRef) {
    shared.pending.for_each(|task| task.abort());
    let errands = shared.crew().map(|crew| crew.lock().roster.take_errands());
    for task in errands.into_iter().flatten() {
        shared.cancel(task);
    }
    // A pool may have to wait for a task in `block_in_place`, which may be waiting for a timer.
    let may_take_poller = shared.crew().is_some();
    cancel_ready(shared);
    match shared.crew() {
        Some(crew) => {
            let index = active(|active| active.worker.index);
            crew.edit(shared, |state| state.roster.close(index));
        }
        None => shared.poller.on_shutdown(),
    }
    while !shared.pending.is_empty() {
        park(shared, may_take_poller, || shared.pending.is_empty());
        cancel_ready(shared);
    }
    active(ActiveWorker::stop_searching);
    for task in shared.channel.close() {
        shared.cancel(task);
    }
    while let Some(task) = active(ActiveWorker::next_own) {
        shared.cancel(task);
    }
    shared.unpark_all();
}

fn cancel_ready(shared: &SharedRef) {
    while let Some(task) = active(ActiveWorker::search) {
        shared.cancel(task);
    }
}
