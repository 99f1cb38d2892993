//! How tasks spread over the workers: from the channel, by stealing, and by waking a sleeper.

use std::mem;

use wakeline_core::random;

use super::counters::Count;
use super::order::Look;
use super::shared::{ActiveWorker, Runnable};

impl ActiveWorker {
    /// Takes stock between polls, and says whether to look for events.
    pub(super) fn review(&mut self, is_interrupted: bool) -> Option<Look> {
        // First, or the order would take stolen tasks for ones that the last poll has woken.
        let look = self.worker.order.review(is_interrupted);
        if is_interrupted {
            self.shared.monitor.on_activity();
            self.balance();
        }
        look.inspect(|_| self.worker.publish())
    }

    /// Looks in the channel, the worker's own lanes and the other workers'.
    pub(super) fn search(&mut self) -> Option<Runnable> {
        let task = self.next_own().or_else(|| {
            self.begin_searching();
            self.steal()
        })?;
        self.stop_searching();
        Some(task)
    }

    /// The worker's next task, after its share of the channel if it is that one's turn.
    pub(super) fn next_own(&mut self) -> Option<Runnable> {
        let Self { shared, worker } = self;
        if worker.order.is_channel_due() || worker.order.len() == 0 {
            let workers = shared.workers.regulars();
            shared.channel.receive(&mut worker.received, workers);
        }
        if worker.received.is_empty() {
            return worker.order.pop();
        }
        worker.order.pop_after(worker.received.drain(..))
    }

    /// Queues the channel's tasks behind those of an executor's only worker.
    pub(crate) fn receive_all(&mut self) {
        let Self { shared, worker } = self;
        shared.channel.receive(&mut worker.received, 1);
        worker
            .received
            .drain(..)
            .for_each(|task| worker.order.push(task));
    }

    /// Starts at a random victim, so that thieves spread out.
    fn steal(&mut self) -> Option<Runnable> {
        let count = self.shared.workers.reach();
        if count == 1 || self.shared.idle.has_enough_searchers(count) {
            return None;
        }
        let first = if cfg!(wakeline_loom) {
            0
        } else {
            random::below(count as u32) as usize
        };
        (first..count).chain(0..first).find_map(|victim| {
            let has_stolen = self.steal_from(victim, |len| len.div_ceil(2));
            has_stolen.then(|| self.worker.order.pop())?
        })
    }

    /// A worker that never runs out of tasks never searches. So whenever the watchdog interrupts it,
    /// it takes tasks from the worker that has most need of help.
    fn balance(&mut self) {
        let Some(index) = self.shared.crew().map(|crew| crew.victim()) else {
            return;
        };
        let victim = &self.shared.workers[index];
        if victim.is_held_up() {
            self.steal_from(index, |len| len);
        } else if victim.stealable() > 2 * (self.worker.order.len() + 1) {
            self.steal_from(index, |len| len.div_ceil(3));
        }
    }

    /// Takes a `share` of each of the victim's lanes. Returns whether that was any task.
    fn steal_from(&mut self, victim: usize, share: impl Fn(usize) -> usize) -> bool {
        let Self { shared, worker } = self;
        let lanes = shared.workers[victim].stealers.as_ref();
        if let Some(lanes) = lanes.filter(|_| victim != worker.index) {
            lanes.steal(share, &mut worker.stolen);
        }
        let count = worker.stolen.len();
        if count > 0 {
            worker.remote.counters.add(Count::Thefts, 1);
            worker.remote.counters.add(Count::Stolen, count as u64);
            worker
                .stolen
                .drain(..)
                .for_each(|task| worker.order.push(task));
        }
        count > 0
    }

    pub(crate) fn begin_searching(&mut self) {
        if !mem::replace(&mut self.worker.searching, true) {
            self.shared.idle.begin_search();
        }
    }

    /// Stops searching, unless the worker counts as a sleeper. Returns whether it has.
    pub(crate) fn pause_search(&mut self) -> bool {
        let is_searcher = self.worker.searching && !self.worker.remote.is_parked();
        if is_searcher {
            self.stop_searching();
        }
        is_searcher
    }

    /// Nobody wakes a sleeper while there is a searcher, so the last one to stop has to.
    pub(super) fn stop_searching(&mut self) {
        let Self { shared, worker } = self;
        if mem::take(&mut worker.searching) && shared.idle.end_search() && shared.has_work() {
            shared.notify();
        }
    }

    /// Wakes a sleeper if this worker has tasks that it won't get to at once.
    ///
    /// With no fence, this can miss a worker that is just going to sleep. The watchdog makes up for
    /// that, and for a poll that turns out to be slow.
    #[inline(always)]
    pub(super) fn offer_surplus(&self) {
        let order = &self.worker.order;
        if (self.shared.idle.has_sleepers() | order.is_slow()) && order.has_surplus() {
            self.shared.notify();
        }
    }
}
