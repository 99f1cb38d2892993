//! Whether an executor has a backlog: whether tasks have kept waiting for their polls.
//!
//! It is one verdict for all the workers, since they steal from each other, and come and go.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use wakeline_core::Park;

use super::StandingCell;
use super::fair::FULL_CREDIT;
use crate::primitives::now;

/// For how long a worker has to be congested without a break.
const ONSET: Duration = Duration::from_millis(8);
/// How long the verdict outlasts the congestion, so that it holds between the waves of one load.
const AFTERMATH: Duration = Duration::from_secs(1);

pub(crate) struct Backlog {
    park: Option<Arc<dyn Park>>,
    /// The most that one reading of the clock counts towards [`ONSET`].
    longest_step: Duration,
    epoch: Instant,
    /// When it ends, in milliseconds since `epoch`, or 0 once it is known to have ended.
    until: AtomicU64,
}

impl Backlog {
    /// People's tests rely on the order of tasks on one thread, so there it takes at least eight
    /// slow polls to change that, however slow they are. In a pool it takes two.
    pub(crate) fn new(workers: usize, park: Option<Arc<dyn Park>>) -> Self {
        Self {
            park,
            longest_step: ONSET / if workers == 1 { 8 } else { 2 },
            epoch: now(),
            until: AtomicU64::new(0),
        }
    }

    /// Says that a worker, which had been congested for `before`, has been so for `step` more.
    /// Returns the new total.
    pub(super) fn report(&self, before: Duration, step: Duration, now: Instant) -> Duration {
        let total = before + step.min(self.longest_step);
        let until = self.millis(now + AFTERMATH);
        // Every worker reads this line, so it is written once a millisecond at most.
        if total >= ONSET && self.until.load(Relaxed) < until && !self.is_paused() {
            self.until.store(until, Relaxed);
        }
        total
    }

    pub(super) fn is_on(&self, now: Instant) -> bool {
        let until = self.until.load(Relaxed);
        if until == 0 {
            return false;
        }
        let is_on = self.millis(now) < until && !self.is_paused();
        if !is_on {
            // A report that this erases is made again at once.
            self.until.store(0, Relaxed);
        }
        is_on
    }

    /// Treats a task from another thread as one that a socket has woken, if it `is_event`.
    #[inline]
    pub(crate) fn credit_if(&self, task: StandingCell<'_>, is_event: impl FnOnce() -> bool) {
        if self.until.load(Relaxed) > 0 && is_event() {
            task.grant(FULL_CREDIT);
        }
    }

    fn is_paused(&self) -> bool {
        self.park.as_ref().is_some_and(|park| park.is_paused())
    }

    fn millis(&self, time: Instant) -> u64 {
        (time - self.epoch).as_millis() as u64
    }
}
