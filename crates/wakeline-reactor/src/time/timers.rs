//! A driver's wheel behind its lock, and the choice of when to wake up for it.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::Waker;
use std::time::Duration;
use std::{iter, mem};

use wakeline_core::prefetch;

use super::clock::Clock;
use super::wheel::{Key, Wheel};
use super::{END_OF_TIME, NEVER};
use crate::poller::Wait;
use wakeline_core::util::{Shrink, lock, wake_all};

/// A wake-up costs some ten microseconds of CPU, so a wake-up for each of many close timers would
/// keep a core busy. After a turn has fired `n` timers, the next wait lasts at least `n - 1` times
/// this. A lone timer is never put off.
const PAUSE_PER_TIMER: u64 = 10_000;
const LONGEST_PAUSE: u64 = 500_000;

/// Tasks that have slept are out of the cache. Fetching this many ahead overlaps the misses.
const PREFETCH_DISTANCE: usize = 8;

pub(crate) struct Timers {
    state: Mutex<State>,
    /// The wheel's time, so that a woken timer can see that it is due without the lock.
    fired_until: AtomicU64,
}

struct State {
    wheel: Wheel,
    /// When the thread in the poller will look at the wheel again; 0 if it is about to.
    wakes_at: u64,
    not_before: u64,
    spare: Vec<(u64, Waker)>,
}

impl State {
    #[inline]
    fn is_due(&self, deadline: u64, clock: &Clock) -> bool {
        self.wheel.has_passed(deadline) || clock.is_paused() && deadline <= clock.nanos()
    }

    /// A paused clock moves when the executor finds itself idle, so it has to look again.
    #[inline]
    fn needs_unpark(&mut self, deadline: u64, clock: &Clock) -> bool {
        let oversleeps = deadline < self.wakes_at;
        if oversleeps {
            self.wakes_at = 0;
        }
        oversleeps || clock.is_paused()
    }
}

impl Timers {
    pub(crate) fn new() -> Self {
        let state = State {
            wheel: Wheel::new(),
            wakes_at: 0,
            not_before: 0,
            spare: Vec::new(),
        };
        Self {
            state: Mutex::new(state),
            fired_until: AtomicU64::new(0),
        }
    }

    pub(crate) fn len(&self) -> usize {
        lock(&self.state).wheel.len()
    }

    pub(crate) fn next_deadline(&self) -> Option<u64> {
        lock(&self.state).wheel.next_deadline()
    }

    pub(crate) fn take_wakers(&self) -> Vec<Waker> {
        lock(&self.state).wheel.take_wakers()
    }

    /// Whether a timer with this deadline has fired, or would at once. Needs no lock.
    #[inline]
    pub(super) fn has_passed(&self, deadline: u64) -> bool {
        deadline <= self.fired_until.load(Relaxed)
    }

    /// Files a timer, unless it is due. Says whether the parked thread would oversleep it.
    #[inline]
    pub(super) fn insert(
        &self,
        deadline: u64,
        waker: &Waker,
        clock: &Clock,
    ) -> Option<(Key, bool)> {
        let mut state = lock(&self.state);
        if state.is_due(deadline, clock) {
            return None;
        }
        let key = state.wheel.insert(deadline, waker.clone());
        Some((key, state.needs_unpark(deadline, clock)))
    }

    /// Makes `waker` the one to wake. Returns false if the timer has fired.
    pub(super) fn refresh(&self, key: Key, deadline: u64, waker: &Waker) -> bool {
        let mut state = lock(&self.state);
        if state.wheel.has_passed(deadline) {
            return false;
        }
        let stored = state.wheel.waker(key);
        let displaced = (!stored.will_wake(waker)).then(|| mem::replace(stored, waker.clone()));
        drop(state);
        drop(displaced);
        true
    }

    /// Moves a timer. Returns `None` if it has fired, before or because of the move, and else
    /// whether the parked thread would oversleep it.
    pub(super) fn reschedule(&self, key: Key, from: u64, to: u64, clock: &Clock) -> Option<bool> {
        let mut state = lock(&self.state);
        if state.wheel.has_passed(from) {
            return None;
        }
        if state.is_due(to, clock) {
            let waker = state.wheel.remove(key);
            drop(state);
            wake_all([waker]);
            return None;
        }
        state.wheel.reschedule(key, to);
        Some(state.needs_unpark(to, clock))
    }

    /// Removes a timer, unless it has fired.
    #[inline]
    pub(super) fn cancel(&self, key: Key, deadline: u64) {
        let mut state = lock(&self.state);
        if !state.wheel.has_passed(deadline) {
            let waker = state.wheel.remove(key);
            drop(state);
            drop(waker);
        }
    }

    /// How long the poller may wait. A timer filed from now on that is due sooner unparks it.
    pub(crate) fn plan_wait(&self, clock: &Clock, timeout: Option<Duration>) -> Wait {
        let mut state = lock(&self.state);
        let next = state.wheel.next_deadline().filter(|_| !clock.is_paused());
        state.wakes_at = next.map_or(NEVER, |next| next.max(state.not_before));
        if next.is_none() && timeout.is_none() {
            return Wait::Forever;
        }
        let now = clock.nanos();
        let until_timer = Duration::from_nanos(state.wakes_at.saturating_sub(now).min(END_OF_TIME));
        let left = timeout.map_or(until_timer, |timeout| timeout.min(until_timer));
        Wait::For(left)
    }

    /// Wakes the timers that are due.
    pub(crate) fn fire(&self, clock: &Clock) {
        let mut state = lock(&self.state);
        state.wakes_at = 0;
        if state.wheel.next_deadline().is_none() {
            return;
        }
        let now = clock.nanos();
        let mut due = mem::take(&mut state.spare);
        state.wheel.advance(now, &mut due);
        self.fired_until.store(now, Relaxed);
        if due.is_empty() {
            state.spare = due;
            return;
        }
        state.not_before = now + LONGEST_PAUSE.min((due.len() as u64 - 1) * PAUSE_PER_TIMER);
        drop(state);

        let mut batch = due.drain(..);
        wake_all(iter::from_fn(|| {
            if let Some((_, later)) = batch.as_slice().get(PREFETCH_DISTANCE) {
                prefetch(later.data());
            }
            batch.next().map(|(_, waker)| waker)
        }));
        drop(batch);
        due.shrink_if_sparse();
        lock(&self.state).spare = due;
    }
}
