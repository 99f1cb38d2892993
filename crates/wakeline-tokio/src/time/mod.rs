//! Sleeps, timeouts and intervals, over those of `wakeline-timer`.
//!
//! Making one panics outside a runtime, and in one that was built without timers.

pub mod error;
#[cfg(feature = "test-util")]
mod paused;
mod sleep;
mod ticks;

#[doc(no_inline)]
pub use std::time::Duration;

#[cfg(feature = "test-util")]
pub(crate) use paused::PausedAt;
#[cfg(feature = "test-util")]
pub use paused::{pause, resume};
pub use sleep::{Sleep, sleep, sleep_until};
#[cfg(feature = "test-util")]
#[doc(inline)]
pub use wakeline_timer::advance;
#[doc(inline)]
pub use wakeline_timer::{Instant, Interval, MissedTickBehavior, Timeout};

use self::ticks::Ticks;
use crate::runtime::settings::require_time;

const YEAR: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// Gives `future` at most `duration`. See [`wakeline_timer::timeout()`].
#[inline]
#[track_caller]
pub fn timeout<F: IntoFuture>(duration: Duration, future: F) -> Timeout<F::IntoFuture> {
    if Ticks::current().first().is_some() {
        return timeout_at(Instant::now() + reachable(duration), future);
    }
    require_time();
    wakeline_timer::timeout(reachable(duration), future)
}

/// Gives `future` until `deadline`.
#[inline]
#[track_caller]
pub fn timeout_at<F: IntoFuture>(deadline: Instant, future: F) -> Timeout<F::IntoFuture> {
    require_time();
    wakeline_timer::timeout_at(deadline + Ticks::current().delay(deadline), future)
}

/// Ticks now, and then once every `period`. Panics if that is zero.
#[track_caller]
pub fn interval(period: Duration) -> Interval {
    interval_at(Instant::now(), period)
}

/// Ticks at `start`, and then once every `period`. Panics if that is zero.
#[track_caller]
pub fn interval_at(start: Instant, period: Duration) -> Interval {
    let interval = wakeline_timer::interval_at(start, period);
    require_time();
    interval
}

/// wakeline never fires `Duration::MAX`. tokio takes it as 30 years, which a paused clock reaches.
#[inline]
fn reachable(duration: Duration) -> Duration {
    match duration.as_secs() > 100 * YEAR.as_secs() {
        true => 30 * YEAR,
        false => duration,
    }
}
