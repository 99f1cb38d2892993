//! Counts for metrics.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::primitives::AtomicU64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Count {
    Woken,
    Spawned,
    Finished,
    Stolen,
    Thefts,
    /// Polls that no worker made.
    ExternalPolls,
    /// Parks and unparks together, so it is odd while the worker is parked.
    ParkEdges,
    /// For how long tasks have waited for their polls.
    WaitMicros,
    /// Not a sum, but the length of a private queue.
    Queued,
}

/// Each worker has a set that only it writes, which needs no atomic update.
#[derive(Default)]
pub(crate) struct Counters([AtomicU64; Count::Queued as usize + 1]);

impl Counters {
    #[inline]
    pub(crate) fn get(&self, count: Count) -> u64 {
        self.0[count as usize].load(Acquire)
    }

    #[inline]
    pub(crate) fn set(&self, count: Count, value: u64) {
        self.0[count as usize].store(value, Release);
    }

    #[inline]
    pub(crate) fn add(&self, count: Count, amount: u64) {
        self.set(count, self.0[count as usize].load(Relaxed) + amount);
    }

    /// For the one set that any thread writes.
    pub(crate) fn add_shared(&self, count: Count) {
        self.0[count as usize].fetch_add(1, Release);
    }
}
