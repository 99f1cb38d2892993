//! Deadlines. Inside the reactor a time is a `u64`: nanoseconds since the process's epoch.
//!
//! Those would run out within a few centuries, which a paused clock can skip in a moment. So from
//! [`EXACT_UNTIL`] on, each step is a millisecond. Times compare as plain numbers, but adding to
//! one goes through [`later`].

pub(crate) mod alarm;
pub mod clock;
mod shard;
mod slack;
pub(crate) mod timers;
mod wheel;

use std::time::{Duration, Instant};

use wakeline_util::epoch;

/// The deadline of a timer that never fires.
const NEVER: u64 = u64::MAX;
/// About 145 years, in whole milliseconds.
pub(crate) const EXACT_UNTIL: u64 = 4_600_000_000_000_000_000;
/// About 146 million years. No clock reads more, and a later deadline means never.
const END_OF_TIME: u64 = i64::MAX as u64 - 1;
const MILLISECOND: u64 = 1_000_000;

/// The time from the epoch to `time`.
#[inline]
fn since_epoch(time: u64) -> Duration {
    match time.checked_sub(EXACT_UNTIL) {
        None => Duration::from_nanos(time),
        Some(millis) => Duration::from_nanos(EXACT_UNTIL) + Duration::from_millis(millis),
    }
}

/// The first time that is at least `duration` after `time`, or one just past the end of time.
#[inline]
fn later(time: u64, duration: Duration) -> u64 {
    let nanos = u128::from(time) + duration.as_nanos();
    if nanos <= EXACT_UNTIL.into() {
        return nanos as u64;
    }
    let beyond = since_epoch(time).as_nanos() + duration.as_nanos() - u128::from(EXACT_UNTIL);
    let millis = beyond.div_ceil(MILLISECOND.into());
    (u128::from(EXACT_UNTIL) + millis).min(u128::from(END_OF_TIME) + 1) as u64
}

/// The first whole millisecond from `time` on.
#[inline]
fn whole_millisecond(time: u64) -> u64 {
    if time < EXACT_UNTIL {
        time.next_multiple_of(MILLISECOND)
    } else {
        time
    }
}

/// The system's time.
#[inline]
fn system_nanos() -> u64 {
    // In this order, since the first call fixes the epoch.
    let epoch = epoch();
    let since = Instant::now() - epoch;
    since.as_secs() * 1_000_000_000 + u64::from(since.subsec_nanos())
}

/// An `Instant` in half the space, and with cheap arithmetic: a time, or one before the epoch.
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
    fn after(time: u64, duration: Duration) -> Self {
        Self(later(time, duration) as i64)
    }

    fn instant(self) -> Instant {
        let distance = since_epoch(self.0.unsigned_abs());
        if self.0 < 0 {
            epoch() - distance
        } else {
            epoch() + distance
        }
    }

    /// As a deadline for the wheel.
    #[inline]
    fn time(self) -> u64 {
        let time = self.0.max(0) as u64;
        if time <= END_OF_TIME { time } else { NEVER }
    }
}
