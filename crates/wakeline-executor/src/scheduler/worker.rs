//! A worker's own state, and the part of it that other threads can see.

use std::collections::VecDeque;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Instant;

use wakeline_core::random::{self, Rng};
use wakeline_core::{PollingSlot, Runnable};
use wakeline_util::{Linger, Shrink};

use super::busy_time::BusyTime;
use super::counters::{Count, Counters};
use super::order::{Break, LONGEST_STRETCH, Order, Stealers};
use super::parker::Parker;
use crate::primitives::{AtomicBool, UnmodelledBool};

/// Some ready tasks, and the right to poll them.
pub(crate) struct Worker<S> {
    pub(crate) index: usize,
    pub(crate) remote: Arc<Remote<S>>,
    pub(crate) order: Order<S>,
    /// Counts its looks for events, from the index on so that the workers are out of step.
    pub(super) looks: usize,
    /// It has run out of tasks and not yet found one, and is a searcher or a sleeper. When it finds
    /// one it wakes another worker, if need be.
    pub(super) searching: bool,
    /// The buffers that tasks from the channel and from thefts go through.
    pub(super) received: VecDeque<Runnable<S>>,
    pub(super) stolen: Vec<Runnable<S>>,
    /// The keys of tasks that have ended, and are still in the pending map. It has room for a whole
    /// stretch of polls from the start, so that their timing never makes it grow.
    pub(super) ended: Vec<NonZeroU32>,
    /// Whether to watch the channel for a moment before it sleeps.
    pub(super) linger: Linger,
    /// A seeded executor's generator, or while it runs, the one that its thread had.
    rng: Option<Rng>,
}

/// What other threads can see of a worker, and do to it. It has its cache lines to itself.
#[repr(align(128))]
pub(crate) struct Remote<S> {
    pub(crate) polling: PollingSlot,
    pub(super) counters: Counters,
    /// Ends its routine polls.
    pub(super) interrupted: AtomicBool,
    /// It may have lost its place, and has to check in before its next poll.
    recalled: AtomicBool,
    /// It began no poll during the watchdog's last tick.
    held_up: UnmodelledBool,
    pub(super) stealers: Option<Stealers<S>>,
    pub(super) parker: Parker,
    pub(super) busy_time: BusyTime,
}

impl<S> Remote<S> {
    pub(super) fn stealable(&self) -> usize {
        self.stealers.as_ref().map_or(0, Stealers::len)
    }

    pub(super) fn interrupt(&self) {
        self.interrupted.store(true, Release);
    }

    pub(super) fn take_interruption(&self) -> bool {
        self.interrupted.load(Relaxed) && self.interrupted.swap(false, Acquire)
    }

    pub(super) fn recall(&self) {
        self.recalled.store(true, Release);
        self.interrupt();
    }

    pub(super) fn take_recall(&self) -> bool {
        self.recalled.load(Relaxed) && self.recalled.swap(false, Acquire)
    }

    pub(super) fn is_held_up(&self) -> bool {
        self.held_up.load(Relaxed)
    }

    pub(super) fn set_held_up(&self, is_held_up: bool) {
        if self.is_held_up() != is_held_up {
            self.held_up.store(is_held_up, Relaxed);
        }
    }

    pub(super) fn is_parked(&self) -> bool {
        self.counters.get(Count::ParkEdges) % 2 == 1
    }

    /// Returns the time. Only the worker's own thread calls it.
    pub(super) fn set_parked(&self, is_parked: bool) -> Instant {
        self.counters.add(Count::ParkEdges, 1);
        self.busy_time.set_busy(!is_parked)
    }
}

impl<S> Worker<S> {
    pub(super) fn new(index: usize, order: Order<S>, seed: Option<u64>) -> Self {
        let remote = Arc::new(Remote {
            polling: PollingSlot::default(),
            counters: Counters::default(),
            interrupted: AtomicBool::new(false),
            recalled: AtomicBool::new(false),
            held_up: UnmodelledBool::new(false),
            stealers: order.stealers(),
            parker: Parker::default(),
            busy_time: BusyTime::default(),
        });
        Self {
            index,
            remote,
            order,
            looks: index,
            searching: false,
            received: VecDeque::new(),
            stolen: Vec::new(),
            ended: Vec::with_capacity(LONGEST_STRETCH as usize),
            linger: Linger::new(),
            rng: seed.map(Rng::new),
        }
    }

    /// Updates the metrics that other threads can't work out, and gives memory back after a burst.
    pub(super) fn publish(&mut self) {
        let counters = &self.remote.counters;
        if self.remote.stealers.is_none() {
            counters.set(Count::Queued, self.order.len() as u64);
        }
        counters.set(Count::WaitMicros, self.order.wait_time().as_micros() as u64);
        self.received.shrink_if_sparse();
    }

    /// Says that a thread begins, or ceases, to run the worker.
    pub(super) fn set_running(&mut self, running: bool) {
        self.rng = self.rng.map(random::replace);
        self.remote.polling.end();
        let now = self.remote.busy_time.set_busy(running);
        if running {
            self.order.on_break(Break::Resume(now));
        }
        self.publish();
    }
}
