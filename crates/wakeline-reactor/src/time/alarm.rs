//! The leaf under every timer.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};
use std::{fmt, io, mem, thread};

use wakeline_core::budget;
use wakeline_core::wait::{self, Wait};

use super::wheel::Key;
use super::{Offset, system_nanos};
use crate::current::{background, with_driver, with_entered};
use crate::driver::Driver;

/// A future that is ready from a deadline on, and never before.
///
/// It takes an entry in a reactor's wheel when it is first pending, and gives the entry up when
/// it is ready or dropped. A deadline more than 146 years after the process began never comes.
///
/// # Cancel safety
///
/// Nothing is lost if it is dropped.
#[must_use = "futures do nothing unless awaited"]
pub struct Alarm {
    deadline: Offset,
    /// The driver whose wheel has an entry at `key`.
    driver: Option<Arc<Driver>>,
    key: Key,
    /// The deadline is in the system's time, whatever a test does to the clock.
    real_time: bool,
}

impl Alarm {
    #[inline]
    fn at(deadline: Offset, real_time: bool) -> Self {
        Self {
            deadline,
            driver: None,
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
        if let Some(driver) = self.driver.take()
            && let Some(unpark) =
                (driver.timers).reschedule(self.key, from, to.nanos(), &driver.clock)
        {
            if unpark {
                driver.unpark();
            }
            self.driver = Some(driver);
        }
    }

    #[inline]
    fn poll_due(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let deadline = self.deadline.nanos();
        if let Some(driver) = &self.driver {
            let fired = || driver.timers.has_passed(deadline);
            let on_its_clock = !self.real_time || driver.clock.is_system_time();
            let stays = || self.with_driver(|current| Arc::ptr_eq(current, driver));
            if on_its_clock && fired() {
                self.driver = None;
                return Poll::Ready(());
            } else if !stays().unwrap_or(false) {
                self.cancel();
            } else if !driver.timers.refresh(self.key, deadline, cx.waker()) {
                self.driver = None;
                return Poll::Ready(());
            }
        }
        if self.driver.is_none() {
            match self.with_driver(|driver| bind(driver, deadline, cx.waker())) {
                Ok(Some((driver, key))) => (self.driver, self.key) = (Some(driver), key),
                Ok(None) => return Poll::Ready(()),
                Err(_) => return self.poll_without_driver(cx),
            }
        }
        if self.driver.as_deref().is_some_and(Driver::is_closed) {
            cx.waker().wake_by_ref();
        }
        wait::note(Wait::timer(deadline));
        Poll::Pending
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
        if let Some(driver) = self.driver.take() {
            driver.timers.cancel(self.key, self.deadline.nanos());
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

/// Takes an entry in the wheel of `driver`, unless the deadline has passed.
#[inline]
fn bind(driver: &Arc<Driver>, deadline: u64, waker: &Waker) -> Option<(Arc<Driver>, Key)> {
    let (key, unpark) = driver.timers.insert(deadline, waker, &driver.clock)?;
    if unpark {
        driver.unpark();
    }
    Some((driver.clone(), key))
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
