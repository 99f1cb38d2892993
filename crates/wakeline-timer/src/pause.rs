//! A clock that tests can stop and move.

use std::time::Duration;

pub use wakeline_reactor::clock::{pause, resume};

/// Moves a paused clock forward by exactly `duration`, and yields to the tasks that this wakes.
///
/// Timers due within the jump all see the time after it. To let each see its own deadline, `sleep`
/// instead: a paused clock then goes from one deadline to the next by itself.
///
/// # Panics
///
/// If the clock is not paused.
///
/// # Cancel safety
///
/// The clock has moved once the future has been polled.
pub async fn advance(duration: Duration) {
    wakeline_reactor::clock::advance(duration);
    wakeline_core::yield_now().await;
}
