//! The leaf under every timer.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};
use std::{fmt, mem, thread};

use wakeline_core::budget;
use wakeline_core::util::wake_all;
use wakeline_core::wait::{self, Wait};

use super::shard::Filed;
use super::timers::ShardId;
use super::wheel::Key;
use super::{Offset, system_nanos};
use crate::current::{background, check_fallback, with_entered, with_id};
use crate::driver::Driver;

/// A future that is ready from a deadline on, and never before.
///
/// It takes an entry in its worker's wheel when it is first pending, and gives the entry up when
/// it is ready or dropped. A deadline more than 146 years after the process began never comes.
///
/// # Cancel safety
///
/// Nothing is lost if it is dropped.
#[must_use = "futures do nothing unless awaited"]
pub struct Alarm {
    deadline: Offset,
    /// The shard whose wheel has an entry at `key`.
    shard: Option<ShardId>,
    key: Key,
    /// The deadline is in the system's time, whatever a test does to the clock.
    real_time: bool,
}

/// What a poll found in its thread's driver.
enum Found {
    Due,
    Waiting,
    /// It is filed, but the driver has closed and will never fire it.
    Closed,
    /// Its entry is with another worker or driver.
    Elsewhere,
}

impl Alarm {
    #[inline]
    fn at(deadline: Offset, real_time: bool) -> Self {
        Self {
            deadline,
            shard: None,
            key: 0,
            real_time,
        }
    }

    /// An alarm for a time on the [`clock`](crate::clock).
    #[inline]
    pub fn new(deadline: Instant) -> Self {
        Self::at(Offset::of(deadline), false)
    }

    /// An alarm for `duration` from now. It is cheaper than adding to an `Instant`.
    #[inline]
    pub fn after(duration: Duration) -> Self {
        let now = with_entered(|driver| driver.clock.nanos()).unwrap_or_else(system_nanos);
        Self::at(Offset::after(now, duration), false)
    }

    /// As [`after`](Self::after), in the system's time, which goes on while the clock is paused.
    #[doc(hidden)]
    pub fn after_real_time(duration: Duration) -> Self {
        // A simulation has no other time.
        if crate::backend::current().is_some() {
            return Self::after(duration);
        }
        Self::at(Offset::after(system_nanos(), duration), true)
    }

    /// When it is due. It saturates at about 292 years.
    pub fn deadline(&self) -> Instant {
        Offset(self.deadline.0.saturating_add(self.clock_lead())).instant()
    }

    /// How far this thread's clock is ahead of the time that the deadline is kept in.
    fn clock_lead(&self) -> i64 {
        let lead = |driver: &Arc<Driver>| {
            let differs = self.real_time && !driver.clock.is_system_time();
            differs.then(|| driver.clock.nanos().wrapping_sub(system_nanos()) as i64)
        };
        with_entered(lead).flatten().unwrap_or(0)
    }

    /// Moves the deadline. A task that is waiting is woken at the new one.
    pub fn reset(&mut self, deadline: Instant) {
        let to = Offset(Offset::of(deadline).0.saturating_sub(self.clock_lead()));
        let from = mem::replace(&mut self.deadline, to).nanos();
        // Taken out meanwhile, because a key is no good once its timer has fired.
        let Some(shard) = self.shard.take() else {
            return;
        };
        let moved = with_id(shard.driver(), |driver| {
            let (wheel, to) = (driver.timers.shard(shard), to.nanos());
            let filed = wheel.reschedule(self.key, from, to, &driver.clock);
            filed.map(|filed| announce(driver, &filed, to))
        });
        match moved {
            Some(Ok(())) => self.shard = Some(shard),
            Some(Err(due)) => wake_all(due),
            None => {}
        }
    }

