//! The loop of a seated thread: find a job, poll it, and in the end wind down.

use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::task::{Context, Poll};

use wakeline_core::{JoinHandle, Task, random};

use super::idle::Bed;
use super::worker::{self, Seat, Seated};
use super::{Job, Shared};
use crate::diagnostics::{Count, Dump};

/// Polls between looks into the park, which can cost a system call.
const POLLS_BETWEEN_CHORES: u32 = 64;
/// Polls between looks at the channel, which cost a load.
const POLLS_BETWEEN_RECEIVES: u32 = 16;

/// Runs tasks until the executor closes, this thread loses its worker, or `done` says so.
///
/// `done` is asked when nothing is ready. Whoever makes it true has to wake the workers.
pub(crate) fn serve(shared: &Shared, done: impl Fn() -> bool) {
    Seat::lend(|seat| {
        let mut woken = None;
        while let Some((job, index)) = next_job(shared, seat, woken, &done) {
            woken = poll(shared, job, index, |_| Poll::Ready(()));
        }
    });
}

/// Runs tasks until `root` ends, and calls `poll_root` in place of polling it.
pub(crate) fn serve_root(
    shared: &Shared,
    root: &JoinHandle<()>,
    poll_root: &mut dyn FnMut(&mut Context<'_>) -> Poll<()>,
) {
    /// A stall unwinds from here and drops the caller's future, which is no lost wake-up.
    struct AbortOnDrop<'a>(&'a JoinHandle<()>);

    impl Drop for AbortOnDrop<'_> {
        fn drop(&mut self) {
            self.0.abort();
        }
    }

    let _root = AbortOnDrop(root);
    // Tasks that were spawned before this call queue up behind the root, and not ahead of it.
    worker::with(Seated::receive_in_turn);
    Seat::lend(|seat| {
        let (mut woken, root_id) = (None, root.id());
        while let Some((job, index)) = next_job(shared, seat, woken, &|| false) {
            if job.task().id() != root_id {
                woken = poll(shared, job, index, |_| Poll::Ready(()));
                continue;
            }
            woken = poll(shared, job, index, &mut *poll_root);
            if root.is_finished() {
                return;
            }
        }
    });
}

