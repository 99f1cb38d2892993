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

/// Gives `future` at most `duration`, counted from this call. The result is its output, or
/// [`Elapsed`](error::Elapsed).
///
/// The future is polled first, so an output that is ready wins even after the deadline, and one
/// that blocks its thread can't be interrupted. Running out of time cancels `future`, so this is as
/// cancel safe as that is.
///
/// # Panics
///
/// Outside a runtime, and in one that was built without `enable_time`.
///
/// ```
/// use tokio::time::{Duration, sleep, timeout};
///
/// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
/// let slow = sleep(Duration::from_secs(30));
/// assert!(timeout(Duration::from_secs(2), slow).await.is_err());
/// assert_eq!(timeout(Duration::from_secs(2), async { "quick" }).await, Ok("quick"));
/// # }
/// ```
#[inline]
#[track_caller]
pub fn timeout<F: IntoFuture>(duration: Duration, future: F) -> Timeout<F::IntoFuture> {
    require_time();
    coarse::timeout(duration, future)
}

/// Gives `future` until `deadline`, which several steps can share. The result is its output, or
/// [`Elapsed`](error::Elapsed).
///
/// An output that is ready wins even after the deadline. It is as cancel safe as `future`.
///
/// # Panics
///
/// Outside a runtime, and in one that was built without `enable_time`.
#[inline]
#[track_caller]
pub fn timeout_at<F: IntoFuture>(deadline: Instant, future: F) -> Timeout<F::IntoFuture> {
    require_time();
    coarse::timeout_at(deadline, future)
}

/// Ticks now, and then once every `period`. Unlike a `sleep` in a loop, it counts the time spent
/// between ticks.
///
/// After a delay the missed ticks come at once, unless
/// [`set_missed_tick_behavior`](Interval::set_missed_tick_behavior) says otherwise.
///
/// # Panics
///
/// If `period` is zero, outside a runtime, and in one that was built without `enable_time`.
///
/// ```
/// use tokio::time::{Duration, interval, sleep};
///
/// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
/// let mut heartbeat = interval(Duration::from_secs(10));
/// let first = heartbeat.tick().await;
/// sleep(Duration::from_secs(4)).await;
/// heartbeat.tick().await;
/// assert_eq!(first.elapsed().as_secs(), 10);
/// # }
/// ```
#[track_caller]
pub fn interval(period: Duration) -> Interval {
    interval_at(Instant::now(), period)
}

/// Ticks at `start`, and then once every `period`. Use it when the first tick should not come at
/// once.
///
/// # Panics
///
/// If `period` is zero, outside a runtime, and in one that was built without `enable_time`.
#[track_caller]
pub fn interval_at(start: Instant, period: Duration) -> Interval {
    let interval = coarse::interval_at(start, period);
    require_time();
    interval
}
