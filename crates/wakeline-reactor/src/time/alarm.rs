//! The leaf under every timer.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use wakeline_core::budget;
use wakeline_core::util::wake_all;
use wakeline_core::wait::{self, Wait};

use super::shard::Filed;
use super::slack::Slack;
use super::timers::ShardId;
use super::wheel::Key;
use super::{EXACT_UNTIL, NEVER, Offset, system_nanos, whole_millisecond};
use crate::clock;
use crate::current::{background, check_fallback, on_wait, with_entered, with_id};
use crate::driver::Driver;

/// A future that is ready from a deadline on, and never before.
///
/// It takes an entry in its worker's wheel when it is first pending, and gives the entry up when
/// it is ready or dropped. A deadline more than 146 million years away never comes.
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
    /// It fires on the first whole millisecond from its deadline on.
    is_coarse: bool,
    /// `None` until it is filed, if its length is not known without a look at the clock.
    slack: Option<Slack>,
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
    /// An alarm for a time on the [`clock`].
    #[inline]
    pub fn new(deadline: Instant) -> Self {
        Self::at(Offset::of(deadline), None)
    }

    /// An alarm for `duration` from now. It is cheaper than adding to an `Instant`.
    #[inline]
    pub fn after(duration: Duration) -> Self {
        let now = with_entered(|driver| driver.clock.time()).unwrap_or_else(system_nanos);
        Self::at(
            Offset::after(now, duration),
            Some(Slack::for_length(duration)),
        )
    }

    /// As [`after`](Self::after), in [real time](clock::real_now), which a paused clock neither
    /// stops nor skips.
    pub fn after_real_time(duration: Duration) -> Self {
        let real = |driver: &Arc<Driver>| driver.clock.is_real_time().then(|| driver.clock.time());
        let now = with_entered(real).flatten().unwrap_or_else(system_nanos);
        let mut alarm = Self::at(
            Offset::after(now, duration),
            Some(Slack::for_length(duration)),
        );
        alarm.real_time = true;
        alarm
    }

    #[inline]
    fn at(deadline: Offset, slack: Option<Slack>) -> Self {
        Self {
            deadline,
            shard: None,
            key: 0,
            real_time: false,
            is_coarse: false,
            slack,
        }
    }

    /// Makes it fire on the clock's first whole millisecond from its deadline on, after a reset too.
    /// An alarm that was waiting has to be polled again.
    #[inline]
    pub fn coarse(mut self) -> Self {
        self.cancel();
        self.is_coarse = true;
        self
    }

    /// Whether it was made [`coarse`](Self::coarse).
    pub fn is_coarse(&self) -> bool {
        self.is_coarse
    }

    /// When it is due. One that never is gives a time that no clock reaches.
    pub fn deadline(&self) -> Instant {
        let deadline = self.deadline.instant();
        match self.other_clock() {
            Some((real, paused)) => translate(deadline, real, paused),
            None => deadline,
        }
    }

    /// Whether the time at which it fires has come.
    pub fn is_due(&self) -> bool {
        let now = if self.real_time {
            clock::real_now()
        } else {
            clock::now()
        };
        self.fires_at() <= Offset::of(now).time()
    }

    /// The real time and this thread's, if the deadline is in the first and they differ.
    fn other_clock(&self) -> Option<(Instant, Instant)> {
        let both = |driver: &Arc<Driver>| {
            (!driver.clock.is_real_time()).then(|| (Instant::now(), driver.clock.instant()))
        };
        self.real_time.then(|| with_entered(both)?)?
    }

    #[inline]
    fn fires_at(&self) -> u64 {
        let time = self.deadline.time();
        if self.is_coarse {
            whole_millisecond(time)
        } else {
            time
        }
    }

    #[inline]
    fn slack(&mut self, driver: &Driver) -> Slack {
        let deadline = self.deadline.time();
        *self.slack.get_or_insert_with(|| {
            let length = deadline.saturating_sub(driver.clock.time());
            Slack::for_length(Duration::from_nanos(length))
        })
    }

    /// Moves the deadline. A task that is waiting is woken at the new one.
    pub fn reset(&mut self, deadline: Instant) {
        let from = self.fires_at();
        self.deadline = Offset::of(match self.other_clock() {
            Some((real, paused)) => translate(deadline, paused, real),
            None => deadline,
        });
        let to = self.fires_at();
        // A long timeout that is put off again and again need not look at the clock each time.
        let slack = self.slack.take().filter(|&slack| slack == Slack::Full);
        // Taken out meanwhile, because a key is no good once its timer has fired.
        let Some(shard) = self.shard.take() else {
            return;
        };
        let moved = with_id(shard.driver(), |driver| {
            let wheel = driver.timers.shard(shard);
            self.slack = slack.filter(|_| to >= from && !wheel.has_passed(from));
            let filed = wheel.reschedule(self.key, from, to, self.slack(driver), &driver.clock);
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
        let mut stale = None;
        let real_time = self.real_time;
        let mut look = |driver: &Driver| self.look(driver, cx.waker(), &mut stale);
        let suits = |driver: &Driver| !real_time || driver.clock.is_real_time();
        let found = with_entered(|driver| suits(driver).then(|| look(driver))).flatten();
        match found.or_else(|| Some(look(fallback()?))) {
            Some(Found::Due) => {
                self.shard = None;
                return Poll::Ready(());
            }
            Some(Found::Waiting) => on_wait(cx.waker()),
            Some(Found::Closed) => cx.waker().wake_by_ref(),
            Some(Found::Elsewhere) => return self.poll_after_moving(cx),
            None => return self.poll_without_driver(cx),
        }
        // A dump calls a deadline beyond the exact range "never".
        let time = self.deadline.time();
        wait::note(Wait::timer(if time <= EXACT_UNTIL { time } else { NEVER }));
        Poll::Pending
    }

    /// Files the alarm in this thread's wheel of `driver`, or refreshes its entry there. A waker
    /// that it displaces goes to `stale`.
    #[inline(always)]
    fn look(&mut self, driver: &Driver, waker: &Waker, stale: &mut Option<Waker>) -> Found {
        let deadline = self.fires_at();
        let own = driver.timers.own();
        let is_filed = match self.shard {
            None => driver
                .timers
                .shard(own)
                .insert(deadline, self.slack(driver), waker, &driver.clock)
                .map(|filed| {
                    announce(driver, &filed, deadline);
                    self.shard = Some(own);
                    self.key = filed.key;
                }),
            Some(id) if id.driver() != own.driver() => return Found::Elsewhere,
            Some(id) if driver.timers.shard(id).has_passed(deadline) => None,
            Some(id) if id != own => return Found::Elsewhere,
            Some(id) => driver
                .timers
                .shard(id)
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
                let follows_clock = !self.real_time || driver.clock.is_real_time();
                follows_clock && driver.timers.shard(id).has_passed(self.fires_at())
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
            let key = self.key;
            let deadline = self.fires_at();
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

/// `instant` on a clock that reads `to` when its own reads `from`.
fn translate(instant: Instant, from: Instant, to: Instant) -> Instant {
    match instant.checked_duration_since(from) {
        Some(ahead) => to.checked_add(ahead).unwrap_or(instant),
        None => to.checked_sub(from - instant).unwrap_or(to),
    }
}

/// Unparks the poller if it would oversleep the timer. A paused clock moves when the executor finds
/// itself idle, so that has to look again too.
#[inline]
fn announce(driver: &Driver, filed: &Filed, deadline: u64) {
    if filed.changes_plan && driver.timers.needs_unpark(deadline) || driver.clock.is_paused() {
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
