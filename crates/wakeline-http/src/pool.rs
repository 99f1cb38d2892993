//! The keep-alive pool: a limit on the connections to each host, and the idle ones.

use std::collections::{HashMap, VecDeque};
use std::pin::{Pin, pin};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::task::{Context, Wake, Waker};
use std::time::Duration;

use url::{Position, Url};
use wakeline_core::{budget, wait};
use wakeline_sync::{OwnedSemaphorePermit, Semaphore};
use wakeline_timer::{Instant, TimerFuture, sleep_until};

use crate::error::Result;
use crate::transport::Connection;
use crate::watch::{Phase, Watch};

/// A connection that was in use this recently is not probed for a request that can be retried.
/// No server's idle timeout is so short, and a busy client saves a system call a request.
const FRESH: Duration = Duration::from_millis(1);

/// A timer that finds no driver wakes its waker at once. Expiry then waits for the next release
/// instead of spinning; no connection is reused past its time either way.
const MAX_FALSE_ALARMS: usize = 3;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(crate) per_host: usize,
    pub(crate) idle_per_host: usize,
    pub(crate) idle: usize,
    pub(crate) idle_timeout: Option<Duration>,
}

pub(crate) struct Pool {
    limits: Limits,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// By origin: `scheme://host:port`.
    hosts: HashMap<Box<str>, Arc<Host>>,
    /// The idle connections of all hosts, oldest first. The newest is reused, the oldest expires.
    idle: VecDeque<Idle>,
    expiry: Expiry,
}

/// The state of the timer that closes idle connections.
#[derive(Default)]
enum Expiry {
    #[default]
    Off,
    /// A call of `expire` is polling the timer outside the lock. If `woken`, it must look again.
    Arming {
        woken: bool,
    },
    Armed {
        _timer: TimerFuture,
    },
}

struct Host {
    permits: Arc<Semaphore>,
    /// Changes whenever one of the host's connections does anything.
    progress: AtomicUsize,
}

struct Idle {
    host: Arc<Host>,
    connection: Connection,
    since: Instant,
}

