//! [`Sleep`].

use std::pin::Pin;
use std::task::{Context, Poll};

use wakeline_timer::{TimerFuture, coarse};

use super::{Duration, Instant};
use crate::runtime::settings::require_time;

/// Waits for `duration`, counted from this call. It is cancel safe.
#[inline]
#[track_caller]
pub fn sleep(duration: Duration) -> Sleep {
    Sleep::new(coarse::sleep(duration))
}

/// Waits until `deadline`. It is cancel safe.
#[inline]
#[track_caller]
pub fn sleep_until(deadline: Instant) -> Sleep {
    Sleep::new(coarse::sleep_until(deadline))
}

/// A future that is ready from its deadline on.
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
