//! A driver's wheel behind its lock, and the choice of when to wake up for it.

use std::mem;
use std::sync::Mutex;
use std::task::Waker;
use std::time::Duration;

use super::clock::Clock;
use super::wheel::{Key, Wheel};
use super::{END_OF_TIME, NEVER};
use crate::poller::Wait;
use crate::util::{lock, wake_all};

/// A wake-up costs some ten microseconds of CPU, so a wake-up for each of many close timers would
/// keep a core busy. After a turn has fired `n` timers, the next wait lasts at least `n - 1` times
/// this. A lone timer is never put off.
const PAUSE_PER_TIMER: u64 = 10_000;
const LONGEST_PAUSE: u64 = 500_000;

/// A larger buffer of due timers is not kept between turns.
const SPARE_CAPACITY: usize = 4096;

pub(crate) struct Timers(Mutex<State>);

struct State {
    wheel: Wheel,
    /// When the thread in the poller will look at the wheel again; 0 if it is about to.
    wakes_at: u64,
    not_before: u64,
    spare: Vec<(u64, Waker)>,
}

/// What is left to do once the lock is released.
#[derive(Default)]
#[must_use]
pub(super) struct Aftermath {
    /// The parked thread would oversleep the timer.
    pub(super) unpark: bool,
    pub(super) drop: Option<Waker>,
    pub(super) wake: Option<Waker>,
}

impl State {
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
        let wheel = Wheel::new();
        Self(Mutex::new(State {
            wheel,
            wakes_at: 0,
            not_before: 0,
            spare: Vec::new(),
        }))
    }

    pub(crate) fn len(&self) -> usize {
        lock(&self.0).wheel.len()
    }

    pub(crate) fn next_deadline(&self) -> Option<u64> {
        lock(&self.0).wheel.next_deadline()
    }

    pub(crate) fn take_wakers(&self) -> Vec<Waker> {
        lock(&self.0).wheel.take_wakers()
    }

    /// Files a timer if it has no `key`, and refreshes its waker if it has. If it is due, removes
    /// it and clears `key`.
    #[inline]
    pub(super) fn poll(
        &self,
        key: &mut Option<Key>,
        deadline: u64,
        waker: &Waker,
        clock: &Clock,
    ) -> Aftermath {
        let mut state = lock(&self.0);
        let mut after = Aftermath::default();
        let due =
            state.wheel.has_passed(deadline) || clock.is_paused() && deadline <= clock.nanos();
        match *key {
            _ if due => after.drop = key.take().map(|key| state.wheel.remove(key)),
            Some(key) => {
                let stored = state.wheel.waker(key);
                if !stored.will_wake(waker) {
                    after.drop = Some(mem::replace(stored, waker.clone()));
                }
            }
            None => {
                *key = Some(state.wheel.insert(deadline, waker.clone()));
                after.unpark = state.needs_unpark(deadline, clock);
            }
        }
        after
    }

    pub(super) fn reschedule(&self, key: Key, deadline: u64, clock: &Clock) -> Aftermath {
        let mut state = lock(&self.0);
        let wake = state.wheel.reschedule(key, deadline);
        Aftermath {
            unpark: state.needs_unpark(deadline, clock),
            drop: None,
            wake,
        }
    }

    #[inline]
    pub(super) fn remove(&self, key: Key) -> Waker {
        lock(&self.0).wheel.remove(key)
    }

    /// How long the poller may wait. A timer filed from now on that is due sooner unparks it.
    pub(crate) fn plan_wait(&self, clock: &Clock, timeout: Option<Duration>) -> Wait {
        let mut state = lock(&self.0);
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
        let mut state = lock(&self.0);
        state.wakes_at = 0;
        if state.wheel.next_deadline().is_none() {
            return;
        }
        let now = clock.nanos();
        let mut due = mem::take(&mut state.spare);
        state.wheel.advance(now, &mut due);
        if due.is_empty() {
            state.spare = due;
            return;
        }
        state.not_before = now + LONGEST_PAUSE.min((due.len() as u64 - 1) * PAUSE_PER_TIMER);
        drop(state);

        wake_all(due.drain(..).map(|(_, waker)| waker));
        if due.capacity() <= SPARE_CAPACITY {
            lock(&self.0).spare = due;
        }
    }
}
