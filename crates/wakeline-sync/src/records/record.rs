//! One resource's holders and waiters.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::Waker;

use wakeline_core::util::lock;
use wakeline_util::shrink_target;

use super::holders::Holders;
use super::{Branch, DIRECTORY, Hold, Kind, Name};
use crate::raw::Ticket;

pub(crate) struct Record {
    name: Name,
    number: OnceLock<u64>,
    /// Waiters up to this ticket have been given their permits.
    served: AtomicU64,
    /// For a channel, whether a message is queued.
    has_messages: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    holders: Holders,
    receiver: Option<Hold>,
    waiters: HashMap<u64, Waiter>,
    progress: u64,
}

/// A future in a resource's queue.
#[derive(Clone, Copy, Debug)]
pub struct Waiter {
    /// Its position, which no other wait for this resource ever has.
    pub ticket: u64,
    /// Who last polled it.
    pub branch: Option<Branch>,
    /// The permits that it asks for.
    pub permits: usize,
}

/// A record at one moment.
#[derive(Debug)]
pub struct Snapshot {
    /// It has a number.
    pub name: Name,
    /// Counts acquisitions, releases and receives.
    pub progress: u64,
    /// Who has permits. For a channel with messages in it, who has the receiver.
    pub holds: Vec<Hold>,
    /// Others have permits too.
    pub has_unknown_holders: bool,
    /// The futures that have been given their permits, and not polled since.
    pub granted: Vec<Waiter>,
    /// The other futures, oldest first. There is at least one.
    pub waiters: Vec<Waiter>,
}

impl Record {
    pub(super) fn new(name: Name) -> Self {
        Self {
            name,
            number: OnceLock::new(),
            served: AtomicU64::new(0),
            has_messages: AtomicBool::new(false),
            state: Mutex::default(),
        }
    }

    pub(crate) fn name(&self) -> Name {
        let mut name = self.name;
        name.number = self.number.get().copied();
        name
    }

    /// Called under the resource's own lock.
    #[inline]
    pub(crate) fn update(&self, served: u64, has_messages: bool) {
        self.served.store(served, Relaxed);
        self.has_messages.store(has_messages, Relaxed);
    }

    #[cold]
    pub(crate) fn waiting(self: &Arc<Self>, ticket: Option<Ticket>, permits: usize, waker: &Waker) {
        static NUMBERS: AtomicU64 = AtomicU64::new(1);
        self.number.get_or_init(|| {
            let number = NUMBERS.fetch_add(1, Relaxed);
            lock(&DIRECTORY).insert(number, self.clone());
            number
        });
        if let Some(ticket) = ticket.map(Ticket::number) {
            let waiter = Waiter {
                ticket,
                branch: Branch::current(Some(waker)),
                permits,
            };
            lock(&self.state).waiters.insert(ticket, waiter);
        }
    }

    #[cold]
    pub(crate) fn stopped_waiting(&self, ticket: Option<Ticket>) {
        if let Some(ticket) = ticket {
            let waiters = &mut lock(&self.state).waiters;
            waiters.remove(&ticket.number());
            shrink_if_sparse(waiters);
        }
    }

    #[cold]
    pub(crate) fn acquired(&self, permits: usize, waker: Option<&Waker>) {
        // Nothing releases a once cell's permit as a guard would.
        if permits == 0 || self.name.kind == Kind::OnceCell {
            return;
        }
        let mut state = lock(&self.state);
        state.progress += 1;
        state.holders.add(Branch::current(waker), permits);
        // Even a borrowed permit is often moved, since semaphores are often `static`.
        if self.name.kind == Kind::Semaphore {
            state.holders.mark_movable();
        }
    }

    /// Says that the guard just acquired is an owned one.
    #[cold]
    pub(crate) fn mark_movable(&self) {
        lock(&self.state).holders.mark_movable();
    }

    #[cold]
    pub(crate) fn released(&self, permits: usize) {
        let mut state = lock(&self.state);
        state.progress += 1;
        if permits > 0 {
            state.holders.remove(permits);
        }
    }

    /// Says that the current task has made the channel, and will probably pass the receiver on.
    #[cold]
    pub(crate) fn made_receiver(&self) {
        let mut hold = Branch::current(None).map(Hold::new);
        hold.iter_mut().for_each(Hold::mark_movable);
        lock(&self.state).receiver = hold;
    }

    #[cold]
    pub(crate) fn receiving(&self, waker: Option<&Waker>) {
        let mut state = lock(&self.state);
        state.progress += 1;
        state.receiver = Branch::current(waker).map(Hold::new);
    }

    /// `None` if nobody waits.
    pub(super) fn snapshot(&self) -> Option<Snapshot> {
        let state = lock(&self.state);
        let served = self.served.load(Relaxed);
        let (granted, mut waiters): (Vec<_>, Vec<Waiter>) =
            (state.waiters.values()).partition(|waiter| waiter.ticket <= served);
        waiters.first()?;
        let (holds, has_unknown_holders) = match self.has_messages.load(Relaxed) {
            true => (Vec::from_iter(state.receiver), state.receiver.is_none()),
            false => {
                let holders = &state.holders;
                (holders.holds().collect(), holders.has_unattributed())
            }
        };
        let progress = state.progress;
        drop(state);
        waiters.sort_unstable_by_key(|waiter| waiter.ticket);
        Some(Snapshot {
            name: self.name(),
            progress,
            holds,
            has_unknown_holders,
            granted,
            waiters,
        })
    }
}

pub(super) fn shrink_if_sparse<K: Eq + Hash, V>(map: &mut HashMap<K, V>) {
    if let Some(capacity) = shrink_target::<(K, V)>(map.len(), map.capacity()) {
        map.shrink_to(capacity);
    }
}
