//! [`Sleep`].

use std::pin::Pin;
use std::task::{Context, Poll};

use wakeline_timer::TimerFuture;

use super::{Duration, Instant, Ticks, reachable};
use crate::runtime::settings::require_time;

/// Waits for `duration`, counted from this call. It is cancel safe.
#[inline]
#[track_caller]
pub fn sleep(duration: Duration) -> Sleep {
    let ticks = Ticks::current();
    if ticks.first().is_some() {
        return sleep_until(Instant::now() + reachable(duration));
    }
    Sleep::new(
        wakeline_timer::sleep(reachable(duration)),
        ticks,
        Duration::ZERO,
    )
}

/// Waits until `deadline`. It is cancel safe.
#[inline]
#[track_caller]
pub fn sleep_until(deadline: Instant) -> Sleep {
    let ticks = Ticks::current();
    let rounding = ticks.delay(deadline);
    Sleep::new(
        wakeline_timer::sleep_until(deadline + rounding),
        ticks,
        rounding,
    )
}

/// A future that is ready from its deadline on.
#[derive(Debug)]
#[must_use = "futures do nothing unless awaited"]
pub struct Sleep {
    timer: TimerFuture,
    ticks: Ticks,
    /// The nanoseconds from the deadline to the tick for which `timer` is set.
    rounding: u32,
    is_started: bool,
}

impl Sleep {
    #[inline]
    #[track_caller]
    fn new(timer: TimerFuture, ticks: Ticks, rounding: Duration) -> Self {
        require_time();
        Self {
            timer,
            ticks,
            rounding: rounding.subsec_nanos(),
            is_started: false,
        }
    }

    /// When it is due.
    pub fn deadline(&self) -> Instant {
        self.timer.deadline() - Duration::from_nanos(self.rounding.into())
    }

    /// Whether it has been polled or reset, and its deadline has passed.
    pub fn is_elapsed(&self) -> bool {
        self.is_started && self.timer.is_elapsed()
    }

    /// Moves the deadline, before or after it has passed.
    pub fn reset(mut self: Pin<&mut Self>, deadline: Instant) {
        let rounding = self.ticks.delay(deadline);
        Pin::new(&mut self.timer).reset(deadline + rounding);
        (self.rounding, self.is_started) = (rounding.subsec_nanos(), true);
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
