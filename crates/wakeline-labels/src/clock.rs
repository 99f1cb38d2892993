//! A coarse clock that costs one load, by which a task records when it was suspended.
//!
//! An executor advances it when a thread wakes, and about every 10 ms while any is busy.

use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

/// Every worker reads this, so nothing that changes more often may share its cache line.
#[repr(align(128))]
struct Ticks(AtomicUsize);

static NOW: Ticks = Ticks(AtomicUsize::new(0));

/// Ticks since the epoch. They wrap at `usize::MAX / 2`: with 32 bits, a wait of
/// over 124 days shows as none.
#[inline]
pub(crate) fn now() -> usize {
    NOW.0.load(Relaxed)
}

#[cfg(feature = "std")]
pub use with_std::advance;
#[cfg(feature = "std")]
pub(crate) use with_std::since;

#[cfg(feature = "std")]
mod with_std {
    use core::time::Duration;

    use super::{NOW, Relaxed, now};

    const MILLIS_PER_TICK: u64 = 10;
    const MASK: usize = usize::MAX >> 1;

    fn read() -> usize {
        (crate::epoch().elapsed().as_millis() as u64 / MILLIS_PER_TICK) as usize & MASK
    }

    /// Sets the clock to the system's.
    pub fn advance() {
        let (old, new) = (now(), read());
        if old != new {
            // If this fails, another thread has just done the same.
            let _ = NOW.0.compare_exchange(old, new, Relaxed, Relaxed);
        }
    }

    pub(crate) fn since(ticks: usize) -> Duration {
        let age = read().wrapping_sub(ticks) & MASK;
        // A simulation that replaces the system's clock may have left a stamp in the future.
        let age = if age > MASK / 2 { 0 } else { age as u64 };
        Duration::from_millis(age.saturating_mul(MILLIS_PER_TICK))
    }

    #[test]
    fn a_stamp_in_the_future_has_no_age() {
        assert_eq!(since(read() + 1_000_000), Duration::ZERO);
    }
}
