//! A worker's loop: take a task, poll it, and park when there is none.
//!
//! Most polls are routine, and go round [`next_turn`] and [`poll`] alone. Everything else happens in
//! [`find_turn`].

use std::mem;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, Waker};

use wakeline_core::util::wake_all;
use wakeline_core::{JoinHandle, Step};

use super::counters::Count;
use super::relief::{self, Next};
use super::shared::{ActiveWorker, Runnable, Shared, with_worker};
use super::wait::{look, park};

/// Polls the future of a `block_on`, whose type the loops need not know.
pub(crate) type PollRoot<'a> = &'a mut dyn FnMut(&mut Context<'_>) -> Poll<()>;

/// When [`run`] returns, besides when the executor closes, or a spare worker is not needed.
pub(crate) enum Until<'a> {
    Closed,
    /// This is true while no task is ready. Whoever makes it true has to unpark the workers.
    Idle(&'a dyn Fn() -> bool),
    /// This task has ended. It stands for a future on the caller's stack, which the closure polls.
    Finished(&'a JoinHandle<()>, PollRoot<'a>),
}

/// A poll that is about to be made.
struct Turn {
    task: Runnable,
    /// The worker's order wants to hear of its end.
    is_timed: bool,
}

/// Runs tasks on this thread's worker.
pub(crate) fn run(shared: &Shared, mut until: Until<'_>) {
    // No task has the id 0.
    let (root_id, done): (_, &dyn Fn() -> bool) = match until {
        Until::Closed => (0, &|| false),
        Until::Idle(done) => (0, done),
        Until::Finished(root, _) => (root.id().as_u64(), &|| false),
    };
    let worker = active(|active| active.worker.index);
    let mut woken = None;
    while let Some(turn) = next_turn(shared, woken, done) {
        if turn.task.task().id().as_u64() != root_id {
            woken = poll(shared, worker, turn, |_| Poll::Ready(()));
        } else if let Until::Finished(root, future) = &mut until {
            woken = poll_root(shared, worker, turn, future);
            if root.is_finished() {
                // Nothing may drive this executor again for a long time.
                return wake_all(active(|active| active.worker.order.take_deferred()));
            }
        } else {
            unreachable!("there is no root");
        }
    }
}

/// Apart from the loop, which is quicker with only one poll in it.
#[cold]
#[inline(never)]
fn poll_root(shared: &Shared, worker: usize, turn: Turn, future: PollRoot<'_>) -> Option<Runnable> {
    poll(shared, worker, turn, future)
}

/// Has an executor's only worker make up to `limit` polls without parking, and returns how many.
pub(crate) fn run_ready(shared: &Shared, limit: usize) -> usize {
    let mut woken = None;
    for polls in 0..limit {
        let Some(turn) = next_turn(shared, woken, &|| true) else {
            return polls;
        };
        woken = poll(shared, 0, turn, |_| Poll::Ready(()));
    }
    woken.into_iter().for_each(|task| shared.send(task, None));
    limit
}

/// Lends `access` the worker that this thread is running.
#[inline(always)]
pub(crate) fn active<R>(access: impl FnOnce(&mut ActiveWorker) -> R) -> R {
    with_worker(
        #[inline(always)]
        |active| access(active.expect("this thread runs a worker")),
    )
}

/// Returns the task if it was woken during the poll.
#[inline(always)]
fn poll(
    shared: &Shared,
    worker: usize,
    turn: Turn,
    borrowed: impl FnOnce(&mut Context<'_>) -> Poll<()>,
) -> Option<Runnable> {
    let Turn { task, is_timed } = turn;
    let observers = &shared.observers;
    observers.tell(|observer| observer.on_poll(task.task(), Some(worker)));
    let woken = task.run_after(borrowed, move |task, step| {
        if is_timed && matches!(step, Step::Pending { .. }) {
            active(|active| active.worker.order.end_poll(task));
        }
        shared.on_step(worker, task, step);
    })?;
    observers.tell(|observer| observer.on_wake(woken.task(), Some(woken.task().id())));
    Some(woken)
}

/// Queues the last poll's task if that was `woken`, and begins the next poll.
#[inline(always)]
fn next_turn(shared: &Shared, woken: Option<Runnable>, done: &dyn Fn() -> bool) -> Option<Turn> {
    let routine = active(
        #[inline(always)]
        |active| active.routine_turn(shared, woken),
    );
    routine.or_else(|| find_turn(shared, done))
}

/// Does whatever is due between polls, and waits for a task if there is none.
#[inline(never)]
fn find_turn(shared: &Shared, done: &dyn Fn() -> bool) -> Option<Turn> {
    let index = active(|active| active.worker.index);
    let remote = &shared.workers[index];
    remote.polling.end();
    forget_ended(shared);
    let task = loop {
        let is_interrupted = remote.take_interruption();
        if remote.take_recall() && !shared.is_closing() {
            match relief::check_in(index) {
                Next::Search => {}
                Next::Poll(task) => break task,
                Next::Leave => return None,
            }
        }
        if let Some(due) = active(|active| active.review(is_interrupted)) {
            look(shared, due);
        }
        if shared.is_closing() {
            active(ActiveWorker::stop_searching);
            return None;
        }
        if let Some(task) = active(ActiveWorker::search) {
            match relief::admit(shared, index, task) {
                Some(task) => break task,
                None => continue,
            }
        }
        if done() && !shared.has_work() && !active(|active| active.worker.order.has_deferred()) {
            active(ActiveWorker::stop_searching);
            return None;
        }
        park(shared, true, || shared.is_closing() || done());
    };
    Some(active(|active| {
        let is_timed = active.worker.order.begin_poll(&task);
        active.offer_surplus();
        active.begin_turn(task, is_timed)
    }))
}

/// Takes the tasks that this worker has ended out of the pending map.
pub(super) fn forget_ended(shared: &Shared) {
    // Freeing a task can run its scheduler's destructor, so the worker must not be borrowed.
    let mut ended = active(|active| mem::take(&mut active.worker.ended));
    if !ended.is_empty() {
        shared.pending.remove(&ended);
        ended.clear();
    }
    active(|active| active.worker.ended = ended);
}

/// Wakes `waker` after the tasks that are ready, those that they wake, and a look for events.
///
/// That order means something only on one unseeded thread with no backlog. Anywhere else this wakes
/// it at once.
pub fn defer_wake(waker: &Waker) {
    if with_worker(|active| active.is_some_and(|active| active.worker.order.can_defer())) {
        let waker = waker.clone();
        active(|active| active.worker.order.defer(waker));
    } else {
        waker.wake_by_ref();
    }
}

impl ActiveWorker {
    /// Queues `woken`, and takes the next task if that is all there is to do.
    #[inline(always)]
    fn routine_turn(&mut self, shared: &Shared, woken: Option<Runnable>) -> Option<Turn> {
        let worker = &mut self.worker;
        let has_yielded = woken.is_some();
        if has_yielded {
            worker.remote.counters.add(Count::Woken, 1);
        }
        if !worker.order.is_routine()
            || worker.remote.interrupted.load(Relaxed)
            || worker.order.is_channel_due() && shared.channel.len() > 0
        {
            worker.order.push(woken?);
            return None;
        }
        let task = worker.order.rotate(woken)?;
        if has_yielded {
            self.offer_surplus();
        }
        Some(self.begin_turn(task, false))
    }

    #[inline(always)]
    fn begin_turn(&mut self, task: Runnable, is_timed: bool) -> Turn {
        self.worker.remote.polling.begin(task.task());
        Turn { task, is_timed }
    }
}
