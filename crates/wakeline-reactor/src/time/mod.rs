//! Deadlines. Inside the reactor a time is a `u64`: nanoseconds since the process's epoch.

pub(crate) mod alarm;
pub mod clock;
pub(crate) mod timers;
mod wheel;

use std::time::Instant;

use wakeline_core::wait::epoch;

/// The deadline of a timer that never fires.
const NEVER: u64 = u64::MAX;
/// About 146 years. No clock reads more, and a later deadline means never.
const END_OF_TIME: u64 = 1 << 62;

#[inline]
fn to_nanos(instant: Instant) -> u64 {
    let nanos = instant
        .checked_duration_since(epoch())
        .unwrap_or_default()
        .as_nanos();
    if nanos <= u128::from(END_OF_TIME) {
        nanos as u64
    } else {
        NEVER
    }
}
