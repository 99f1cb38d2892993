//! The leaf under every timer.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};
use std::{fmt, mem, thread};

use wakeline_core::budget;
use wakeline_core::wait::{self, Wait};

use super::entries::Key;
use super::{Offset, system_nanos};
use crate::current::{with_driver, with_entered};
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
    entry: Option<Entry>,
}

struct Entry {
    driver: Arc<Driver>,
    key: Key,
}

impl Alarm {
    /// An alarm for a time on the [`clock`](crate::clock).
    #[inline]
    pub fn new(deadline: Instant) -> Self {
        Self {
            deadline: Offset::of(deadline),
            entry: None,
        }
    }

    /// An alarm for `duration` from now. It is cheaper than adding to an `Instant`.
    #[inline]
    pub fn after(duration: Duration) -> Self {
        let now = with_entered(|driver| driver.clock.nanos()).unwrap_or_else(system_nanos);
        Self {
            deadline: Offset::after(now, duration),
            entry: None,
        }
    }

    /// When it is due. A deadline over 292 years away is told as one that is about that far.
    pub fn deadline(&self) -> Instant {
        self.deadline.instant()
    }

    /// Moves the deadline. A task that is waiting is woken at the new one.
    pub fn reset(&mut self, deadline: Instant) {
        let from = mem::replace(&mut self.deadline, Offset::of(deadline)).nanos();
        // Taken out meanwhile, because a key is no good once its timer has fired.
        let Some(entry) = self.entry.take() else {
            return;
        };
        let Entry { driver, key } = &entry;
        let to = self.deadline.nanos();
        if let Some(unpark) = driver.timers.reschedule(*key, from, to, &driver.clock) {
            if unpark {
                driver.unpark();
            }
            self.entry = Some(entry);
        }
    }

    #[inline]
    fn poll_due(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let deadline = self.deadline.nanos();
        if let Some(Entry { driver, key }) = &self.entry {
            let timers = &driver.timers;
            if timers.has_passed(deadline)
                || is_current(driver) && !timers.refresh(*key, deadline, cx.waker())
            {
                self.entry = None;
                return Poll::Ready(());
            }
            if !is_current(driver) {
                self.cancel();
            }
        }
        if self.entry.is_none()
            && with_driver(|driver| self.bind(driver, deadline, cx.waker())).is_err()
        {
            return self.poll_without_driver(cx);
        }
        let Some(entry) = &self.entry else {
            return Poll::Ready(());
        };
        if entry.driver.is_closed() {
            cx.waker().wake_by_ref();
        }
        wait::note(Wait::timer(deadline));
        Poll::Pending
    }

    /// Takes an entry in the wheel of `driver`, unless the alarm is due.
    #[inline]
    fn bind(&mut self, driver: &Arc<Driver>, deadline: u64, waker: &Waker) {
        if let Some((key, unpark)) = driver.timers.insert(deadline, waker, &driver.clock) {
            self.entry = Some(Entry {
                driver: driver.clone(),
                key,
            });
            if unpark {
                driver.unpark();
            }
        }
    }

    #[inline]
    fn cancel(&mut self) {
        if let Some(Entry { driver, key }) = self.entry.take() {
            driver.timers.cancel(key, self.deadline.nanos());
        }
    }

    /// The background driver could not start. A timer has no error to return, and is often the
    /// very back-off that waits for descriptors to come free, so it watches the clock until then.
    #[cold]
    fn poll_without_driver(&self, cx: &mut Context<'_>) -> Poll<()> {
        let Some(left) = self.deadline().checked_duration_since(Instant::now()) else {
            return Poll::Ready(());
        };
        thread::sleep(left.min(Duration::from_millis(1)));
        cx.waker().wake_by_ref();
        Poll::Pending
    }
}

/// Whether `driver` is the one that serves this thread.
#[inline]
fn is_current(driver: &Arc<Driver>) -> bool {
    with_driver(|current| Arc::ptr_eq(current, driver)).unwrap_or(false)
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
