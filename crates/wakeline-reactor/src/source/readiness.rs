//! What a source is ready for, and the tasks that wait for that to change.
//!
//! Events are edge-triggered: the kernel reports a change once. So readiness is remembered here
//! until an operation finds it untrue. Two rules keep an event from being lost:
//!
//! 1. A waiter stores its waker and then reads the state. An event writes the state and then takes
//!    the wakers. So the waiter sees the event, or is woken by it.
//! 2. Readiness is cleared against a [`Snapshot`] from before the operation that would have
//!    blocked, and only if no event has come since.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::task::Waker;

use wakeline_core::util::refresh;

use super::{Direction, Events};
use crate::primitives::{AtomicUsize, Mutex, lock};

// The state word. Its low six bits are `Events`.

/// `READABLE` and `WRITABLE`, shifted by this, say that no operation in that direction has blocked
/// yet, so one is worth a try before the source is even registered.
const UNTRIED_SHIFT: u32 = 6;
const UNTRIED: usize = 0b11 << UNTRIED_SHIFT;
/// A hang-up, an error or urgent data was seen. Each can end a read early with more to come, and
/// with no further event. It is never cleared.
const IRREGULAR: usize = 1 << 8;
/// The source stays with one driver.
const ATTACHED: usize = 1 << 9;
/// A driver closed while the source was registered with it.
const DRIVER_CLOSED: usize = 1 << 10;
/// The remaining bits count events.
const TICK: usize = 1 << 11;

/// A source's readiness at one moment.
#[derive(Clone, Copy, Debug)]
pub struct Snapshot(usize);

impl Snapshot {
    /// What had been reported, and not cleared since.
    #[inline]
    pub fn events(self) -> Events {
        Events::from_bits_truncate(self.0 as u8)
    }

    #[inline]
    pub(super) fn is_worth_a_try(self, interest: Events) -> bool {
        self.0 & with_untried(interest) != 0
    }

    #[inline]
    pub(super) fn is_irregular(self) -> bool {
        self.0 & IRREGULAR != 0
    }

    #[inline]
    pub(super) fn is_shut_down(self) -> bool {
        !self.0 & (ATTACHED | DRIVER_CLOSED) == 0
    }
}

#[inline]
fn with_untried(events: Events) -> usize {
    let bits = usize::from(events.bits());
    bits | (bits << UNTRIED_SHIFT) & UNTRIED
}

/// Where a waiter keeps its waker.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Slot {
    /// Shared by the callers of `poll_` methods. The latest has it.
    Latest(Direction),
    /// A future's own, under a key from its first wait on.
    Own(Option<u64>),
}

pub(crate) struct Readiness {
    state: AtomicUsize,
    waiters: Mutex<Waiters>,
}

#[derive(Default)]
struct Waiters {
    latest: [Option<Waker>; 2],
    /// A tree, so that its memory follows the number of waiters, and they wake in order.
    futures: BTreeMap<u64, (Events, Waker)>,
    next_key: u64,
}

impl Readiness {
    pub(crate) fn new() -> Self {
        Self {
            state: AtomicUsize::new(UNTRIED),
            waiters: Mutex::default(),
        }
    }

    #[inline]
    pub(super) fn snapshot(&self) -> Snapshot {
        Snapshot(self.state.load(Acquire))
    }

    /// Forgets `events`, unless an event has come since `seen`.
    #[inline]
    pub(super) fn clear(&self, seen: Snapshot, events: Events) {
        let clear = |state: usize| (state ^ seen.0 < TICK).then_some(state & !with_untried(events));
        let _newer_event = self.state.fetch_update(AcqRel, Acquire, clear);
    }

    /// Records `events`, and collects the wakers that wait for one of them.
    pub(crate) fn record(&self, events: Events, wakers: &mut Vec<Waker>) {
        let irregular = events.intersects(Events::READ_CLOSED | Events::PRIORITY | Events::ERROR);
        let flags = usize::from(events.bits()) | if irregular { IRREGULAR } else { 0 };
        let record = |state: usize| Some(state.wrapping_add(TICK) | flags);
        let _always_ok = self.state.fetch_update(AcqRel, Acquire, record);
        self.take_wakers(events, wakers);
    }

    /// Collects every waker: each waiter has to find another driver, or fail.
    pub(crate) fn record_driver_closed(&self, wakers: &mut Vec<Waker>) {
        self.state.fetch_or(DRIVER_CLOSED, AcqRel);
        self.take_wakers(Events::all(), wakers);
    }

    /// Called once the source has left every other driver.
    pub(super) fn record_attached(&self) {
        self.state.fetch_and(!DRIVER_CLOSED, AcqRel);
        self.state.fetch_or(ATTACHED, AcqRel);
    }

    fn take_wakers(&self, events: Events, wakers: &mut Vec<Waker>) {
        let mut waiters = lock(&self.waiters);
        for direction in [Direction::Read, Direction::Write] {
            if events.intersects(direction.into()) {
                wakers.extend(waiters.latest[direction as usize].take());
            }
        }
        if !waiters.futures.is_empty() {
            waiters.futures.retain(|_, (interest, waker)| {
                let due = events.intersects(*interest);
                wakers.extend(due.then(|| std::mem::replace(waker, Waker::noop().clone())));
                !due
            });
        }
    }

    pub(crate) fn has_waiters(&self) -> bool {
        !self.awaited(Slot::Own(None)).is_empty()
    }

    /// What the waiters other than the one in `except` wait for.
    pub(super) fn awaited(&self, except: Slot) -> Events {
        let waiters = lock(&self.waiters);
        let latest = [Direction::Read, Direction::Write]
            .into_iter()
            .filter(|&way| except != Slot::Latest(way) && waiters.latest[way as usize].is_some());
        let futures = waiters
            .futures
            .iter()
            .filter(|(key, _)| except != Slot::Own(Some(**key)));
        latest
            .map(Events::from)
            .chain(futures.map(|(_, (interest, _))| *interest))
            .collect()
    }

    #[inline]
    pub(super) fn store_waker(&self, slot: &mut Slot, interest: Events, waker: &Waker) {
        let mut waiters = lock(&self.waiters);
        let displaced = match slot {
            Slot::Latest(direction) => refresh(&mut waiters.latest[*direction as usize], waker),
            Slot::Own(key) => {
                let key = *key.get_or_insert(waiters.next_key);
                waiters.next_key += 1;
                let before = waiters.futures.insert(key, (interest, waker.clone()));
                before.map(|(_, waker)| waker)
            }
        };
        drop(waiters);
        drop(displaced);
    }

    pub(super) fn remove_waker(&self, key: u64) {
        let removed = lock(&self.waiters).futures.remove(&key);
        drop(removed);
    }
}
