//! Timers that fire on whole milliseconds, as tokio's do.
//!
//! Each function is its namesake at the crate's root, with two differences. The timer fires on the
//! clock's first whole millisecond from its deadline on, so a loop of tiny sleeps costs little CPU.
//! And a duration that no clock could reach, such as `Duration::MAX`, counts as 30 years.

use std::time::Duration;

use crate::{Instant, Interval, Timeout, TimerFuture};

const YEAR_SECS: u64 = 365 * 24 * 60 * 60;

#[inline]
pub(crate) fn reachable(duration: Duration) -> Duration {
    if duration.as_secs() > 100_000_000 * YEAR_SECS {
        Duration::from_secs(30 * YEAR_SECS)
    } else {
        duration
    }
}

/// Waits for `duration`.
#[inline]
pub fn sleep(duration: Duration) -> TimerFuture {
    TimerFuture(crate::sleep(reachable(duration)).0.coarse())
}

/// Waits until `deadline`.
#[inline]
pub fn sleep_until(deadline: Instant) -> TimerFuture {
    TimerFuture(crate::sleep_until(deadline).0.coarse())
}

/// Gives `future` at most `duration`.
#[inline]
pub fn timeout<F: IntoFuture>(duration: Duration, future: F) -> Timeout<F::IntoFuture> {
    Timeout::new(future.into_future(), sleep(duration))
}

/// Gives `future` until `deadline`.
#[inline]
pub fn timeout_at<F: IntoFuture>(deadline: Instant, future: F) -> Timeout<F::IntoFuture> {
    Timeout::new(future.into_future(), sleep_until(deadline))
}

/// Ticks at `start`, and then once every `period`.
///
/// # Panics
///
/// If `period` is zero.
#[track_caller]
pub fn interval_at(start: Instant, period: Duration) -> Interval {
    Interval::new(sleep_until(start), period)
}
