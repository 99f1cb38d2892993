//! Waiting for a deadline.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use wakeline_reactor::Alarm;

use crate::Instant;

/// Waits for `duration`, counted from this call. `Duration::MAX` waits forever.
///
/// # Cancel safety
///
/// Nothing is lost if the future is dropped, and its entry in the wheel is freed at once.
#[inline]
pub fn sleep(duration: Duration) -> TimerFuture {
    TimerFuture::new(duration)
}

/// Waits until `deadline`.
///
/// # Cancel safety
///
/// As for [`sleep()`].
#[inline]
pub fn sleep_until(deadline: Instant) -> TimerFuture {
    TimerFuture(Alarm::new(deadline.into_std()))
}

/// The name that tokio gives a [`TimerFuture`].
pub type Sleep = TimerFuture;

/// A future that is ready from its deadline on, and never before.
///
/// It is `Unpin`, and may move between tasks, threads and executors.
#[derive(Debug)]
#[must_use = "futures do nothing unless awaited"]
pub struct TimerFuture(pub(crate) Alarm);

impl TimerFuture {
    /// The same as [`sleep()`].
    #[inline]
    pub fn new(duration: Duration) -> Self {
        Self(Alarm::after(duration))
    }

    /// A sleep in the system's time, which a paused clock neither fires nor jumps to. It is for
    /// default timeouts, which the author of a test never asked for.
    pub fn real_time(duration: Duration) -> Self {
        Self(Alarm::after_real_time(duration))
    }

    /// When it is due.
    pub fn deadline(&self) -> Instant {
        self.0.deadline().into()
    }

    /// Whether the deadline has passed.
    pub fn is_elapsed(&self) -> bool {
        self.0.is_due()
    }

    /// Moves the deadline, before or after it has passed, with no allocation. A task that is
    /// waiting is woken at the new one.
    pub fn reset(mut self: Pin<&mut Self>, deadline: Instant) {
        self.0.reset(deadline.into_std());
    }
}

impl Future for TimerFuture {
    type Output = ();

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        Pin::new(&mut self.0).poll(cx)
    }
}
