//! The public face of a driver.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::task::Waker;
use std::time::{Duration, Instant};
use std::{fmt, io};

use wakeline_core::context::scope;
use wakeline_core::{Idle, Park};

use crate::BlockingPool;
use crate::current::EnterGuard;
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
        Self::with_blocking_pool(BlockingPool::with_defaults())
    }

    /// Opens a reactor whose files, name lookups and standard streams use the threads of `pool`.
    pub fn with_blocking_pool(pool: BlockingPool) -> io::Result<Self> {
        Driver::new(pool).map(Self)
    }

    /// Makes this the calling thread's reactor, until the guard is dropped.
    pub fn enter(&self) -> EnterGuard {
        let _scope = scope::enter_one(self.clone()).checking_order();
        EnterGuard { _scope }
    }

    /// Lets [`clock::pause`](crate::clock::pause) stop this reactor's clock. Only for an executor
    /// that calls [`Park::on_idle`], or a paused clock would never move by itself.
    pub fn allow_pausing(&self) {
        self.0.clock.allow_pausing();
    }

    /// Ties this reactor's life to one executor's, and has its leaves do without the process's
    /// helper threads.
    ///
    /// It closes when that executor [shuts down](Park::on_shutdown). From then on, on a thread that
    /// has entered it, a wait for a descriptor fails with [`ShutDown`](crate::ShutDown) and a wait
    /// for a timer panics.
    pub fn make_self_contained(&self) {
        self.0.self_contained.store(true, Release);
    }

    /// Makes [`may_skip_pool`](crate::may_skip_pool) false, for a pool whose threads may have rights,
    /// a root or a working directory of their own.
    pub fn require_pool(&self) {
        self.0.requires_pool.store(true, Release);
    }

    /// Stops serving, and wakes every waiter so that it binds to another reactor, or fails
    /// if it is [attached](crate::Source::attach) to this one.
    pub fn close(&self) {
        self.0.close();
    }

    /// The threads that run the blocking jobs started under this reactor.
    pub fn blocking_pool(&self) -> &BlockingPool {
        &self.0.blocking
    }

    /// The timers that are bound to this reactor.
    pub fn timers(&self) -> usize {
        self.0.timers.len()
    }

    /// The sockets and other descriptors that are bound to this reactor.
    pub fn sources(&self) -> usize {
        self.0.poller.registered()
    }

    /// The descriptors that it has begun to watch so far.
    pub fn registrations(&self) -> u64 {
        self.0.poller.ever_registered() as u64
    }

    /// The events that the kernel has reported for those.
    pub fn events(&self) -> u64 {
        self.0.events.load(Acquire) as u64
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

    fn on_shutdown(&self) {
        if self.0.is_self_contained() {
            self.close();
        }
    }

    fn show_waiters(&self, listener: Box<dyn Fn(&Waker) + Send + Sync>) -> bool {
        self.0.listener.set(listener).is_ok()
    }

    fn is_paused(&self) -> bool {
        self.0.clock.is_paused()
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
