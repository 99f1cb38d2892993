//! The public face of a driver.

use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fmt, io};

use wakeline_core::context::scope::Scope;
use wakeline_core::{Idle, Park};

use crate::BlockingPool;
use crate::current::{EnterGuard, Entered};
use crate::driver::Driver;

/// A poller, a timer wheel, a clock and threads for blocking I/O, for an executor to drive from
/// its own threads.
///
/// The executor waits in it through [`Park`], and its threads [`enter`](Self::enter) it, so that
/// the leaves that they poll bind to it. Clones share one reactor.
#[derive(Clone)]
pub struct Reactor(pub(crate) Arc<Driver>);

impl Reactor {
    /// Opens a reactor. On Linux it takes four descriptors.
    pub fn new() -> io::Result<Self> {
        Driver::new().map(Self)
    }

    /// Makes this the calling thread's reactor, until the guard is dropped.
    pub fn enter(&self) -> EnterGuard {
        let _scope = self.add_to(Scope::default()).enter().checking_order();
        EnterGuard { _scope }
    }

    /// Makes this the reactor of `scope`, for a runtime that enters several things at once.
    #[doc(hidden)]
    pub fn add_to(&self, scope: Scope) -> Scope {
        scope.with(Entered(self.0.clone()))
    }

    /// Lets [`clock::pause`](crate::clock::pause) stop this reactor's clock. Only for an executor
    /// that calls [`Park::on_idle`], or a paused clock would never move by itself.
    pub fn allow_pausing(&self) {
        self.0.clock.allow_pausing();
    }

    /// Stops serving, and wakes every waiter so that it binds to another reactor, or fails
    /// if it is [attached](crate::Source::attach) to this one.
    pub fn close(&self) {
        self.0.close();
    }

    /// Waits up to `timeout` for the [mandatory](crate::spawn_mandatory) jobs started under this
    /// reactor. Its blocking threads no longer linger when idle.
    pub fn finish_blocking(&self, timeout: Option<Duration>) {
        self.0.blocking.finish(timeout);
    }

    /// Lets `pool` and this reactor's own pool take each other's jobs when the system refuses a
    /// thread to one that has none.
    #[doc(hidden)]
    pub fn share_threads_with(&self, pool: &BlockingPool) {
        self.0.blocking.share_threads_with(pool);
    }

    /// The timers that are bound to this reactor.
    pub fn timers(&self) -> usize {
        self.0.timers.len()
    }

    /// The sockets and other descriptors that are bound to this reactor.
    pub fn sources(&self) -> usize {
        self.0.poller.registered()
    }
}

impl Park for Reactor {
    fn park(&self, timeout: Option<Duration>) {
        self.0.turn(timeout);
    }

    fn unpark(&self) {
        self.0.poller.unpark();
    }

    fn maintain(&self) {
        self.0.timers.fire_own(&self.0.clock);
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
