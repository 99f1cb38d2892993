//! A worker, and the thread that sits at it.

use std::cell::{RefCell, RefMut};
use std::collections::VecDeque;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use wakeline_core::PollingSlot;
use wakeline_core::random::{self, Rng};

use super::pending::REMOVAL_BATCH;
use super::queue::Queue;
use super::{Job, Shared};
use crate::diagnostics::{Count, Counters};
use crate::primitives::deque::{self, Stealer};
use crate::primitives::{AtomicBool, scoped_local};

scoped_local!(fn with_seat: Seated);

/// A local queue, and the right to poll from it.
pub(crate) struct Worker {
    pub(crate) index: usize,
    pub(crate) view: Arc<WorkerView>,
    pub(super) queue: Queue,
    pub(super) polls_until_chores: u32,
    /// The keys of tasks that have ended, and are still in the pending map.
    ended: Vec<NonZeroU32>,
    /// It counts among `Idle`'s searchers, and wakes another worker when it stops, if need be.
    pub(super) searching: bool,
    /// A seeded executor's generator, while no thread sits here.
    rng: Option<Rng>,
}

/// What other threads can see of a worker. It has its cache lines to itself.
#[repr(align(128))]
pub(crate) struct WorkerView {
    pub(crate) polling: PollingSlot,
    pub(crate) counters: Counters,
    pub(super) interrupted: AtomicBool,
    pub(super) stealer: Option<Stealer<Job>>,
}

impl WorkerView {
    pub(super) fn stealable(&self) -> usize {
        self.stealer.as_ref().map_or(0, Stealer::len)
    }

    /// A private queue's length is as of its worker's last chores.
    pub(crate) fn queued(&self) -> usize {
        self.stealable() + self.counters.get(Count::Queued) as usize
    }
}

impl Worker {
    pub(crate) fn alone(seed: Option<u64>) -> Self {
        let queue = Queue::Private {
            jobs: VecDeque::new(),
            shuffled: seed.is_some(),
        };
        Self {
            rng: seed.map(Rng::new),
            ..Self::new(0, queue)
        }
    }

    pub(crate) fn in_pool(index: usize) -> Self {
        Self::new(index, Queue::Stealable(deque::Worker::new_fifo()))
    }

    fn new(index: usize, queue: Queue) -> Self {
        let view = Arc::new(WorkerView {
            polling: PollingSlot::default(),
            counters: Counters::default(),
            interrupted: AtomicBool::new(false),
            stealer: queue.stealer(),
        });
        Self {
            index,
            view,
            queue,
            polls_until_chores: 0,
            ended: Vec::with_capacity(REMOVAL_BATCH),
            searching: false,
            rng: None,
        }
    }

    pub(crate) fn is_in_pool(&self) -> bool {
        matches!(self.queue, Queue::Stealable(_))
    }

    pub(super) fn is_seeded(&self) -> bool {
        self.rng.is_some()
    }

    pub(super) fn publish_queue_len(&self) {
        if !self.is_in_pool() {
            self.view
                .counters
                .set(Count::Queued, self.queue.len() as u64);
        }
    }

    /// Trades a seeded worker's generator for the thread's. A second call trades them back.
    fn swap_rng(&mut self) {
        self.rng = self.rng.map(random::replace);
    }
}

pub(crate) struct Seated {
    pub(crate) shared: Arc<Shared>,
    pub(crate) worker: Worker,
}

impl Seated {
    pub(super) fn remove_ended(&mut self) {
        self.shared.pending.remove(&self.worker.ended);
        self.worker.ended.clear();
    }

    #[inline]
    pub(super) fn push(&mut self, job: Job, why: Count) {
        let Self { shared, worker } = self;
        worker.view.counters.add(why, 1);
        worker.queue.push(job);
        if !worker.is_in_pool() || worker.searching {
            return;
        }
        // A task that wakes one other is usually about to wait for its answer, and the two are
        // quickest on one thread. If it blocks instead, the watchdog moves the queue.
        if why == Count::Spawned || shared.idle.has_sleepers() && worker.queue.len() > 1 {
            shared.idle.notify();
        }
    }
}

/// Where this thread keeps its worker. A loop looks that up once, and not for each task.
#[derive(Clone, Copy)]
pub(super) struct Seat<'a>(&'a RefCell<Option<Seated>>);

impl<'a> Seat<'a> {
    #[inline]
    pub(super) fn lend<R>(access: impl FnOnce(Seat<'_>) -> R) -> R {
        with_seat(|seat| access(Seat(seat)))
    }

    /// The worker, if the thread sits at one. No user code may run while it is borrowed.
    #[inline]
    pub(super) fn borrow(self) -> Option<RefMut<'a, Seated>> {
        RefMut::filter_map(self.0.borrow_mut(), Option::as_mut).ok()
    }
}

/// Lends `access` this thread's worker, if it sits at one. `access` runs no user code.
#[inline]
pub(crate) fn with<R>(access: impl FnOnce(&mut Seated) -> R) -> Option<R> {
    Seat::lend(|seat| Some(access(&mut *seat.borrow()?)))
}

/// A thread can host several executors, so the job's own is checked.
#[inline]
pub(super) fn push_if_ours(job: Job, why: Count) -> Result<(), Job> {
    with_seat(|seated| match &mut *seated.borrow_mut() {
        Some(seated) if seated.shared.owns(&job) => {
            seated.push(job, why);
            Ok(())
        }
        _ => Err(job),
    })
}

/// Counts a task that has ended, and lists it for removal from the pending map. Returns false if
/// this thread sits at no worker of `shared`.
#[inline]
pub(super) fn retire_if_ours(shared: &Shared, key: Option<NonZeroU32>, spawned: bool) -> bool {
    let retire = |seated: &mut Seated| {
        let ours = std::ptr::eq(&*seated.shared, shared);
        if ours {
            seated
                .worker
                .view
                .counters
                .add(Count::Finished, u64::from(spawned));
            seated.worker.ended.extend(key);
            if seated.worker.ended.len() == REMOVAL_BATCH {
                seated.remove_ended();
            }
        }
        ours
    };
    with(retire).unwrap_or(false)
}

/// Seats this thread at `next`, and returns where it sat before.
pub(crate) fn replace(mut next: Option<Seated>) -> Option<Seated> {
    let mut before = with_seat(|seated| seated.take());
    for seated in before.iter_mut().chain(&mut next) {
        seated.remove_ended();
        seated.worker.swap_rng();
        seated.worker.view.polling.end();
        seated.worker.view.interrupted.store(true, Relaxed);
        seated.worker.publish_queue_len();
    }
    with_seat(|seated| seated.replace(next));
    before
}

/// Seats this thread until dropped, and then gives the worker back, if the thread still has it.
pub(crate) struct Sitting {
    /// An executor that is dropped inside another's task winds down on that task's thread.
    before: Option<Seated>,
}

impl Sitting {
    pub(crate) fn new(shared: &Arc<Shared>, worker: Worker) -> Self {
        shared.idle.set_attended(true);
        Self {
            before: replace(Some(Seated {
                shared: shared.clone(),
                worker,
            })),
        }
    }
}

impl Drop for Sitting {
    fn drop(&mut self) {
        // A thread leaves a pool's worker only when the pool has wound down.
        if let Some(Seated { shared, worker }) = replace(self.before.take())
            && !worker.is_in_pool()
        {
            shared.idle.set_attended(false);
            shared.seats.give_back(worker);
        }
    }
}
