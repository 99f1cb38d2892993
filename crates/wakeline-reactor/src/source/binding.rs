//! A source's place in one driver.

use std::io;
use std::sync::Arc;

use mio::Token;

use super::os::{Pollable, Registration};
use super::table::Directions;
use crate::driver::Driver;

/// Leaves the driver when dropped, which has to be before the descriptor is closed.
pub(super) struct Binding {
    pub(super) driver: Arc<Driver>,
    token: Token,
    registration: Registration,
}

impl Binding {
    /// The poller reports what a descriptor is ready for when it is added, so an edge that an
    /// earlier driver swallowed is not lost.
    pub(super) fn new(
        driver: &Arc<Driver>,
        io: &impl Pollable,
        directions: &Arc<Directions>,
    ) -> io::Result<Self> {
        let token = driver.sources.insert(directions.clone())?;
        let registration = Registration::new(io, &driver.sources.registry, token)
            .inspect_err(|_| driver.sources.remove(token))?;
        Ok(Self {
            driver: driver.clone(),
            token,
            registration,
        })
    }

    #[inline]
    pub(super) fn rearm(&mut self, directions: &Directions) -> io::Result<()> {
        let awaited = || {
            directions
                .each_ref()
                .map(|direction| direction.is_awaited())
        };
        self.registration
            .rearm(&self.driver.sources.registry, self.token, awaited)
    }
}

impl Drop for Binding {
    fn drop(&mut self) {
        // This fails only if the descriptor is closed already, which has removed it.
        let _ = self.registration.remove(&self.driver.sources.registry);
        self.driver.sources.remove(self.token);
    }
}
