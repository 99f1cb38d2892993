//! [`Barrier`].

use std::fmt;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use wakeline_core::wait::Wait;

use crate::raw::Event;
use crate::raw::primitives::AtomicU64;

/// Holds tasks until a set number of them have arrived, then lets that group go. It can be reused.
///
/// ```
/// # use wakeline_sync::Barrier;
/// # futures::executor::block_on(async {
/// let barrier = Barrier::new(2);
/// let (a, b) = futures::join!(barrier.wait(), barrier.wait());
/// assert_ne!(a.is_leader(), b.is_leader());
/// # });
/// ```
pub struct Barrier {
    size: u64,
    /// Never reset: arrival `k`, counting from 1, leaves at the next multiple of `size`.
    arrivals: AtomicU64,
    group_full: Event,
}

impl Barrier {
    /// A barrier for groups of `n`. With 0, as with 1, nobody waits.
    pub fn new(n: usize) -> Self {
        Self {
            size: n.max(1) as u64,
            arrivals: AtomicU64::new(0),
            group_full: Event::new(),
        }
    }

    /// Waits for the rest of the group. The last to arrive is its leader.
    ///
    /// # Cancel safety
    ///
    /// Not cancel safe: once polled, the arrival counts even if the future is dropped.
    pub async fn wait(&self) -> BarrierWaitResult {
        let arrival = self.arrivals.fetch_add(1, AcqRel) + 1;
        let last = arrival.next_multiple_of(self.size);
        if arrival == last {
            self.group_full.wake_all();
        }
        let full = || (self.arrivals.load(Acquire) >= last).then_some(());
        self.group_full.until(Wait::BARRIER, full).await;
        BarrierWaitResult(arrival == last)
    }
}

impl fmt::Debug for Barrier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Barrier")
            .field("size", &self.size)
            .field("arrived", &(self.arrivals.load(Acquire) % self.size))
            .finish()
    }
}

/// What [`Barrier::wait`] returns.
#[derive(Clone, Debug)]
pub struct BarrierWaitResult(bool);

impl BarrierWaitResult {
    /// True for exactly one task of each group.
    pub fn is_leader(&self) -> bool {
        self.0
    }
}
