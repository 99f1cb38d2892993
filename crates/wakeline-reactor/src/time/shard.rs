//! One worker's timers: a wheel behind a lock that other threads seldom take.
//!
//! They take it to cancel or move a timer, and to fire what is due while its worker sleeps or is
//! blocked.

use std::mem;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;

use crossbeam_utils::CachePadded;
use wakeline_core::util::wake_all;
use wakeline_util::Shrink;

use super::clock::Clock;
use super::slack::Slack;
use super::wheel::{Key, Wheel};
use super::{NEVER, later};
use crate::primitives::{AtomicU64, SpinLock};

pub(crate) struct Shard {
    state: CachePadded<SpinLock<State>>,
    // The rest changes only under the lock, and is read without it.
    /// No timer is due before this. A cancellation leaves it as it is, so it seldom changes.
    earliest: AtomicU64,
    /// The wheel's time.
    fired_until: AtomicU64,
    /// For each of [`Slack::TIGHT`], the last deadline of a timer that was filed with it.
    tight_until: [AtomicU64; 2],
}

struct State {
    wheel: Wheel,
    /// A buffer for the timers that fire, kept between turns.
    spare: Vec<(u64, Waker)>,
}

/// A timer is in the wheel, at `key`.
pub(super) struct Filed {
    pub(super) key: Key,
    /// The poller may have planned its wait with a later deadline, or with more slack.
    pub(super) changes_plan: bool,
}

impl Shard {
    pub(super) fn new() -> Self {
        let state = State {
            wheel: Wheel::new(),
            spare: Vec::new(),
        };
        Self {
            state: CachePadded::new(SpinLock::new(state)),
            earliest: AtomicU64::new(NEVER),
            fired_until: AtomicU64::new(0),
            tight_until: Slack::TIGHT.map(|_| AtomicU64::new(0)),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.state.lock().wheel.len()
    }

    #[inline]
    pub(super) fn earliest(&self) -> u64 {
        self.earliest.load(Relaxed)
    }

    /// When the poller has to wake for this shard, if the last turn that fired was at `last_fired`.
    pub(super) fn wakes_at(&self, last_fired: u64) -> Option<u64> {
        let earliest = Some(self.earliest()).filter(|&earliest| earliest != NEVER)?;
        let is_waiting =
            |slack: &Slack| !self.has_passed(self.tight_until[*slack as usize].load(Relaxed));
        let slack = Slack::TIGHT
            .into_iter()
            .find(is_waiting)
            .unwrap_or(Slack::Full);
        Some(earliest.max(later(last_fired, slack.duration())))
    }

    /// As [`earliest`](Self::earliest), less the timers that were cancelled.
    pub(super) fn next_deadline(&self) -> Option<u64> {
        self.state.lock().wheel.next_deadline()
    }

    /// Whether a timer with this deadline has fired, or would at once.
    #[inline]
    pub(super) fn has_passed(&self, deadline: u64) -> bool {
        deadline <= self.fired_until.load(Relaxed)
    }

    /// Files a timer, unless it is due.
    #[inline(always)]
    pub(super) fn insert(
        &self,
        deadline: u64,
        slack: Slack,
        waker: &Waker,
        clock: &Clock,
    ) -> Option<Filed> {
        let wheel = &mut self.state.lock().wheel;
        if is_due(wheel, deadline, clock) {
            return None;
        }
        Some(self.filed(wheel.insert(deadline, waker.clone()), deadline, slack))
    }

    #[inline]
    fn filed(&self, key: Key, deadline: u64, slack: Slack) -> Filed {
        let mut changes_plan = deadline < self.earliest();
        if changes_plan {
            self.earliest.store(deadline, Relaxed);
        }
        if let Some(tight_until) = self.tight_until.get(slack as usize) {
            // The poller may be putting an earlier timer off, until after this one is due.
            changes_plan = true;
            tight_until.store(tight_until.load(Relaxed).max(deadline), Relaxed);
        }
        Filed { key, changes_plan }
    }

    /// Makes `waker` the one to wake, and returns any that it displaced. `None` if the timer has fired.
    pub(super) fn refresh(&self, key: Key, deadline: u64, waker: &Waker) -> Option<Option<Waker>> {
        let wheel = &mut self.state.lock().wheel;
        let stored = (!wheel.has_passed(deadline)).then(|| wheel.waker(key))?;
        Some((!stored.will_wake(waker)).then(|| mem::replace(stored, waker.clone())))
    }

    /// Moves a timer. Fails if it has fired, or else with its waker if the move makes it due.
    pub(super) fn reschedule(
        &self,
        key: Key,
        from: u64,
        to: u64,
        slack: Slack,
        clock: &Clock,
    ) -> Result<Filed, Option<Waker>> {
        let wheel = &mut self.state.lock().wheel;
        if wheel.has_passed(from) {
            return Err(None);
        }
        if is_due(wheel, to, clock) {
            return Err(Some(wheel.remove(key)));
        }
        wheel.reschedule(key, to);
        Ok(self.filed(key, to, slack))
    }

    /// Removes a timer and returns its waker, unless it has fired.
    #[inline]
    pub(super) fn cancel(&self, key: Key, deadline: u64) -> Option<Waker> {
        let wheel = &mut self.state.lock().wheel;
        (!wheel.has_passed(deadline)).then(|| wheel.remove(key))
    }

    /// Wakes the timers that are due at `now`, in the order of their deadlines, and counts them.
    pub(super) fn fire(&self, now: u64) -> usize {
        if now < self.earliest() {
            return 0;
        }
        let mut state = self.state.lock();
        let mut due = mem::take(&mut state.spare);
        state.wheel.advance(now, &mut due);
        let earliest = state.wheel.next_deadline().unwrap_or(NEVER);
        self.earliest.store(earliest, Relaxed);
        self.fired_until.store(state.wheel.now(), Relaxed);
        drop(state);

        let fired = due.len();
        wake_all(due.drain(..).map(|(_, waker)| waker));
        due.shrink_if_sparse();
        self.state.lock().spare = due;
        fired
    }

    pub(super) fn take_wakers(&self) -> Vec<Waker> {
        self.state.lock().wheel.take_wakers()
    }
}

#[inline]
fn is_due(wheel: &Wheel, deadline: u64, clock: &Clock) -> bool {
    wheel.has_passed(deadline) || clock.is_paused() && deadline <= clock.time()
}
