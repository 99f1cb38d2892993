//! Deadlines. Inside the reactor a time is a `u64`: nanoseconds since the process's epoch.

pub(crate) mod alarm;
pub mod clock;
mod shard;
pub(crate) mod timers;
mod wheel;

use std::time::{Duration, Instant};

use wakeline_core::wait::epoch;

/// The deadline of a timer that never fires.
const NEVER: u64 = u64::MAX;
/// About 146 years. No clock reads more, and a later deadline means never.
const END_OF_TIME: u64 = 1 << 62;

/// The system's time.
#[inline]
fn system_nanos() -> u64 {
    // In this order, since the first call fixes the epoch.
    let epoch = epoch();
    let since = Instant::now() - epoch;
    since.as_secs() * 1_000_000_000 + u64::from(since.subsec_nanos())
}

/// An `Instant` in half the space, and with cheap arithmetic: nanoseconds from the epoch.
#[derive(Clone, Copy)]
struct Offset(i64);

impl Offset {
    fn of(instant: Instant) -> Self {
        match instant.checked_duration_since(epoch()) {
            Some(since) => Self::after(0, since),
            None => Self(-Self::after(0, epoch() - instant).0),
        }
    }

    #[inline]
    fn after(nanos: u64, duration: Duration) -> Self {
        Self(i64::try_from(u128::from(nanos) + duration.as_nanos()).unwrap_or(i64::MAX))
    }

    fn instant(self) -> Instant {
        let distance = Duration::from_nanos(self.0.unsigned_abs());
        if self.0 < 0 {
            epoch() - distance
        } else {
            epoch() + distance
        }
    }

    /// As a deadline for the wheel.
    #[inline]
    fn nanos(self) -> u64 {
        let nanos = self.0.max(0) as u64;
        if nanos <= END_OF_TIME { nanos } else { NEVER }
    }
}
