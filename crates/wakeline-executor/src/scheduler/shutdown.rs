//! How a worker cancels every task once its executor is closing.

use super::run::{active, park};
use super::shared::{ActiveWorker, Shared, Threads};

/// Each worker's thread calls it. Returns false if the thread has lost its worker, to a
/// `block_in_place` in its last poll or in a destructor. The worker's next thread then takes over.
///
/// All suspended tasks are aborted, and so queued, before any is dropped. A destructor that wakes
/// another task then can't recurse into dropping that one. The channel stays open until the map is
/// empty, because another thread may have claimed a task by waking it and not yet have sent it.
/// The workers park while they wait for that, and whoever ends such a task unparks them all. Last
/// come the tasks that reached the channel just before it closed, and those that they spawn.
pub(crate) fn cancel_all(shared: &Shared) -> bool {
    if active(|_| ()).is_none() {
        return false;
    }
    shared.pending.for_each(|task| task.abort());
    // A pool may have to wait for a task in `block_in_place`, which may be waiting for a timer.
    let may_take_poller = matches!(shared.threads, Threads::Pool(..));
    for round in 0.. {
        while let Some(task) = active(ActiveWorker::search).flatten() {
            shared.cancel(task);
        }
        if round == 0 {
            shared.poller.on_worker_drained(shared.workers.len());
        }
        if shared.pending.is_empty() {
            break;
        }
        if park(shared, may_take_poller, || shared.pending.is_empty()).is_none() {
            return false;
        }
    }
    active(ActiveWorker::stop_searching);
    for task in shared.channel.close() {
        shared.cancel(task);
    }
    while let Some(task) = active(ActiveWorker::receive).flatten() {
        shared.cancel(task);
    }
    shared.unpark_all();
    active(|_| ()).is_some()
}
