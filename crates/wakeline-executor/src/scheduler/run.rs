//! A worker's loop: find a task, poll it, and park when there is none.

use std::mem;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use wakeline_core::util::wake_all;
use wakeline_core::{Idle, JoinHandle, random};

use super::counters::Count;
use super::shared::{ActiveWorker, Runnable, Shared, with_worker};

/// A thief takes half of a queue, up to this.
pub(super) const LARGEST_THEFT: usize = 256;

/// Polls the future of a `block_on`, whose type the loops need not know.
pub(crate) type PollRoot<'a> = &'a mut dyn FnMut(&mut Context<'_>) -> Poll<()>;

/// When [`run`] returns, besides when the executor closes or the thread loses its worker.
pub(crate) enum Until<'a> {
    Closed,
    /// This is true while no task is ready. Whoever makes it true has to unpark the workers.
    Idle(&'a dyn Fn() -> bool),
    /// This task has ended. It stands for a future on the caller's stack, which the closure polls.
    Finished(&'a JoinHandle<()>, PollRoot<'a>),
}

/// Runs tasks on this thread's worker.
pub(crate) fn run(shared: &Shared, mut until: Until<'_>) {
    // No task has the id 0.
    let (root_id, done) = match until {
        Until::Closed => (0, None),
        Until::Idle(done) => (0, Some(done)),
        Until::Finished(root, _) => {
            // Tasks that were spawned before this call queue up behind the root, not ahead of it.
            active(ActiveWorker::receive_in_turn);
            (root.id().as_u64(), None)
        }
    };
    let mut woken = None;
    while let Some((task, index)) = next_task(shared, woken, done) {
        if task.task().id().as_u64() != root_id {
            woken = poll(shared, task, index, |_| Poll::Ready(()));
        } else if let Until::Finished(root, future) = &mut until {
            woken = poll_root(shared, task, index, future);
            if root.is_finished() {
                // Nothing may drive this executor again for a long time.
                let deferred = active(|active| mem::take(&mut active.worker.deferred));
                return wake_all(deferred.unwrap_or_default());
            }
        } else {
            unreachable!("there is no root");
        }
    }
}

/// Apart from the loop, which is quicker with only one poll in it.
#[cold]
#[inline(never)]
fn poll_root(
    shared: &Shared,
    root: Runnable,
    index: usize,
    future: PollRoot<'_>,
) -> Option<Runnable> {
    poll(shared, root, index, future)
}

/// Makes up to `limit` polls without parking, and returns how many.
pub(crate) fn run_ready(shared: &Shared, limit: usize) -> usize {
    let mut woken = None;
    for polls in 0..limit {
        let Some((task, index)) = next_task(shared, woken, Some(&|| true)) else {
            return polls;
        };
        woken = poll(shared, task, index, |_| Poll::Ready(()));
    }
    woken.into_iter().for_each(|task| shared.send(task, None));
    limit
}

/// Lends `access` this thread's worker, unless `block_in_place` has given that to another thread.
#[inline(always)]
pub(super) fn active<R>(access: impl FnOnce(&mut ActiveWorker) -> R) -> Option<R> {
    with_worker(|active| active.map(access))
}

/// Returns the task if it was woken during the poll.
#[inline(always)]
fn poll(
    shared: &Shared,
    runnable: Runnable,
    index: usize,
    borrowed: impl FnOnce(&mut Context<'_>) -> Poll<()>,
) -> Option<Runnable> {
    let (observers, task) = (&shared.observers, runnable.task());
    observers.tell(move |observer| observer.on_poll(task, Some(index)));
    let woken = runnable.run_after(borrowed, |task, step| shared.on_step(index, task, step))?;
    observers.tell(|observer| observer.on_wake(woken.task(), Some(woken.task().id())));
    Some(woken)
}

/// Queues the last poll's task if that was `woken`, and begins the next poll.
#[inline(always)]
fn next_task(
    shared: &Shared,
    woken: Option<Runnable>,
    done: Option<&dyn Fn() -> bool>,
) -> Option<(Runnable, usize)> {
    let next = with_worker(
        #[inline(always)]
        |active| match active {
            Some(active) => Ok(active.rotate(woken).map(|task| active.begin_poll(task))),
            None => Err(woken),
        },
    );
    match next {
        Ok(next) => next.or_else(|| find_task(shared, done.unwrap_or(&|| false))),
        Err(woken) => {
            woken.into_iter().for_each(|task| shared.send(task, None));
            None
        }
    }
}

#[inline(never)]
fn find_task(shared: &Shared, done: &dyn Fn() -> bool) -> Option<(Runnable, usize)> {
    let mut ended = active(|active| {
        active.worker.remote.polling.end();
        mem::take(&mut active.worker.ended)
    })?;
    shared.pending.remove(&ended);
    ended.clear();
    active(|active| active.worker.ended = ended);
    loop {
        if let Some(maintenance) = active(ActiveWorker::take_maintenance)? {
            maintenance.run(shared);
        }
        if shared.is_closing() {
            break;
        }
        if let Some(next) = active(|active| active.search().map(|task| active.begin_poll(task)))? {
            return Some(next);
        }
        if active(ActiveWorker::hasten_deferred)? {
            continue;
        }
        if done() && !shared.has_work() {
            break;
        }
        park(shared, true, || shared.is_closing() || done())?;
    }
    active(ActiveWorker::stop_searching);
    None
}

/// The part of a worker's maintenance that calls wakers.
struct Maintenance {
    /// The worker's index, if it is its turn to look into the poller.
    takes_poller: Option<usize>,
    deferred: Vec<Waker>,
}

impl Maintenance {
    fn run(self, shared: &Shared) {
        let take = |index| match self.deferred.is_empty() {
            true => shared.poller.take_for_worker(index),
            false => shared.poller.take_from_watchdog(index),
        };
        match self.takes_poller.and_then(take) {
            Some(poller) => poller.park(Some(Duration::ZERO)),
            None => shared.poller.maintain(),
        }
        wake_all(self.deferred);
    }
}

/// Parks a worker that has searched in vain, unless there is a task or `wanted` is true by then.
/// It returns still searching.
pub(super) fn park(
    shared: &Shared,
    may_take_poller: bool,
    wanted: impl Fn() -> bool,
) -> Option<()> {
    let (index, seeded) = active(|active| (active.worker.index, active.worker.is_seeded()))?;
    shared.observers.tell(|observer| observer.on_park(index));
    let mut stalled = false;
    // An observer may have queued a task.
    if active(ActiveWorker::prepare_to_park)? {
        let remote = &shared.workers[index];
        let count_edge = |busy| {
            remote.counters.add(Count::ParkEdges, 1);
            remote.busy_time.set_busy(busy);
        };
        count_edge(false);
        let was_last_searcher = shared.idle.begin_sleep(index);
        if !(was_last_searcher && shared.has_work() || wanted()) {
            match may_take_poller.then(|| shared.poller.take_for_worker(index)) {
                Some(Some(poller)) => remote.parker.park_in_poller(|| match poller.on_idle() {
                    Idle::Progress => {}
                    Idle::Stalled if seeded => stalled = true,
                    _ => poller.park(None),
                }),
                _ => remote.parker.park(None),
            };
        }
        shared.idle.end_sleep(index);
        shared.report_activity();
        count_edge(true);
    }
    shared.observers.tell(|observer| observer.on_unpark(index));
    if stalled {
        let executor = active(|active| {
            active.stop_searching();
            crate::Handle::new(active.shared.clone())
        })?;
        panic!("{STALLED}\n{}", executor.dump());
    }
    Some(())
}

/// Wakes `waker` after the tasks that are ready, those that they wake, and a look into the poller.
///
/// That order means something only on one unseeded thread. Anywhere else this wakes it at once.
#[doc(hidden)]
pub fn defer_wake(waker: &Waker) {
    let can_defer =
        |active: &mut ActiveWorker| !active.worker.is_in_pool() && !active.worker.is_seeded();
    if active(can_defer) != Some(true) {
        return waker.wake_by_ref();
    }
    let waker = waker.clone();
    active(|ActiveWorker { worker, .. }| {
        if worker.deferred.is_empty() {
            worker.polls_until_maintenance = worker.intervals.maintenance;
        }
        worker.deferred.push(waker);
    });
}

const STALLED: &str = "deadlock: no task is ready, and no timer, socket or blocking job is \
                       outstanding (a seeded runtime assumes that no other thread wakes its tasks)";

impl ActiveWorker {
    /// Puts `woken` at the back of the queue and takes the front, unless it is time to look
    /// elsewhere.
    #[inline(always)]
    fn rotate(&mut self, woken: Option<Runnable>) -> Option<Runnable> {
        let worker = &mut self.worker;
        // One branch for all three, since this is the loop that every poll goes through.
        let checks = (worker.polls_until_maintenance & worker.intervals.channel_mask == 0)
            | worker.remote.interrupted.load(Relaxed)
            | worker.wake_timer.is_running();
        if checks && self.looks_elsewhere() {
            self.requeue(woken?);
            return None;
        }
        let Self { shared, worker } = self;
        let Some(task) = woken else {
            return worker.queue.pop();
        };
        worker.remote.counters.add(Count::Woken, 1);
        let next = worker.queue.rotate(task);
        if worker.is_in_pool() && shared.idle.has_sleepers() && worker.queue.len() > 0 {
            shared.notify();
        }
        next
    }

    /// Queues a task that was woken during its poll. The search that follows wakes any sleeper.
    #[cold]
    fn requeue(&mut self, task: Runnable) {
        self.worker.remote.counters.add(Count::Woken, 1);
        self.worker.queue.push(task);
    }

    /// Whether maintenance is due, or it is the channel's turn and that has a task.
    #[cold]
    fn looks_elsewhere(&mut self) -> bool {
        let Self { shared, worker } = self;
        worker.wake_timer.stop(&shared.lone_wakes);
        let polls_left = worker.polls_until_maintenance;
        let checks_channel = (polls_left & worker.intervals.channel_mask) == 0;
        (checks_channel && (polls_left == 0 || shared.channel.len() > 0))
            || worker.remote.interrupted.load(Relaxed)
    }

    #[inline(always)]
    fn begin_poll(&mut self, task: Runnable) -> (Runnable, usize) {
        let worker = &mut self.worker;
        worker.polls_until_maintenance = worker.polls_until_maintenance.saturating_sub(1);
        worker.remote.polling.begin(task.task());
        (task, worker.index)
    }

    /// If maintenance is due, does the part that runs no user code, and returns the rest.
    fn take_maintenance(&mut self) -> Option<Maintenance> {
        let Self { shared, worker } = self;
        let interrupted = &worker.remote.interrupted;
        let interrupted = interrupted.load(Relaxed) && interrupted.swap(false, Acquire);
        if interrupted {
            worker.reset_heuristics();
            shared.monitor.on_activity();
        } else if worker.polls_until_maintenance > 0 {
            return None;
        }
        worker.publish_queue_len();
        // An interruption comes at no particular poll, so it must not change the order of tasks.
        let mut deferred = Vec::new();
        if worker.polls_until_maintenance == 0 {
            worker.polls_until_maintenance = worker.intervals.maintenance;
            deferred = mem::take(&mut worker.deferred);
        }
        // However many busy workers there are, together they take the poller as often as two.
        worker.rounds = worker.rounds.wrapping_add(1);
        let its_turn = interrupted || worker.rounds % shared.workers.len().div_ceil(2) == 0;
        Some(Maintenance {
            takes_poller: its_turn.then_some(worker.index),
            deferred,
        })
    }

    /// Makes maintenance due if there are deferred wakes, and returns whether there are.
    fn hasten_deferred(&mut self) -> bool {
        if !self.worker.deferred.is_empty() {
            self.worker.polls_until_maintenance = 0;
        }
        !self.worker.deferred.is_empty()
    }

    /// Looks in the channel, the local queue and the other workers' queues.
    pub(super) fn search(&mut self) -> Option<Runnable> {
        let task = self.receive().or_else(|| {
            if !mem::replace(&mut self.worker.searching, true) {
                self.shared.idle.begin_search();
            }
            self.steal()
        })?;
        self.stop_searching();
        Some(task)
    }

    /// The channel's oldest task goes ahead of the local queue, which may be long. That bounds the
    /// latency of a single wake from another thread. Any others take their turn.
    pub(super) fn receive(&mut self) -> Option<Runnable> {
        if self.worker.is_seeded() {
            self.receive_in_turn();
        }
        let (channel, queue) = (&self.shared.channel, &mut self.worker.queue);
        channel
            .receive(queue, self.shared.workers.len())
            .or_else(|| queue.pop())
    }

    fn receive_in_turn(&mut self) {
        self.shared.channel.append_to(&mut self.worker.queue);
    }

    /// Starts at a random victim, so that thieves spread out.
    fn steal(&mut self) -> Option<Runnable> {
        let (workers, thief) = (&self.shared.workers, &mut self.worker);
        let first = match workers.len() {
            1 => return None,
            count if self.shared.idle.has_enough_searchers(count) => return None,
            _ if cfg!(wakeline_loom) => 0,
            count => random::below(count as u32) as usize,
        };
        let victims = (first..workers.len()).chain(0..first);
        for victim in victims.filter(|&index| index != thief.index) {
            let share = |len: usize| len.div_ceil(2).min(LARGEST_THEFT);
            (workers[victim].stealer.as_ref()?).steal(share, &mut thief.stolen);
            let count = thief.stolen.len() as u64;
            let mut stolen = thief.stolen.drain(..);
            if let Some(first) = stolen.next() {
                thief.remote.counters.add(Count::Stolen, count);
                stolen.for_each(|task| thief.queue.push(task));
                return Some(first);
            }
        }
        None
    }

    /// Nobody wakes a sleeper while there is a searcher, so the last one to stop has to.
    pub(super) fn stop_searching(&mut self) {
        let Self { shared, worker } = self;
        let was_last = mem::take(&mut worker.searching) && shared.idle.end_search();
        let has_surplus = || worker.remote.stealable() + shared.channel.len() > 0;
        let wakes_next = was_last && (worker.intervals.wake_eagerly || shared.has_work());
        if wakes_next || shared.idle.has_sleepers() && has_surplus() {
            shared.notify();
        }
    }

    /// Returns false if there is a local task or a deferred wake after all.
    fn prepare_to_park(&mut self) -> bool {
        let worker = &mut self.worker;
        // A wait in the poller collects its events, as maintenance would.
        worker.polls_until_maintenance = worker.intervals.maintenance;
        worker.reset_heuristics();
        worker.publish_queue_len();
        let has_deferred = !worker.deferred.is_empty() && !self.shared.is_closing();
        worker.queue.len() == 0 && worker.searching && !has_deferred
    }
}
