//! Closing idle connections, from the waker of one timer. It needs no task, and so no executor.

use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::task::{Wake, Waker};
use std::time::Instant;

use wakeline_core::util::lock;
use wakeline_timer::TimerFuture;
use wakeline_util::Shrink;

use super::{ConnectionPool, IdleEntry};
use crate::background::poll_detached;

/// A timer that finds no driver wakes its waker at once. Expiry then waits for the next release
/// instead of spinning.
const MAX_SPURIOUS_WAKES: usize = 3;

/// The state of the timer.
#[derive(Default)]
pub(super) enum Expiry {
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

impl ConnectionPool {
    fn expires_at(&self, entry: &IdleEntry) -> Option<Instant> {
        entry.since.checked_add(self.limits.idle_timeout.duration)
    }

    pub(super) fn is_expired(&self, entry: &IdleEntry, now: Instant) -> bool {
        self.expires_at(entry).is_some_and(|at| at <= now)
    }

    /// Closes the connections that have been idle too long, and sets the timer for the next.
    pub(super) fn expire(self: &Arc<Self>) {
        let limit = self.limits.idle_timeout;
        let mut state = lock(&self.state);
        // Set if another call is at work, which then looks again.
        let woken = matches!(state.expiry, Expiry::Arming { .. });
        let mut previous = std::mem::replace(&mut state.expiry, Expiry::Arming { woken });
        if woken {
            return;
        }
        let mut spurious = 0;
        loop {
            let now = limit.now();
            let idle = &mut state.idle;
            let count = idle
                .iter()
                .take_while(|it| self.is_expired(it, now))
                .count();
            let expired: Vec<_> = idle.drain(..count).collect();
            idle.shrink_if_sparse();
            spurious += usize::from(count == 0);
            let next = idle.front().and_then(|entry| self.expires_at(entry));
            let Some(next) = next.filter(|_| spurious <= MAX_SPURIOUS_WAKES) else {
                state.expiry = Expiry::Off;
                return drop(state);
            };
            state.expiry = Expiry::Arming { woken: false };
            drop(state);
            drop((expired, previous));

            let mut timer = limit.sleep(next - now);
            let waker = Waker::from(Arc::new(ExpiryWaker(Arc::downgrade(self))));
            let is_due = poll_detached(Pin::new(&mut timer), &waker).is_ready();
            let armed = Expiry::Armed { _timer: timer };
            state = lock(&self.state);
            if !is_due && matches!(state.expiry, Expiry::Arming { woken: false }) {
                state.expiry = armed;
                return;
            }
            previous = armed;
        }
    }
}

struct ExpiryWaker(Weak<ConnectionPool>);

impl Wake for ExpiryWaker {
    fn wake(self: Arc<Self>) {
        if let Some(pool) = self.0.upgrade() {
            pool.expire();
        }
    }
}
