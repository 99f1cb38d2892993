//! Which drivers watch a source.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Acquire};
use std::{fmt, io};

use super::readiness::{Readiness, Slot};
use crate::current::with_driver;
use crate::driver::Driver;
use crate::poller::{Descriptor, Events};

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

    /// Whether `error` has this cause.
    pub fn is_cause_of(error: &io::Error) -> bool {
        error.get_ref().is_some_and(|cause| cause.is::<Self>())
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

type Registration = crate::poller::Registration<Arc<Readiness>>;

/// Leaves its drivers when dropped, which has to be before the descriptor is closed.
pub(super) enum Binding {
    /// The drivers of the threads that wait: one, unless two runtimes wait at once. In place of a
    /// driver it holds that driver's `woke_sources`, whose address also identifies it.
    Roaming(Descriptor, Vec<(Arc<AtomicBool>, Registration)>),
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
            if let Some((_, known)) =
                known.find(|(known, _)| Arc::ptr_eq(known, &driver.woke_sources))
            {
                return known.rearm(interest, others);
            }
            // Another waiter keeps its driver, since this one may never be turned again.
            let shared = !others().is_empty();
            registrations.retain(|(known, _)| shared && !known.load(Acquire));
            registrations.reserve_exact(1);
            let new = Registration::new(&driver.poller, readiness.clone(), descriptor, interest)?;
            registrations.push((driver.woke_sources.clone(), new));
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
            let index = registrations
                .iter()
                .position(|(it, _)| Arc::ptr_eq(it, &driver.woke_sources));
            let known = index.map(|index| registrations.swap_remove(index).1);
            registrations.clear();
            let new =
                || Registration::new(&driver.poller, readiness.clone(), *descriptor, interest);
            *self = Binding::Attached(known.map_or_else(new, Ok)?);
            readiness.record_attached();
        }
        Ok(())
    }
}
