//! How a worker collects events: by a look between polls, or by sleeping until there is one.

use std::time::Duration;

use wakeline_core::Idle;
use wakeline_core::util::wake_all;

use super::order::{Break, Look};
use super::run::active;
use super::shared::{ActiveWorker, Shared};
use crate::primitives::now;

const STALLED: &str = "deadlock: no task is ready, and no timer, socket or blocking job is \
                       outstanding (a seeded runtime assumes that no other thread wakes its tasks)";

fn on_break(what: Break) {
    active(|active| active.worker.order.on_break(what));
}

/// Collects the events that are there, without waiting.
pub(super) fn look(shared: &Shared, due: Look) {
    let (index, is_its_turn) = active(|ActiveWorker { worker, .. }| {
        // However many busy workers there are, together they take the poller as often as two.
        worker.looks = worker.looks.wrapping_add(1);
        let pairs = shared.workers.regulars().div_ceil(2);
        (worker.index, worker.looks % pairs == 0)
    });
    let poller = if !due.deferred.is_empty() {
        shared.poller.take_from_watchdog(index)
    } else if due.is_urgent || is_its_turn {
        shared.poller.take_for_worker(index)
    } else {
        None
    };
    on_break(Break::BeginEvents);
    match poller {
        Some(poller) => poller.park(Some(Duration::ZERO)),
        None => shared.poller.maintain(),
    }
    on_break(Break::EndEvents);
    wake_all(due.deferred);
}

/// Parks a worker that has searched in vain, unless there is a task or `wanted` is true by then.
/// It returns still searching.
pub(super) fn park(shared: &Shared, may_take_poller: bool, wanted: impl Fn() -> bool) {
    if active(|active| active.hasten_deferred() || active.linger()) {
        return;
    }
    let index = active(|active| active.worker.index);
    shared.observers.tell(|observer| observer.on_park(index));
    // An observer may have queued a task.
    let is_stalled =
        active(ActiveWorker::prepare_to_park) && sleep(shared, index, may_take_poller, wanted);
    shared.observers.tell(|observer| observer.on_unpark(index));
    if is_stalled {
        let executor = active(|active| {
            active.stop_searching();
            crate::Handle::new(active.shared.clone())
        });
        panic!("{STALLED}\n{}", executor.dump());
    }
}

/// Returns true if a seeded executor would have slept for ever.
fn sleep(shared: &Shared, index: usize, may_take_poller: bool, wanted: impl Fn() -> bool) -> bool {
    let remote = &shared.workers[index];
    let mut is_stalled = false;
    let start = remote.set_parked(true);
    let was_last_searcher = shared.idle.begin_sleep(index);
    if !(was_last_searcher && shared.has_work() || wanted()) {
        match may_take_poller.then(|| shared.poller.take_for_worker(index)) {
            Some(Some(poller)) => remote.parker.park_in_poller(|| match poller.on_idle() {
                Idle::Progress => {}
                Idle::Stalled if shared.is_seeded => is_stalled = true,
                _ => poller.park(None),
            }),
            _ => remote.parker.park(None),
        };
    }
    shared.idle.end_sleep(index);
    shared.report_activity();
    let end = remote.set_parked(false);
    let was_sent_a_task = shared.channel.len() > 0;
    active(|ActiveWorker { worker, .. }| {
        worker.linger.on_sleep(was_sent_a_task.then(|| end - start));
        worker.order.on_break(Break::Resume(end));
    });
    is_stalled
}

impl ActiveWorker {
    /// Makes a look due if there are deferred wakes, and returns whether there are.
    fn hasten_deferred(&mut self) -> bool {
        let has_deferred = self.worker.order.has_deferred() && !self.shared.is_closing();
        if has_deferred {
            self.worker.order.look_now();
        }
        has_deferred
    }

    /// Watches the channel for a moment, if other threads have been answering at once, as short
    /// blocking jobs do. Returns whether a task has come.
    fn linger(&mut self) -> bool {
        let Self { shared, worker } = self;
        // Real time must have no say in a seeded run, and a paused clock moves only at a park.
        if !worker.linger.is_promising() || shared.is_seeded || shared.poller.is_paused() {
            return false;
        }
        worker.order.on_break(Break::Sleep);
        let has_task = worker.linger.until(|| shared.channel.len() > 0);
        worker.order.on_break(Break::Resume(now()));
        // It has not been in the poller meanwhile.
        worker.order.look_now();
        has_task
    }

    /// Returns false if there is a local task or a deferred wake after all.
    fn prepare_to_park(&mut self) -> bool {
        if self.hasten_deferred() || self.worker.order.len() > 0 || !self.worker.searching {
            return false;
        }
        self.worker.order.on_break(Break::Sleep);
        self.worker.publish();
        true
    }
}

#[cfg(all(test, not(wakeline_loom)))]
#[path = "../../tests/unit/lingering.rs"]
mod tests;