impl Pool {
    pub(crate) fn new(limits: Limits) -> Arc<Self> {
        let state = Mutex::default();
        Arc::new(Self { limits, state })
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits, in order of arrival, for the right to a connection to `url`'s host.
    pub(crate) async fn slot(
        self: &Arc<Self>,
        url: &Url,
        watch: impl FnOnce() -> Watch,
    ) -> Result<Slot> {
        let host = self.host(&url[..Position::BeforePath]);
        let permit = match host.permits.clone().try_acquire_owned() {
            Ok(permit) => permit,
            Err(_) => Box::pin(host.queue(self.limits.per_host, watch())).await?,
        };
        Ok(Slot {
            pool: self.clone(),
            host,
            _permit: permit,
        })
    }

    fn host(&self, origin: &str) -> Arc<Host> {
        let hosts = &mut self.lock().hosts;
        if let Some(host) = hosts.get(origin) {
            return host.clone();
        }
        // Forget the unused hosts instead of growing, so that a crawler's map stays small.
        if hosts.len() == hosts.capacity() {
            hosts.retain(|_, host| Arc::strong_count(host) > 1);
            hosts.reserve(hosts.len());
        }
        let host = Arc::new(Host {
            permits: Semaphore::new(self.limits.per_host.min(Semaphore::MAX_PERMITS)).into(),
            progress: AtomicUsize::new(0),
        });
        hosts.insert(origin.into(), host.clone());
        host
    }

    fn expires_at(&self, idle: &Idle) -> Option<Instant> {
        idle.since.checked_add(self.limits.idle_timeout?)
    }

    /// Closes the connections that have been idle too long, and sets the timer for the next.
    fn expire(self: &Arc<Self>) {
        let mut state = self.lock();
        // Set if another call is at work, which then looks again.
        let woken = matches!(state.expiry, Expiry::Arming { .. });
        let mut spent = std::mem::replace(&mut state.expiry, Expiry::Arming { woken });
        if woken {
            return;
        }
        let mut false_alarms = 0;
        loop {
            let now = Instant::now();
            let is_expired = |idle: &&Idle| self.expires_at(idle).is_some_and(|at| at <= now);
            let count = state.idle.iter().take_while(is_expired).count();
            let expired: Vec<_> = state.idle.drain(..count).collect();
            false_alarms += usize::from(count == 0);
            let next = state.idle.front().and_then(|idle| self.expires_at(idle));
            let Some(next) = next.filter(|_| false_alarms <= MAX_FALSE_ALARMS) else {
                state.expiry = Expiry::Off;
                return drop(state);
            };
            state.expiry = Expiry::Arming { woken: false };
            drop(state);
            drop((expired, spent));

            let (timer, is_due) = self.start_timer(next);
            let armed = Expiry::Armed { _timer: timer };
            state = self.lock();
            if !is_due && matches!(state.expiry, Expiry::Arming { woken: false }) {
                state.expiry = armed;
                return;
            }
            spent = armed;
        }
    }

    /// Starts a timer whose waker calls `expire`: expiry needs no task, and so no executor.
    fn start_timer(self: &Arc<Self>, at: Instant) -> (TimerFuture, bool) {
        let waker = Waker::from(Arc::new(Expire(Arc::downgrade(self))));
        let mut timer = sleep_until(at);
        // The task that happens to be running is not waiting for this timer.
        let labels = wait::mark();
        let poll = || Pin::new(&mut timer).poll(&mut Context::from_waker(&waker));
        let is_due = budget::unconstrained(poll).is_ready();
        labels.rewind();
        (timer, is_due)
    }
}

struct Expire(Weak<Pool>);

impl Wake for Expire {
    fn wake(self: Arc<Self>) {
        if let Some(pool) = self.0.upgrade() {
            pool.expire();
        }
    }
}

impl Host {
    /// Waits for a permit. A long queue is no fault, so it gives up only if no connection moves.
    async fn queue(&self, limit: usize, mut watch: Watch) -> Result<OwnedSemaphorePermit> {
        let phase = Phase::Pool(limit);
        let permit = self.permits.clone().acquire_owned();
        let mut permit = pin!(async { Ok(permit.await.expect("the pool closes no semaphore")) });
        loop {
            let before = self.progress.load(Relaxed);
            let outcome = watch.limit(phase, permit.as_mut()).await;
            if outcome.is_ok() || self.progress.load(Relaxed) == before {
                return outcome;
            }
            watch.check_total(phase)?;
            watch.progress();
        }
    }
}

/// The right to have one connection to a host.
pub(crate) struct Slot {
    pool: Arc<Pool>,
    host: Arc<Host>,
    _permit: OwnedSemaphorePermit,
}

impl Slot {
    pub(crate) fn progress(&self) {
        self.host.progress.fetch_add(1, Relaxed);
    }

    /// The host's most recently used connection that still seems open.
    pub(crate) fn take_idle(&self, can_retry: bool) -> Option<Connection> {
        loop {
            let idle = {
                let idle = &mut self.pool.lock().idle;
                idle.remove(idle.iter().rposition(|idle| self.owns(idle))?)?
            };
            let age = idle.since.elapsed();
            let is_expired = self
                .pool
                .limits
                .idle_timeout
                .is_some_and(|most| age >= most);
            if !is_expired && (can_retry && age < FRESH || idle.connection.transport.is_quiet()) {
                return Some(idle.connection);
            }
        }
    }

    /// Keeps `connection` for the next request, then frees the slot for it.
    pub(crate) fn release(self, mut connection: Connection) {
        if connection.transport.has_unread_input() {
            return;
        }
        let limits = self.pool.limits;
        let (host, since) = (self.host.clone(), Instant::now());
        let mut state = self.pool.lock();
        let idle = &mut state.idle;
        idle.push_back(Idle {
            host,
            connection,
            since,
        });
        let own = || idle.iter().filter(|idle| self.owns(idle)).count();
        let surplus = if idle.len() > limits.idle_per_host && own() > limits.idle_per_host {
            idle.iter().position(|idle| self.owns(idle))
        } else {
            (idle.len() > limits.idle).then_some(0)
        };
        let surplus = surplus.and_then(|oldest| idle.remove(oldest));
        let needs_timer = limits.idle_timeout.is_some() && matches!(state.expiry, Expiry::Off);
        drop(state);
        drop(surplus);
        if needs_timer {
            self.pool.expire();
        }
    }

    fn owns(&self, idle: &Idle) -> bool {
        Arc::ptr_eq(&idle.host, &self.host)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.progress();
    }
}
