//! One turn of the reactor: wait for the kernel, then call the wakers that are due.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::Waker;
use std::time::Duration;
use std::{io, mem};

use wakeline_core::Idle;
use wakeline_core::util::{lock, wake_all};

use crate::backend::Backend;
use crate::blocking::BlockingPool;
use crate::current;
use crate::epoch::LastTurn;
use crate::poller::Poller;
use crate::source::Readiness;
use crate::time::clock::Clock;
use crate::time::timers::Timers;

/// See [`Park::show_waiters`](wakeline_core::Park::show_waiters).
type Listener = Box<dyn Fn(&Waker) + Send + Sync>;

/// A leaf's whole environment.
pub(crate) struct Driver {
    pub(crate) clock: Clock,
    pub(crate) timers: Timers,
    pub(crate) poller: Arc<Poller<Arc<Readiness>>>,
    pub(crate) blocking: BlockingPool,
    /// Takes the place of the system's network and resolver.
    pub(crate) backend: OnceLock<Arc<dyn Backend>>,
    pub(crate) listener: OnceLock<Listener>,
    /// A buffer for the wakers of ready sources, kept between turns.
    spare: Mutex<Vec<Waker>>,
    /// Blocking jobs started under this driver that have not ended.
    jobs: AtomicUsize,
    pub(crate) events: AtomicUsize,
    pub(crate) last_turn: LastTurn,
    /// Each [`ExternalWait`](crate::ExternalWait) holds a clone.
    pub(crate) external_waits: Arc<()>,
    pub(crate) self_contained: AtomicBool,
    /// No call may skip the blocking pool.
    pub(crate) requires_pool: AtomicBool,
    closed: AtomicBool,
    /// Set once [`close`](Self::close) has taken the sources' wakers. `closed` is set earlier, and a
    /// source that left on seeing that would leave its other waiters unwoken. Sources hold this, and
    /// not the driver, so that they never drop its timers' wakers.
    pub(crate) woke_sources: Arc<AtomicBool>,
}

// Its backend and its threads' hooks are opaque, but a panic in them leaves it consistent.
impl std::panic::RefUnwindSafe for Driver {}

impl Driver {
    pub(crate) fn new(blocking: BlockingPool) -> io::Result<Arc<Self>> {
        let poller = Arc::new(Poller::new()?);
        Ok(current::register(|id| Self {
            clock: Clock::new(),
            timers: Timers::new(id),
            poller,
            blocking,
            backend: OnceLock::new(),
            listener: OnceLock::new(),
            spare: Mutex::default(),
            jobs: AtomicUsize::new(0),
            events: AtomicUsize::new(0),
            last_turn: LastTurn::new(),
            external_waits: Arc::default(),
            self_contained: AtomicBool::new(false),
            requires_pool: AtomicBool::new(false),
            closed: AtomicBool::new(false),
            woke_sources: Arc::default(),
        }))
    }

    pub(crate) fn turn(&self, timeout: Option<Duration>) {
        self.poll_sources(timeout);
        self.timers.fire(&self.clock);
    }

    /// Waits for an event, an unpark, the next timer or `timeout`. Returns whether it woke anything.
    fn poll_sources(&self, timeout: Option<Duration>) -> bool {
        let parks = timeout != Some(Duration::ZERO);
        if !parks && self.poller.registered() == 0 {
            self.last_turn.record();
            return false;
        }
        let mut wakers = mem::take(&mut *lock(&self.spare));
        let mut count = 0;
        let record = |source: &Arc<Readiness>, events| {
            count += 1;
            source.record(events, &mut wakers);
        };
        if parks {
            let plan = || self.timers.plan_wait(&self.clock, timeout);
            self.last_turn.begin_wait();
            self.poller.park(plan, record);
        } else {
            self.poller.poll(record);
        }
        self.last_turn.record();
        self.events.fetch_add(count, Release);
        let woke = !wakers.is_empty();
        wake_all(wakers.drain(..));
        *lock(&self.spare) = wakers;
        woke
    }

    /// Moves a paused clock to the next deadline, unless something else could happen first.
    pub(crate) fn skip_ahead(&self) -> Idle {
        if !self.clock.is_paused() {
            return Idle::Wait;
        }
        // A job wakes its waiter, which unparks us, before it leaves the count. So the count has
        // to be read first.
        let jobs = self.jobs.load(Acquire);
        if self.poll_sources(Some(Duration::ZERO)) || self.poller.take_unpark() {
            return Idle::Progress;
        }
        match self.timers.next_deadline() {
            _ if jobs > 0 => Idle::Wait,
            Some(deadline) => {
                self.clock.jump_to(deadline);
                self.timers.fire(&self.clock);
                Idle::Progress
            }
            None => {
                let mut waits = Arc::strong_count(&self.external_waits) > 1;
                self.poller
                    .for_each(|source| waits = waits || source.has_waiters());
                if waits { Idle::Wait } else { Idle::Stalled }
            }
        }
    }

    pub(crate) fn is_self_contained(&self) -> bool {
        self.self_contained.load(Acquire)
    }

    #[inline]
    pub(crate) fn is_closed(&self) -> bool {
        self.closed.load(Acquire)
    }

    /// A leaf stores its waker, under a lock that is taken here, before it checks `closed`. So it
    /// is either woken here or sees the flag.
    pub(crate) fn close(&self) {
        self.closed.store(true, Release);
        let mut wakers = self.timers.take_wakers();
        self.poller
            .for_each(|source| source.record_driver_closed(&mut wakers));
        self.woke_sources.store(true, Release);
        wake_all(wakers);
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        current::unregister(self.timers.driver);
    }
}

/// Keeps a paused clock from jumping while a blocking job is queued or running.
pub(crate) struct JobGuard(Arc<Driver>);

impl JobGuard {
    pub(crate) fn new(driver: &Arc<Driver>) -> Self {
        driver.jobs.fetch_add(1, AcqRel);
        Self(driver.clone())
    }
}

impl Drop for JobGuard {
    fn drop(&mut self) {
        if self.0.jobs.fetch_sub(1, AcqRel) == 1 && self.0.clock.is_paused() {
            self.0.poller.unpark();
        }
    }
}
