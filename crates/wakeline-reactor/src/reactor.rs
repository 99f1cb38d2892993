//! The public face of a driver.

use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fmt, io};

use wakeline_core::{Idle, Park};

use crate::current::EnterGuard;
use crate::driver::Driver;

/// A poller, a timer wheel and a clock, for an executor to drive from its own threads.
///
/// The executor waits in it through [`Park`], and its threads [`enter`](Self::enter) it, so that
/// the leaves that they poll bind to it. Clones share one reactor.
#[derive(Clone)]
pub struct Reactor(Arc<Driver>);

impl Reactor {
    /// Opens a reactor. On Linux it takes four descriptors.
    pub fn new() -> io::Result<Self> {
        Driver::new().map(Self)
    }

    /// Makes this the calling thread's reactor, until the guard is dropped.
    pub fn enter(&self) -> EnterGuard {
        EnterGuard::new(self.0.clone())
    }

    /// Lets [`clock::pause`](crate::clock::pause) stop this reactor's clock. Only for an executor
    /// that calls [`Park::on_idle`], or a paused clock would never move by itself.
    pub fn allow_pausing(&self) {
        self.0.clock.allow_pausing();
    }

    /// Stops serving, and wakes every waiter so that it binds to another reactor.
    pub fn close(&self) {
        self.0.close();
    }

    /// The timers that are bound to this reactor.
    pub fn timers(&self) -> usize {
        self.0.timers.len()
    }

    /// The sockets and other descriptors that are bound to this reactor.
    pub fn sources(&self) -> usize {
        self.0.sources.len()
    }
}

impl Park for Reactor {
    fn park(&self, timeout: Option<Duration>) {
        self.0.turn(timeout);
    }

    fn unpark(&self) {
        self.0.unpark();
    }

    fn on_idle(&self) -> Idle {
        self.0.skip_ahead()
    }

    fn now(&self) -> Instant {
        self.0.clock.instant()
    }
}

impl fmt::Debug for Reactor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reactor")
            .field("timers", &self.timers())
            .field("sources", &self.sources())
            .finish()
    }
}
