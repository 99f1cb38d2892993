//! [`Sleep`].

use std::pin::Pin;
use std::task::{Context, Poll};

use wakeline_timer::{TimerFuture, coarse};

use super::{Duration, Instant};
use crate::runtime::settings::require_time;

/// Waits for `duration`, counted from this call, while other tasks run. It ends on a whole
/// millisecond, and never early. Cancel safe.
///
/// # Panics
///
/// Outside a runtime, and in one that was built without `enable_time`.
///
/// ```
/// use tokio::time::{Duration, Instant, sleep};
///
/// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
/// let start = Instant::now();
/// sleep(Duration::from_millis(250)).await;
/// assert!(start.elapsed() >= Duration::from_millis(250));
/// # }
/// ```
#[inline]
#[track_caller]
pub fn sleep(duration: Duration) -> Sleep {
    Sleep::new(coarse::sleep(duration))
}

/// Waits until `deadline`, while other tasks run. It ends on a whole millisecond, and never early.
/// Cancel safe.
///
/// # Panics
///
/// Outside a runtime, and in one that was built without `enable_time`.
#[inline]
#[track_caller]
pub fn sleep_until(deadline: Instant) -> Sleep {
    Sleep::new(coarse::sleep_until(deadline))
}

/// A future that is ready from its deadline on, from [`sleep()`] or [`sleep_until`].
///
/// To keep one deadline through the turns of a `select!` loop, pin it outside and select on `&mut`
/// it.
///
/// ```
/// use tokio::time::{Duration, Instant, sleep};
///
/// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
/// let idle = sleep(Duration::from_secs(5));
/// tokio::pin!(idle);
/// let later = Instant::now() + Duration::from_secs(60);
/// idle.as_mut().reset(later);
/// (&mut idle).await;
/// assert!(Instant::now() >= later);
/// # }
/// ```
#[derive(Debug)]
#[must_use = "futures do nothing unless awaited"]
pub struct Sleep {
    timer: TimerFuture,
    is_started: bool,
}

impl Sleep {
    #[inline]
    #[track_caller]
    fn new(timer: TimerFuture) -> Self {
        require_time();
        Self {
            timer,
            is_started: false,
        }
    }

    /// When it is due.
    pub fn deadline(&self) -> Instant {
        self.timer.deadline()
    }

    /// Whether it has been polled or reset, and its deadline has passed.
    pub fn is_elapsed(&self) -> bool {
        self.is_started && self.timer.is_elapsed()
    }

    /// Moves the deadline, before or after it has passed.
    pub fn reset(mut self: Pin<&mut Self>, deadline: Instant) {
        Pin::new(&mut self.timer).reset(deadline);
        self.is_started = true;
    }
}

impl Future for Sleep {
    type Output = ();

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        self.is_started = true;
        Pin::new(&mut self.timer).poll(cx)
    }
}
