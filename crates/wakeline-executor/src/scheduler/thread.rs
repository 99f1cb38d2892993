//! The life of a pool's thread.

use super::enter::{WorkerGuard, take_worker};
use super::run::{Until, run};
use super::shared::{SharedRef, Worker};
use super::shutdown;
use crate::Handle;

/// Runs a regular worker until the pool has shut down.
pub(crate) fn run_regular(shared: &SharedRef, index: usize) {
    serve(shared, shared.pool().take_seat(index));
}

/// Runs a spare worker for as long as one is needed.
pub(super) fn run_spare(shared: &SharedRef) {
    if let Some(worker) = shared.pool().take_spare_seat(shared) {
        serve(shared, worker);
    }
}

fn serve(shared: &SharedRef, worker: Worker) {
    let _current = Handle::new(shared.clone()).enter_scope();
    let _worker = WorkerGuard::new(shared, worker);
    run(shared, Until::Closed);
    if shared.is_closing() {
        shutdown::cancel_all(shared);
    }
    let worker = take_worker().expect("the thread is inside a guard").worker;
    if shared.pool().vacate(shared, worker) && shared.is_closing() {
        // Not sooner: a stuck poll may need the watchdog to turn the poller before it can end.
        shared.stop_watchdog();
    }
}