/// Returns the job if it was woken during the poll.
#[inline(always)]
fn poll(
    shared: &Shared,
    job: Job,
    index: usize,
    borrowed: impl FnOnce(&mut Context<'_>) -> Poll<()>,
) -> Option<Job> {
    let task = job.task();
    shared.observe(move |observer| observer.on_poll(task, Some(index)));
    let woken = job.run_after(borrowed, |task: &Task, step| {
        shared.on_step(index, task, step)
    })?;
    shared.observe(|observer| observer.on_wake(woken.task(), Some(woken.task().id())));
    Some(woken)
}

/// Ends the last poll, queues the job if it was `woken`, and begins the next poll.
#[inline(always)]
fn next_job(
    shared: &Shared,
    seat: Seat<'_>,
    woken: Option<Job>,
    done: &dyn Fn() -> bool,
) -> Option<(Job, usize)> {
    let Some(mut seated) = seat.borrow() else {
        // `block_in_place` gave the worker to another thread.
        woken.into_iter().for_each(|job| shared.send(job));
        return None;
    };
    seated.worker.view.polling.end();
    if let Some(job) = seated.rotate(woken) {
        return Some(seated.begin(job));
    }
    drop(seated);
    find_job(shared, done)
}

#[inline(never)]
fn find_job(shared: &Shared, done: &dyn Fn() -> bool) -> Option<(Job, usize)> {
    if worker::with(Seated::take_chores)? {
        shared.idle.look_into_park();
    }
    while !shared.is_closing() {
        if let Some(next) = worker::with(|seated| seated.search().map(|job| seated.begin(job)))? {
            return Some(next);
        }
        let (index, bed) = worker::with(Seated::prepare_to_sleep)?;
        if done() && !shared.has_work() {
            break;
        }
        let stalled = shared.idle.sleep(index, bed, || {
            shared.has_work() || shared.is_closing() || done()
        });
        if stalled {
            worker::with(Seated::stop_searching);
            panic!("{STALLED}\n{}", Dump::take(shared));
        }
    }
    worker::with(Seated::stop_searching);
    None
}

const STALLED: &str = "deadlock: no task is ready, and no timer, socket or blocking job is \
                       outstanding (a seeded runtime assumes that no other thread wakes its tasks)";

impl Seated {
    /// Puts `woken` at the back of the queue and takes the front, unless it is time to look up.
    #[inline(always)]
    fn rotate(&mut self, woken: Option<Job>) -> Option<Job> {
        let look_up = self.should_look_up();
        if let Some(job) = woken {
            if !look_up && self.worker.queue.len() == 0 {
                self.worker.view.counters.add(Count::Woken, 1);
                return Some(job);
            }
            self.push(job, Count::Woken);
        }
        if look_up {
            None
        } else {
            self.worker.queue.pop()
        }
    }

    #[inline]
    fn should_look_up(&self) -> bool {
        let worker = &self.worker;
        let is_time = worker
            .polls_until_chores
            .is_multiple_of(POLLS_BETWEEN_RECEIVES)
            && (worker.polls_until_chores == 0 || self.shared.channel.len() > 0);
        is_time || worker.view.interrupted.load(Relaxed)
    }

    #[inline]
    fn begin(&mut self, job: Job) -> (Job, usize) {
        self.worker.polls_until_chores = self.worker.polls_until_chores.saturating_sub(1);
        self.worker.view.polling.begin(job.task());
        (job, self.worker.index)
    }

    /// Returns whether the chores are due, and counts them as done.
    fn take_chores(&mut self) -> bool {
        let worker = &mut self.worker;
        let interrupted = &worker.view.interrupted;
        let due = interrupted.load(Relaxed) && interrupted.swap(false, Acquire)
            || worker.polls_until_chores == 0;
        if due {
            worker.polls_until_chores = POLLS_BETWEEN_CHORES;
            worker.view.counters.add(Count::Chores, 1);
            worker.publish_queue_len();
        }
        due
    }

    /// Looks in the channel, the local queue and the other workers' queues.
    fn search(&mut self) -> Option<Job> {
        let job = self.receive().or_else(|| {
            if !std::mem::replace(&mut self.worker.searching, true) {
                self.shared.idle.begin_search();
            }
            self.steal()
        })?;
        self.stop_searching();
        Some(job)
    }

    /// The channel's oldest job goes ahead of the local queue, which may be long. That bounds the
    /// latency of a lone wake from another thread. Any others take their turn.
    fn receive(&mut self) -> Option<Job> {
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
    fn steal(&mut self) -> Option<Job> {
        let (workers, thief) = (&self.shared.workers, &self.worker);
        if workers.len() == 1 {
            return None;
        }
        let first = if cfg!(wakeline_loom) {
            0
        } else {
            random::below(workers.len() as u32) as usize
        };
        let victims = (first..workers.len())
            .chain(0..first)
            .filter(|&index| index != thief.index);
        let job = victims
            .filter_map(|index| workers[index].stealer.as_ref())
            .find_map(|victim| thief.queue.steal_from(victim))?;
        thief
            .view
            .counters
            .add(Count::Stolen, 1 + thief.queue.len() as u64);
        Some(job)
    }

    /// Nobody wakes a sleeper while there is a searcher, so the last one to stop has to.
    fn stop_searching(&mut self) {
        let Self { shared, worker } = self;
        let was_last = std::mem::take(&mut worker.searching) && shared.idle.end_search();
        if (was_last || shared.idle.has_sleepers()) && shared.has_work() {
            shared.idle.notify();
        }
    }

    fn prepare_to_sleep(&mut self) -> (usize, Bed) {
        self.remove_ended();
        let worker = &mut self.worker;
        // Sleeping in the park does the chores.
        worker.polls_until_chores = POLLS_BETWEEN_CHORES;
        worker.view.counters.add(Count::Chores, 1);
        worker.publish_queue_len();
        worker.queue.release_spare();
        self.shared.pending.release_spare(worker.index);
        (
            worker.index,
            if worker.is_seeded() {
                Bed::ParkUnlessStalled
            } else {
                Bed::Park
            },
        )
    }
}

/// Cancels every task. Each seated thread calls it once the executor is closing.
///
/// All suspended tasks are aborted, and so queued, before any is dropped. A destructor that wakes
/// another task then can't recurse into dropping that one. The channel stays open until the map is
/// empty, because another thread may have claimed a task by waking it and not yet have sent it.
pub(crate) fn wind_down(shared: &Shared) {
    shared.pending.for_each(|task| task.abort());
    // A pool may have to wait for a task in `block_in_place`, which may be waiting for a timer.
    let bed = if shared.seats.crew.is_some() {
        Bed::Park
    } else {
        Bed::Condvar
    };
    loop {
        while let Some(job) = worker::with(Seated::search).flatten() {
            shared.cancel(job);
        }
        let Some((index, _)) = worker::with(Seated::prepare_to_sleep) else {
            return;
        };
        if shared.pending.is_empty() {
            break;
        }
        shared.idle.sleep(index, bed, || {
            shared.has_work() || shared.pending.is_empty()
        });
    }
    worker::with(Seated::stop_searching);
    shared
        .channel
        .close()
        .into_iter()
        .for_each(|job| shared.cancel(job));
    while let Some(job) = worker::with(Seated::receive).flatten() {
        shared.cancel(job);
    }
    worker::with(Seated::remove_ended);
    shared.idle.wake_all();
}
