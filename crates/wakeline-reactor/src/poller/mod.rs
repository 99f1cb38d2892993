//! The wait in the kernel: epoll, kqueue or IOCP, through mio.
//!
//! A descriptor is registered together with a value, and each of its events hands that value back.
//! This module knows no waker.

mod events;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;
mod parking;
#[cfg_attr(target_os = "linux", path = "timerfd.rs")]
#[cfg_attr(not(target_os = "linux"), path = "timeout.rs")]
mod precise;
mod registration;
mod table;

use std::io;
use std::sync::Mutex;
use std::time::Duration;

use mio::{Poll, Registry};
use wakeline_core::util::lock;

pub use events::{Direction, Events};
pub use os::Pollable;
pub(crate) use os::{Descriptor, descriptor};
use parking::Parking;
use precise::PreciseWait;
pub(crate) use registration::Registration;
use table::{OWN_TOKEN, Table};

/// Events beyond these stay with the kernel until the next wait.
const EVENTS_PER_WAIT: usize = 1024;

/// Waits for events on descriptors, each of which was registered with a `T`.
pub(crate) struct Poller<T> {
    registry: Registry,
    table: Table<T>,
    kernel: Mutex<Kernel>,
    interrupt: mio::Waker,
    parking: Parking,
}

/// What the thread that waits has to itself.
struct Kernel {
    poll: Poll,
    events: mio::Events,
    precise: PreciseWait,
}

impl<T> Poller<T> {
    /// Opens a poller. On Linux it takes four descriptors.
    pub(crate) fn new() -> io::Result<Self> {
        let poll = Poll::new()?;
        Ok(Self {
            registry: poll.registry().try_clone()?,
            table: Table::new(),
            interrupt: mio::Waker::new(poll.registry(), OWN_TOKEN)?,
            parking: Parking::new(),
            kernel: Mutex::new(Kernel {
                events: mio::Events::with_capacity(EVENTS_PER_WAIT),
                precise: PreciseWait::new(poll.registry())?,
                poll,
            }),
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
        self.parking.unpark(|| {
            let woken = self.interrupt.wake();
            woken.expect("the poller's own wake-up descriptor accepts a write");
        });
    }

    /// Consumes an unpark, if one came since the last park. For the thread that parks.
    pub(crate) fn take_unpark(&self) -> bool {
        self.parking.take_unpark()
    }

    fn dispatch(&self, kernel: &mut Kernel, mut report: impl FnMut(&T, Events)) {
        for event in &kernel.events {
            let events = Events::of(event);
            self.table
                .with(event.token(), |value| report(value, events));
        }
        kernel.events.clear();
    }
}

impl Kernel {
    fn wait(&mut self, timeout: Option<Duration>) {
        let timeout = match timeout {
            Some(left) if !left.is_zero() => self.precise.arm(left),
            zero_or_none => zero_or_none,
        };
        match self.poll.poll(&mut self.events, timeout) {
            Ok(()) => {}
            Err(error) if error.kind() == io::ErrorKind::Interrupted => self.events.clear(),
            Err(error) => panic!("the reactor's own poller failed: {error}"),
        }
    }
}
