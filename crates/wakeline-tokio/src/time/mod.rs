//! Sleeps, timeouts and intervals, which fire on whole milliseconds.
//!
//! Making one panics outside a runtime, and in one that was built without timers.

pub mod error;
mod sleep;

#[doc(no_inline)]
pub use std::time::Duration;

pub use sleep::{Sleep, sleep, sleep_until};
#[doc(inline)]
pub use wakeline_timer::{Instant, Interval, MissedTickBehavior, Timeout};
#[cfg(feature = "test-util")]
#[doc(inline)]
pub use wakeline_timer::{advance, pause, resume};

use wakeline_timer::coarse;

use crate::runtime::settings::require_time;

/// Gives `future` at most `duration`. See [`wakeline_timer::timeout()`].
#[inline]
#[track_caller]
pub fn timeout<F: IntoFuture>(duration: Duration, future: F) -> Timeout<F::IntoFuture> {
    require_time();
    coarse::timeout(duration, future)
}

/// Gives `future` until `deadline`.
#[inline]
#[track_caller]
pub fn timeout_at<F: IntoFuture>(deadline: Instant, future: F) -> Timeout<F::IntoFuture> {
    require_time();
    coarse::timeout_at(deadline, future)
}

/// Ticks now, and then once every `period`. Panics if that is zero.
#[track_caller]
pub fn interval(period: Duration) -> Interval {
    interval_at(Instant::now(), period)
}

/// Ticks at `start`, and then once every `period`. Panics if that is zero.
#[track_caller]
pub fn interval_at(start: Instant, period: Duration) -> Interval {
    let interval = coarse::interval_at(start, period);
    require_time();
    interval
}
