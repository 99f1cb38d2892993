//! Printing await traces when a seeded runtime is stuck, before its executor panics.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use wakeline_core::util::lock;
use wakeline_core::{Idle, Park};
use wakeline_inspect::PendingDump;
use wakeline_reactor::Reactor;

/// The dump between a stall and the traced polls that follow it.
#[derive(Debug, Default)]
pub(crate) struct Stall(Arc<Mutex<Option<PendingDump>>>);

/// The reactor, but at the first stall it queues the tasks for a trace and lets the executor run
/// them. It reports the stall when the executor is next idle.
struct TracingPark {
    reactor: Reactor,
    dump: Arc<Mutex<Option<PendingDump>>>,
}

impl Stall {
    pub(crate) fn park(&self, reactor: Reactor) -> impl Park {
        let dump = self.0.clone();
        TracingPark { reactor, dump }
    }

    /// Fails a run that only the traced polls brought to its end.
    #[track_caller]
    pub(crate) fn check(&self) {
        let dump = lock(&self.0).take();
        if let Some(dump) = dump {
            panic!(
                "deadlock: no task was ready, yet one went on when it was polled for a trace. A \
                 future has kept its waker and not called it, or another thread woke a task (a \
                 seeded runtime assumes that none does)\n{}",
                dump.finish()
            );
        }
    }
}

impl Drop for Stall {
    /// The dump holds tasks, which hold the executor, which holds the dump.
    fn drop(&mut self) {
        let _unfinished = lock(&self.0).take();
    }
}

impl Park for TracingPark {
    fn on_idle(&self) -> Idle {
        let traced = lock(&self.dump).take();
        if let Some(dump) = traced {
            // Through the macro, so that the test harness captures it with the panic's message.
            eprintln!("wakeline: {}", dump.finish());
            return Idle::Stalled;
        }
        let idle = self.reactor.on_idle();
        let (Idle::Stalled, Ok(executor)) = (idle, wakeline_executor::Handle::try_current()) else {
            return idle;
        };
        let dump = PendingDump::begin(&executor);
        *lock(&self.dump) = Some(dump);
        Idle::Progress
    }

    fn park(&self, timeout: Option<Duration>) {
        self.reactor.park(timeout);
    }

    fn unpark(&self) {
        self.reactor.unpark();
    }

    fn maintain(&self) {
        self.reactor.maintain();
    }

    fn now(&self) -> Instant {
        Park::now(&self.reactor)
    }
}
