//! Ticks at a steady rate.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_core::Stream;

use crate::{Instant, TimerFuture, coarse, sleep_until};

/// A tick that is taken no later than this is on time, and keeps the schedule under every
/// [`MissedTickBehavior`]. Without it, ordinary jitter would make `Delay` drift.
const GRACE: Duration = Duration::from_millis(5);

const BILLION: u128 = 1_000_000_000;

/// Ticks now, and then once every `period`.
///
/// # Panics
///
/// If `period` is zero.
#[track_caller]
pub fn interval(period: Duration) -> Interval {
    interval_at(Instant::now(), period)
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

/// What an [`Interval`] does after a tick was taken more than 5 ms late.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MissedTickBehavior {
    /// Gives the missed ticks at once, until it has caught up.
    #[default]
    Burst,
    /// Starts the schedule anew, with the next tick one period from now.
    Delay,
    /// Leaves the missed ticks out, and goes on with the old schedule.
    Skip,
}

impl MissedTickBehavior {
    fn tick_after(self, due: Instant, period: Duration) -> Instant {
        if self == Self::Burst {
            return due + period;
        }
        let now = Instant::now();
        let late = now - due;
        if late <= GRACE {
            due + period
        } else if self == Self::Delay {
            now + period
        } else {
            let nanos = late.as_nanos() % period.as_nanos();
            let into_period = Duration::new((nanos / BILLION) as u64, (nanos % BILLION) as u32);
            now + (period - into_period)
        }
    }
}

/// A schedule of ticks. Unlike a `sleep` in a loop, it counts the time spent between them.
///
/// As a [`Stream`] it yields its ticks and never ends.
#[derive(Debug)]
pub struct Interval {
    timer: TimerFuture,
    period: Duration,
    missed: MissedTickBehavior,
}

impl Interval {
    #[track_caller]
    pub(crate) fn new(timer: TimerFuture, period: Duration) -> Self {
        assert!(!period.is_zero(), "an interval's period must not be zero");
        let missed = MissedTickBehavior::default();
        Self {
            timer,
            period,
            missed,
        }
    }

    /// `duration`, as this interval's timer counts it.
    fn counted(&self, duration: Duration) -> Duration {
        if self.timer.0.is_coarse() {
            coarse::reachable(duration)
        } else {
            duration
        }
    }

    /// Waits for the next tick, and returns the time for which it was scheduled.
    ///
    /// # Cancel safety
    ///
    /// If the future is dropped, no tick has been taken.
    pub async fn tick(&mut self) -> Instant {
        poll_fn(|cx| self.poll_tick(cx)).await
    }

    /// The poll form of [`tick`](Self::tick).
    pub fn poll_tick(&mut self, cx: &mut Context<'_>) -> Poll<Instant> {
        ready!(Pin::new(&mut self.timer).poll(cx));
        let due = self.timer.deadline();
        self.reset_at(self.missed.tick_after(due, self.counted(self.period)));
        Poll::Ready(due)
    }

    /// Puts the next tick one period from now.
    pub fn reset(&mut self) {
        self.reset_after(self.period);
    }

    /// Makes the next tick due now.
    pub fn reset_immediately(&mut self) {
        self.reset_at(Instant::now());
    }

    /// Puts the next tick `after` from now.
    pub fn reset_after(&mut self, after: Duration) {
        self.reset_at(Instant::now() + self.counted(after));
    }

    /// Puts the next tick at `deadline`.
    pub fn reset_at(&mut self, deadline: Instant) {
        Pin::new(&mut self.timer).reset(deadline);
    }

    /// When the next tick is due.
    pub fn deadline(&self) -> Instant {
        self.timer.deadline()
    }

    /// The time between ticks.
    pub fn period(&self) -> Duration {
        self.period
    }

    /// What happens after a late tick.
    pub fn missed_tick_behavior(&self) -> MissedTickBehavior {
        self.missed
    }

    /// Sets what happens after a late tick.
    pub fn set_missed_tick_behavior(&mut self, behavior: MissedTickBehavior) {
        self.missed = behavior;
    }
}

impl Stream for Interval {
    type Item = Instant;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Instant>> {
        self.poll_tick(cx).map(Some)
    }
}
