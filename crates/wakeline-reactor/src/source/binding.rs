//! Which drivers watch a source.

use std::sync::Arc;
use std::{fmt, io};

use mio::Token;

use super::Events;
use super::os::{self, Descriptor};
use super::readiness::{Readiness, Slot};
use crate::current::with_driver;
use crate::driver::Driver;

/// The cause of an I/O error, when the reactor that a source is
/// [attached](crate::Source::attach) to has closed.
#[derive(Debug)]
#[non_exhaustive]
pub struct ShutDown;

impl ShutDown {
    /// An error of kind `Other` with this cause.
    #[cold]
    pub fn error() -> io::Error {
        io::Error::other(ShutDown)
    }

    /// Fails if the reactor that this thread has entered is closed.
    pub fn check() -> io::Result<()> {
        match crate::current::entered().map(|driver| driver.is_closed()) {
            Some(true) => Err(Self::error()),
            _ => Ok(()),
        }
    }
}

impl fmt::Display for ShutDown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the runtime that this I/O object belongs to has shut down")
    }
}

impl std::error::Error for ShutDown {}

/// Leaves its drivers when dropped, which has to be before the descriptor is closed.
pub(super) enum Binding {
    /// The drivers of the threads that wait: one, unless two runtimes wait at once.
    Roaming(Descriptor, Vec<Registration>),
    /// One driver, for good.
    Attached(Registration),
    /// None: events come from a [`Notifier`](super::Notifier).
    External,
}

impl Binding {
    /// Sees to it that an open driver will report `interest` for the waiter in `slot`.
    #[inline]
    pub(super) fn watch(
        &mut self,
        readiness: &Arc<Readiness>,
        slot: Slot,
        interest: Events,
    ) -> io::Result<()> {
        let others = || readiness.awaited(slot);
        let (descriptor, registrations) = match self {
            Binding::Roaming(descriptor, registrations) => (*descriptor, registrations),
            Binding::Attached(registration) => return registration.rearm(interest, others),
            Binding::External => return Ok(()),
        };
        let mut join = |driver: &Arc<Driver>| {
            let mut known = registrations.iter_mut();
            if let Some(known) = known.find(|known| Arc::ptr_eq(&known.driver, driver)) {
                return known.rearm(interest, others);
            }
            // Another waiter keeps its driver, since this one may never be turned again.
            let shared = !others().is_empty();
            registrations.retain(|known| shared && !known.driver.sources.is_closed());
            registrations.reserve_exact(1);
            registrations.push(Registration::new(driver, readiness, descriptor, interest)?);
            Ok(())
        };
        // A driver that closed before the waker was stored has woken nobody: take the next.
        while with_driver(|driver| join(driver).map(|()| driver.is_closed()))?? {}
        Ok(())
    }

    pub(super) fn attach(
        &mut self,
        readiness: &Arc<Readiness>,
        driver: &Arc<Driver>,
        interest: Events,
    ) -> io::Result<()> {
        if let Binding::Roaming(descriptor, registrations) = self {
            let index = (registrations.iter()).position(|known| Arc::ptr_eq(&known.driver, driver));
            let known = index.map(|index| registrations.swap_remove(index));
            registrations.clear();
            let new = || Registration::new(driver, readiness, *descriptor, interest);
            *self = Binding::Attached(known.map_or_else(new, Ok)?);
            readiness.record_attached();
        }
        Ok(())
    }
}

/// A source's entry in one driver's table and poller.
pub(super) struct Registration {
    driver: Arc<Driver>,
    token: Token,
    entry: Option<os::Entry>,
}

impl Registration {
    /// The poller reports what a descriptor is ready for when it is added, so an edge that an
    /// earlier driver swallowed is not lost.
    fn new(
        driver: &Arc<Driver>,
        readiness: &Arc<Readiness>,
        descriptor: Descriptor,
        interest: Events,
    ) -> io::Result<Self> {
        let mut this = Self::in_table(driver, readiness);
        let registry = &driver.sources.registry;
        this.entry = Some(os::Entry::new(registry, this.token, descriptor, interest)?);
        Ok(this)
    }

    /// A named pipe registers itself, and leaves the poller when it is dropped.
    #[cfg(windows)]
    pub(super) fn of_pipe(
        driver: &Arc<Driver>,
        readiness: &Arc<Readiness>,
        pipe: &mut mio::windows::NamedPipe,
    ) -> io::Result<Self> {
        let this = Self::in_table(driver, readiness);
        let both = mio::Interest::READABLE | mio::Interest::WRITABLE;
        driver.sources.registry.register(pipe, this.token, both)?;
        Ok(this)
    }

    fn in_table(driver: &Arc<Driver>, readiness: &Arc<Readiness>) -> Self {
        Self {
            driver: driver.clone(),
            token: driver.sources.insert(readiness.clone()),
            entry: None,
        }
    }

    #[inline]
    fn rearm(&mut self, interest: Events, others: impl Fn() -> Events) -> io::Result<()> {
        let registry = &self.driver.sources.registry;
        let rearm = |entry: &mut os::Entry| entry.rearm(registry, self.token, interest, others);
        self.entry.as_mut().map_or(Ok(()), rearm)
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        if let Some(entry) = self.entry.take() {
            // This fails only if the descriptor is closed already, which has removed it.
            let _ = entry.remove(&self.driver.sources.registry);
        }
        self.driver.sources.remove(self.token);
    }
}
