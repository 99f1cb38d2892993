//! A worker's own state, and the part of it that other threads can see.

use std::collections::VecDeque;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::task::Waker;

use wakeline_core::random::{self, Rng};
use wakeline_core::{PollingSlot, Runnable};
use wakeline_util::deque::{Owner, Stealer};

use super::busy_time::BusyTime;
use super::counters::{Count, Counters};
use super::lone_wakes::WakeTimer;
use super::parker::Parker;
use super::queue::Queue;
use crate::primitives::AtomicBool;

/// How often a busy worker looks beyond its queue, in polls, and when it wakes another.
#[derive(Clone, Copy)]
pub(crate) struct Intervals {
    /// Maintenance looks into the poller, which can cost a system call.
    pub(crate) maintenance: u32,
    /// One less than a power of two. A look at the channel costs a load.
    pub(crate) channel_mask: u32,
    /// Whether the last searcher to find a task wakes a sleeper even if it sees no other task.
    pub(crate) wake_eagerly: bool,
}

impl Intervals {
    pub(crate) const DEFAULT: Self = Self {
        maintenance: 64,
        channel_mask: 16 - 1,
        wake_eagerly: false,
    };
}

/// A local queue, and the right to poll from it.
pub(crate) struct Worker<S> {
    pub(crate) index: usize,
    pub(crate) remote: Arc<Remote<S>>,
    pub(super) queue: Queue<S>,
    pub(super) intervals: Intervals,
    pub(super) polls_until_maintenance: u32,
    /// Counts rounds of maintenance, from the index on so that the workers are out of step.
    pub(super) rounds: usize,
    /// It has run out of tasks and not yet found one, and is a searcher or a sleeper. When it finds
    /// one it wakes another worker, if need be.
    pub(super) searching: bool,
    pub(super) wake_timer: WakeTimer,
    /// Spawns into an empty queue since it last parked, or the watchdog ticked.
    pub(super) lone_spawns: u32,
    /// Woken once the queue is empty, or a whole maintenance interval has passed.
    pub(super) deferred: Vec<Waker>,
    /// The buffer that thefts go through. It is empty between them.
    pub(super) stolen: Vec<Runnable<S>>,
    /// The keys of tasks that have ended, and are still in the pending map.
    pub(super) ended: Vec<NonZeroU32>,
    /// A seeded executor's generator, or while it runs, the one that its thread had.
    rng: Option<Rng>,
}

/// What other threads can see of a worker, and do to it. It has its cache lines to itself.
#[repr(align(128))]
pub(crate) struct Remote<S> {
    pub(crate) polling: PollingSlot,
    pub(super) counters: Counters,
    /// Asks for maintenance before the next poll.
    pub(super) interrupted: AtomicBool,
    pub(super) stealer: Option<Stealer<Runnable<S>>>,
    pub(super) parker: Parker,
    pub(super) busy_time: BusyTime,
}

impl<S> Remote<S> {
    pub(super) fn stealable(&self) -> usize {
        self.stealer.as_ref().map_or(0, Stealer::len)
    }
}

impl<S> Worker<S> {
    pub(super) fn sole(seed: Option<u64>, intervals: Intervals) -> Self {
        let queue = if seed.is_some() {
            Queue::Shuffled
        } else {
            Queue::Private
        };
        Self {
            rng: seed.map(Rng::new),
            ..Self::new(0, queue(VecDeque::new()), intervals)
        }
    }

    pub(super) fn in_pool(index: usize, intervals: Intervals) -> Self {
        Self::new(index, Queue::Stealable(Owner::default()), intervals)
    }

    fn new(index: usize, queue: Queue<S>, intervals: Intervals) -> Self {
        let remote = Arc::new(Remote {
            polling: PollingSlot::default(),
            counters: Counters::default(),
            interrupted: AtomicBool::new(false),
            stealer: queue.stealer(),
            parker: Parker::default(),
            busy_time: BusyTime::default(),
        });
        Self {
            index,
            remote,
            queue,
            intervals,
            polls_until_maintenance: 0,
            rounds: index,
            searching: false,
            wake_timer: WakeTimer::default(),
            lone_spawns: 0,
            deferred: Vec::new(),
            stolen: Vec::new(),
            ended: Vec::with_capacity(Intervals::DEFAULT.maintenance as usize),
            rng: None,
        }
    }

    #[inline]
    pub(crate) fn is_in_pool(&self) -> bool {
        matches!(self.queue, Queue::Stealable(_))
    }

    pub(super) fn is_seeded(&self) -> bool {
        self.rng.is_some()
    }

    /// Other threads can't measure a private queue.
    pub(super) fn publish_queue_len(&self) {
        if !self.is_in_pool() {
            let len = self.queue.len() as u64;
            self.remote.counters.set(Count::Queued, len);
        }
    }

    /// Forgets what the recent work was like, since the next may differ.
    pub(super) fn reset_heuristics(&mut self) {
        self.wake_timer.reset();
        self.lone_spawns = 0;
        self.queue.shrink_if_sparse();
    }

    /// Says that a thread begins, or ceases, to run the worker.
    pub(super) fn set_running(&mut self, running: bool) {
        self.rng = self.rng.map(random::replace);
        self.remote.polling.end();
        self.remote.busy_time.set_busy(running);
        self.polls_until_maintenance = 0;
        self.wake_timer = WakeTimer::default();
        self.publish_queue_len();
    }
}
