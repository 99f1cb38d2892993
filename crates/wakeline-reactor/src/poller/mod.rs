//! The wait in the kernel: epoll, kqueue or IOCP, through mio.
//!
//! A descriptor is registered together with a value, and each of its events hands that value back.
//! This module knows no waker.

mod events;
#[cfg_attr(not(feature = "io"), path = "timers_only.rs")]
mod kernel;
#[cfg(feature = "io")]
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;
mod parking;
#[cfg(feature = "io")]
#[cfg_attr(target_os = "linux", path = "timerfd.rs")]
#[cfg_attr(not(target_os = "linux"), path = "timeout.rs")]
mod precise;
mod registration;
mod table;

use std::io;
use std::sync::Mutex;
use std::time::Duration;

use wakeline_core::util::lock;

pub use events::{Direction, Events};
#[cfg(not(feature = "io"))]
use kernel as os;
use kernel::{Interrupt, Kernel, Registry};
pub use os::Pollable;
pub(crate) use os::{Descriptor, descriptor};
use parking::Parking;
pub(crate) use registration::Registration;
use table::Table;

/// Waits for events on descriptors, each of which was registered with a `T`.
pub(crate) struct Poller<T> {
    registry: Registry,
    table: Table<T>,
    kernel: Mutex<Kernel>,
    interrupt: Interrupt,
    parking: Parking,
}

impl<T> Poller<T> {
    /// Opens a poller. On Linux it takes four descriptors.
    pub(crate) fn new() -> io::Result<Self> {
        let (kernel, registry, interrupt) = Kernel::open()?;
        Ok(Self {
            registry,
            table: Table::new(),
            interrupt,
            parking: Parking::new(),
            kernel: Mutex::new(kernel),
        })
    }

    /// The number of registrations.
    #[inline]
    pub(crate) fn registered(&self) -> usize {
        self.table.len()
    }

    /// The number that there have ever been.
    pub(crate) fn ever_registered(&self) -> usize {
        self.table.insertions()
    }

    /// Visits the value of each registration, under a lock.
    pub(crate) fn for_each(&self, visit: impl FnMut(&T)) {
        self.table.for_each(visit);
    }

    /// Hands the events that have come to `report`, under a lock, and does not wait.
    pub(crate) fn poll(&self, report: impl FnMut(&T, Events)) {
        let mut kernel = lock(&self.kernel);
        kernel.wait(Some(Duration::ZERO));
        self.dispatch(&mut kernel, report);
    }

    /// As [`poll`](Self::poll), but waits for an event, an [`unpark`](Self::unpark) or the timeout.
    ///
    /// `timeout` is asked only once an unpark would end the wait, so it sees whatever came before one.
    pub(crate) fn park(
        &self,
        timeout: impl FnOnce() -> Option<Duration>,
        report: impl FnMut(&T, Events),
    ) {
        let mut kernel = lock(&self.kernel);
        self.parking.park(|may_block| {
            if may_block {
                kernel.wait(timeout());
            } else if self.registered() > 0 {
                kernel.wait(Some(Duration::ZERO));
            }
        });
        self.dispatch(&mut kernel, report);
    }

    /// Ends the current park, or else keeps the next from waiting.
    pub(crate) fn unpark(&self) {
        self.parking.unpark(|| self.interrupt.send());
    }

    /// Consumes an unpark, if one came since the last park. For the thread that parks.
    pub(crate) fn take_unpark(&self) -> bool {
        self.parking.take_unpark()
    }

    fn dispatch(&self, kernel: &mut Kernel, mut report: impl FnMut(&T, Events)) {
        kernel.drain(|token, events| _ = self.table.with(token, |value| report(value, events)));
    }
}
