//! The leaf under every timer.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};
use std::{fmt, io, mem, thread};

use wakeline_core::budget;
use wakeline_core::util::wake_all;
use wakeline_core::wait::{self, Wait};

use super::shard::{Filed, Shard};
use super::wheel::Key;
use super::{Offset, system_nanos};
use crate::current::{background, with_driver, with_entered};
use crate::driver::Driver;
use crate::primitives;

type ShardRef = primitives::Arc<Shard>;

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
    shard: Option<ShardRef>,
    key: Key,
    /// The deadline is in the system's time, whatever a test does to the clock.
    real_time: bool,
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
        let mut due = None;
        let mut reschedule = |driver: &Arc<Driver>| match shard.reschedule(
            self.key,
            from,
            to.nanos(),
            &driver.clock,
        ) {
            Ok(filed) => announce(driver, &filed, to.nanos()),
            Err(waker) => due = Some(waker),
        };
        // An upgrade writes a count that all workers share, so it is the second choice.
        let is_owner = |driver: &Arc<Driver>| Arc::as_ptr(driver) == shard.driver.as_ptr();
        let moved = with_entered(|driver| is_owner(driver).then(|| reschedule(driver)))
            .flatten()
            .or_else(|| shard.driver.upgrade().map(|driver| reschedule(&driver)));
        match (moved, due) {
            (None, _) => shard.cancel(self.key, from),
            (_, Some(waker)) => wake_all(waker),
            (_, None) => self.shard = Some(shard),
        }
    }

    #[inline]
    fn poll_due(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let deadline = self.deadline.nanos();
        if let Some(shard) = &self.shard {
            let is_own = |driver: &Arc<Driver>| ShardRef::ptr_eq(driver.timers.own(driver), shard);
            if shard.has_passed(deadline) && self.follows_clock_of(shard) {
                self.shard = None;
                return Poll::Ready(());
            } else if !self.with_driver(is_own).unwrap_or(false) {
                // It has moved to another worker or executor, and its entry follows.
                self.cancel();
            } else if !shard.refresh(self.key, deadline, cx.waker()) {
                self.shard = None;
                return Poll::Ready(());
            }
        }
        if self.shard.is_none() {
            match self.with_driver(|driver| bind(driver, deadline, cx.waker())) {
                Ok(Some((shard, key))) => (self.shard, self.key) = (Some(shard), key),
                Ok(None) => return Poll::Ready(()),
                Err(_) => return self.poll_without_driver(cx),
            }
        }
        if self.shard.as_deref().is_some_and(Shard::is_closed) {
            cx.waker().wake_by_ref();
        }
        wait::note(Wait::timer(deadline));
        Poll::Pending
    }

    #[inline]
    fn follows_clock_of(&self, shard: &Shard) -> bool {
        !self.real_time || (shard.driver.upgrade()).is_some_and(|it| it.clock.is_system_time())
    }

    /// Lends `access` the driver that is to serve this alarm on this thread.
    #[inline]
    fn with_driver<R>(&self, access: impl FnMut(&Arc<Driver>) -> R) -> io::Result<R> {
        if self.real_time && with_entered(|driver| driver.clock.is_system_time()) == Some(false) {
            return background().map(access);
        }
        with_driver(access)
    }

    #[inline]
    fn cancel(&mut self) {
        if let Some(shard) = self.shard.take() {
            shard.cancel(self.key, self.deadline.nanos());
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

/// Takes an entry in this thread's wheel of `driver`, unless the deadline has passed.
#[inline]
fn bind(driver: &Arc<Driver>, deadline: u64, waker: &Waker) -> Option<(ShardRef, Key)> {
    let shard = driver.timers.own(driver);
    let filed = shard.insert(deadline, waker, &driver.clock)?;
    announce(driver, &filed, deadline);
    Some((shard.clone(), filed.key))
}

/// Unparks the poller if it would oversleep the timer. A paused clock moves when the executor finds
/// itself idle, so that has to look again too.
#[inline]
fn announce(driver: &Driver, filed: &Filed, deadline: u64) {
    if filed.is_earliest && driver.timers.needs_unpark(deadline) || driver.clock.is_paused() {
        driver.unpark();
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