    #[inline]
    fn poll_due(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let (mut stale, real_time) = (None, self.real_time);
        let mut look = |driver: &Driver| self.look(driver, cx.waker(), &mut stale);
        let suits = |driver: &Driver| !real_time || driver.clock.is_system_time();
        let found = with_entered(|driver| suits(driver).then(|| look(driver))).flatten();
        match found.or_else(|| Some(look(fallback()?))) {
            Some(Found::Due) => {
                self.shard = None;
                return Poll::Ready(());
            }
            Some(Found::Waiting) => {}
            Some(Found::Closed) => cx.waker().wake_by_ref(),
            Some(Found::Elsewhere) => return self.poll_after_moving(cx),
            None => return self.poll_without_driver(cx),
        }
        wait::note(Wait::timer(self.deadline.nanos()));
        Poll::Pending
    }

    /// Files the alarm in this thread's wheel of `driver`, or refreshes its entry there. A waker
    /// that it displaces goes to `stale`.
    #[inline(always)]
    fn look(&mut self, driver: &Driver, waker: &Waker, stale: &mut Option<Waker>) -> Found {
        let (deadline, own) = (self.deadline.nanos(), driver.timers.own());
        let is_filed = match self.shard {
            None => driver
                .timers
                .shard(own)
                .insert(deadline, waker, &driver.clock)
                .map(|filed| {
                    announce(driver, &filed, deadline);
                    (self.shard, self.key) = (Some(own), filed.key);
                }),
            Some(id) if id.driver() != own.driver() => return Found::Elsewhere,
            Some(id) if driver.timers.shard(id).has_passed(deadline) => None,
            Some(id) if id != own => return Found::Elsewhere,
            Some(id) => (driver.timers.shard(id))
                .refresh(self.key, deadline, waker)
                .map(|old| *stale = old),
        };
        match is_filed {
            None => Found::Due,
            Some(()) if driver.is_closed() => Found::Closed,
            Some(()) => Found::Waiting,
        }
    }

    /// The task has moved to another worker or executor, and its timer follows, unless it has fired.
    fn poll_after_moving(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let has_fired = |id: ShardId| {
            with_id(id.driver(), |driver| {
                let follows_clock = !self.real_time || driver.clock.is_system_time();
                follows_clock && driver.timers.shard(id).has_passed(self.deadline.nanos())
            })
        };
        let has_fired = self.shard.and_then(has_fired) == Some(true);
        self.cancel();
        if has_fired {
            Poll::Ready(())
        } else {
            self.poll_due(cx)
        }
    }

    #[inline]
    fn cancel(&mut self) {
        if let Some(id) = self.shard.take() {
            let (key, deadline) = (self.key, self.deadline.nanos());
            let _waker = with_id(id.driver(), move |it| {
                it.timers.shard(id).cancel(key, deadline)
            });
        }
    }

    /// The background driver could not start. A timer has no error to return, and is often the
    /// very back-off that waits for descriptors to come free, so it watches the clock until then.
    #[cold]
    fn poll_without_driver(&self, cx: &mut Context<'_>) -> Poll<()> {
        let Some(left) = self
            .deadline
            .instant()
            .checked_duration_since(Instant::now())
        else {
            return Poll::Ready(());
        };
        thread::sleep(left.min(Duration::from_millis(1)));
        cx.waker().wake_by_ref();
        Poll::Pending
    }
}

/// The driver for a timer whose thread has no open one, unless it can't be started.
fn fallback() -> Option<&'static Arc<Driver>> {
    assert!(
        check_fallback().is_ok(),
        "this timer will never fire: its runtime is being shutdown"
    );
    background().ok()
}

/// Unparks the poller if it would oversleep the timer. A paused clock moves when the executor finds
/// itself idle, so that has to look again too.
#[inline]
fn announce(driver: &Driver, filed: &Filed, deadline: u64) {
    if filed.is_earliest && driver.timers.needs_unpark(deadline) || driver.clock.is_paused() {
        driver.poller.unpark();
    }
}

impl Future for Alarm {
    type Output = ();

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        budget::poll_with(cx, |cx| self.poll_due(cx))
    }
}

impl Drop for Alarm {
    #[inline]
    fn drop(&mut self) {
        self.cancel();
    }
}

impl fmt::Debug for Alarm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Alarm")
            .field("deadline", &self.deadline())
            .finish_non_exhaustive()
    }
}
