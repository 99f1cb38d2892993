//! What is known about one direction of a source, and who waits for news of it.
//!
//! Events are edge-triggered: the kernel tells of a change once. So "ready" is remembered here
//! until an operation finds it untrue.

use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::task::Waker;

use slab::Slab;

use wakeline_core::util::{lock, refresh};

/// An event came, and no operation has been refused since.
const READY: usize = 1 << 0;
/// No operation has been refused yet, so one is worth a try before the source is even registered.
const UNTRIED: usize = 1 << 1;
/// A hang-up, an error or urgent data was seen. Each can end a read early with more to come, and
/// with no further event. It is never cleared.
const IRREGULAR: usize = 1 << 2;
/// The other bits count events.
const EVENT: usize = 1 << 3;

pub(super) struct Readiness {
    state: AtomicUsize,
    waiters: Mutex<Waiters>,
}

#[derive(Default)]
struct Waiters {
    /// The latest caller of a `poll_` method.
    poller: Option<Waker>,
    /// Futures, each of which removes its own entry.
    futures: Slab<Option<Waker>>,
}

/// Where a waiter keeps its waker.
pub(super) enum Seat {
    Poller,
    Future(Option<usize>),
}

/// The state before an operation.
#[derive(Clone, Copy)]
pub(super) struct Seen(usize);

impl Seen {
    pub(super) fn is_ready(self) -> bool {
        self.0 & READY != 0
    }

    #[inline]
    pub(super) fn is_worth_a_try(self) -> bool {
        self.0 & (READY | UNTRIED) != 0
    }

    #[inline]
    pub(super) fn is_irregular(self) -> bool {
        self.0 & IRREGULAR != 0
    }
}

impl Readiness {
    pub(super) fn new() -> Self {
        Self {
            state: AtomicUsize::new(UNTRIED),
            waiters: Mutex::default(),
        }
    }

    #[inline]
    pub(super) fn look(&self) -> Seen {
        Seen(self.state.load(Acquire))
    }

    /// Forgets that the source was ready, unless an event has come since `seen`.
    #[inline]
    pub(super) fn clear(&self, seen: Seen) {
        let cleared = seen.0 & !(READY | UNTRIED);
        let _newer_event = self
            .state
            .compare_exchange(seen.0, cleared, AcqRel, Acquire);
    }

    pub(super) fn on_event(&self, irregular: bool, wakers: &mut Vec<Waker>) {
        let flags = if irregular { READY | IRREGULAR } else { READY };
        let record = |state: usize| Some(state.wrapping_add(EVENT) | flags);
        let _always_ok = self.state.fetch_update(AcqRel, Acquire, record);
        self.take_wakers(wakers);
    }

    pub(super) fn take_wakers(&self, wakers: &mut Vec<Waker>) {
        let mut waiters = lock(&self.waiters);
        wakers.extend(waiters.poller.take());
        wakers.extend(
            waiters
                .futures
                .iter_mut()
                .filter_map(|(_, waker)| waker.take()),
        );
    }

    pub(super) fn is_awaited(&self) -> bool {
        let waiters = lock(&self.waiters);
        waiters.poller.is_some() || !waiters.futures.is_empty()
    }

    pub(super) fn sit(&self, seat: &mut Seat, waker: &Waker) {
        let mut waiters = lock(&self.waiters);
        let stored = match seat {
            Seat::Poller => &mut waiters.poller,
            Seat::Future(key) => {
                let key = *key.get_or_insert_with(|| waiters.futures.insert(None));
                &mut waiters.futures[key]
            }
        };
        let displaced = refresh(stored, waker);
        drop(waiters);
        drop(displaced);
    }

    pub(super) fn leave(&self, seat: &Seat) {
        if let Seat::Future(Some(key)) = *seat {
            let waker = lock(&self.waiters).futures.remove(key);
            drop(waker);
        }
    }
}
