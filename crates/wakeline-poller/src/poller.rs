//! [`Poller`].

use std::io;
use std::sync::Mutex;
use std::time::Duration;

use mio::{Poll, Registry};
use wakeline_core::util::lock;

use crate::Events;
use crate::parking::Parking;
use crate::precise::PreciseWait;
use crate::table::{OWN_TOKEN, Table};

/// Events beyond these stay with the kernel until the next wait.
const EVENTS_PER_WAIT: usize = 1024;

/// Waits for events on descriptors, each of which was registered with a `T`.
pub struct Poller<T> {
    pub(crate) registry: Registry,
    pub(crate) table: Table<T>,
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
    pub fn new() -> io::Result<Self> {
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
    pub fn registered(&self) -> usize {
        self.table.len()
    }

    /// Visits the value of each registration, under a lock.
    pub fn for_each(&self, visit: impl FnMut(&T)) {
        self.table.for_each(visit);
    }

    /// Hands the events that have come to `report`, under a lock, and does not wait.
    pub fn poll(&self, report: impl FnMut(&T, Events)) {
        let mut kernel = lock(&self.kernel);
        kernel.wait(Some(Duration::ZERO));
        self.dispatch(&mut kernel, report);
    }

    /// As [`poll`](Self::poll), but waits for an event, an [`unpark`](Self::unpark) or the timeout.
    ///
    /// `timeout` is asked only once an unpark would end the wait, so it sees whatever came before one.
    pub fn park(&self, timeout: impl FnOnce() -> Option<Duration>, report: impl FnMut(&T, Events)) {
        let mut kernel = lock(&self.kernel);
        self.parking.park(|may_block| match may_block {
            true => kernel.wait(timeout()),
            false if self.registered() > 0 => kernel.wait(Some(Duration::ZERO)),
            false => {}
        });
        self.dispatch(&mut kernel, report);
    }

    /// Ends the current park, or else keeps the next from waiting.
    pub fn unpark(&self) {
        self.parking.unpark(|| {
            (self.interrupt.wake()).expect("the poller's own wake-up descriptor accepts a write");
        });
    }

    /// Consumes an unpark, if one came since the last park. For the thread that parks.
    pub fn take_unpark(&self) -> bool {
        self.parking.take_unpark()
    }

    fn dispatch(&self, kernel: &mut Kernel, mut report: impl FnMut(&T, Events)) {
        for event in &kernel.events {
            (self.table).with(event.token(), |value| report(value, Events::of(event)));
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

wakeline_util::opaque_debug!(Poller<T>);
