//! The life of a pool's thread.

use super::enter::{WorkerGuard, take_worker};
use super::run::{Until, run};
use super::shared::SharedRef;
use super::shutdown;
use crate::Handle;

/// Runs a regular worker until the pool has shut down, or a spare for as long as it is needed.
pub(crate) fn serve(shared: &SharedRef, index: usize) {
    let worker = shared.pool().take_seat(shared, index);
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
