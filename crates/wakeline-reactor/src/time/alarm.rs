//! The leaf under every timer.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use wakeline_core::budget;
use wakeline_core::wait::{self, Wait};

use super::timers::Aftermath;
use super::to_nanos;
use super::wheel::Key;
use crate::current::with_driver;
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
    deadline: Instant,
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
            deadline,
            entry: None,
        }
    }

    /// When it is due.
    #[inline]
    pub fn deadline(&self) -> Instant {
        self.deadline
    }

    /// Moves the deadline. A task that is waiting is woken at the new one.
    pub fn reset(&mut self, deadline: Instant) {
        self.deadline = deadline;
        if let Some(Entry { driver, key }) = &self.entry {
            let after = driver
                .timers
                .reschedule(*key, to_nanos(deadline), &driver.clock);
            if after.unpark {
                driver.unpark();
            }
            if let Some(waker) = after.wake {
                waker.wake();
            }
        }
    }

    /// Waits on `driver`, which may be another than last time. The alarm is due if that leaves it
    /// with no entry. Returns what has to be dropped outside the thread's borrow of the driver.
    #[inline]
    fn wait_on(
        &mut self,
        driver: &Arc<Driver>,
        deadline: u64,
        waker: &Waker,
    ) -> (Aftermath, Option<Entry>) {
        let elsewhere = self
            .entry
            .take_if(|entry| !Arc::ptr_eq(&entry.driver, driver));
        let mut key = self.entry.as_ref().map(|entry| entry.key);
        let after = driver.timers.poll(&mut key, deadline, waker, &driver.clock);
        match key {
            None => self.entry = None,
            Some(key) => {
                self.entry.get_or_insert_with(|| Entry {
                    driver: driver.clone(),
                    key,
                });
            }
        }
        if after.unpark {
            driver.unpark();
        }
        (after, elsewhere)
    }

    fn poll_due(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let deadline = to_nanos(self.deadline);
        let Ok((after, elsewhere)) =
            with_driver(|driver| self.wait_on(driver, deadline, cx.waker()))
        else {
            return self.poll_without_driver(cx);
        };
        drop(after.drop);
        if let Some(entry) = elsewhere {
            entry.remove();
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

    /// The background driver could not start. A timer has no error to return, and is often the
    /// very back-off that waits for descriptors to come free, so it watches the clock until then.
    #[cold]
    fn poll_without_driver(&self, cx: &mut Context<'_>) -> Poll<()> {
        let Some(left) = self.deadline.checked_duration_since(Instant::now()) else {
            return Poll::Ready(());
        };
        thread::sleep(left.min(Duration::from_millis(1)));
        cx.waker().wake_by_ref();
        Poll::Pending
    }
}

impl Entry {
    #[inline]
    fn remove(self) {
        drop(self.driver.timers.remove(self.key));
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
        if let Some(entry) = self.entry.take() {
            entry.remove();
        }
    }
}

impl fmt::Debug for Alarm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Alarm")
            .field("deadline", &self.deadline)
            .finish_non_exhaustive()
    }
}
