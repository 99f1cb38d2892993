//! A coarse clock that costs one load, by which a task records when it was suspended.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use wakeline_util::epoch;

const MILLIS_PER_TICK: u64 = 10;
/// A stamp has one bit less than a word. With 32 bits, a wait of over 124 days shows as none.
const MASK: usize = usize::MAX >> 1;

/// Every worker reads this, so nothing that changes more often may share its cache line.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct WaitClock(AtomicUsize);

impl WaitClock {
    /// Sets the clock to the system's.
    pub(crate) fn advance(&self) {
        let (old, new) = (self.0.load(Relaxed), ticks());
        if old != new {
            // If this fails, another thread has just done the same.
            let _ = self.0.compare_exchange(old, new, Relaxed, Relaxed);
        }
    }

    /// The stamp for this moment.
    #[inline]
    pub(crate) fn now(&self) -> usize {
        self.0.load(Relaxed)
    }
}

fn ticks() -> usize {
    (epoch().elapsed().as_millis() as u64 / MILLIS_PER_TICK) as usize & MASK
}

/// How long ago this stamp was taken.
pub(crate) fn since(stamp: usize) -> Duration {
    let age = ticks().wrapping_sub(stamp) & MASK;
    // A simulation that replaces the system's clock may have left a stamp in the future.
    let age = if age > MASK / 2 { 0 } else { age as u64 };
    Duration::from_millis(age.saturating_mul(MILLIS_PER_TICK))
}

#[test]
fn a_stamp_in_the_future_has_no_age() {
    assert_eq!(since(ticks() + 1_000_000), Duration::ZERO);
}
