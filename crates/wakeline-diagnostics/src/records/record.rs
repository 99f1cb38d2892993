//! One resource's holders and waiters.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::task::Waker;
use std::time::{Duration, Instant};

use wakeline_core::util::lock;
use wakeline_core::{TaskId, context};
use wakeline_util::shrink_target;

use super::holders::{Habit, Holders};
use super::{Branch, Certainty, Hold, Kind, Name, calls, image};

/// A channel with this many messages queued has a backlog.
const BACKLOG: u64 = 64;
/// In `locker`, until a holder or a waiter has written it.
const UNSET: u64 = u64::MAX;

/// What is known of one lock, semaphore or channel. Its methods speak of the current task.
pub struct Record {
    this: Weak<Self>,
    name: Name,
    number: OnceLock<u64>,
    /// Where the resource was when its record began.
    address: usize,
    is_static: OnceLock<bool>,
    /// False for a contended mutex that no monitor has watched, which keeps only `locker`.
    is_kept: AtomicBool,
    locker: AtomicU64,
    /// Waiters up to this ticket have been given their permits.
    served: AtomicU64,
    sent: AtomicU64,
    received: AtomicU64,
    in_queue: AtomicU64,
    has_backlog: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    holders: Holders,
    receiver: Option<Hold>,
    waiters: HashMap<u64, Waiter>,
    /// By the position of the call's message.
    callers: HashMap<u64, Branch>,
    replies: Habit,
    backlog_since: Option<Instant>,
    progress: u64,
}

/// A future in a resource's queue.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Waiter {
    /// Its position, which no other wait for this resource ever has.
    pub(crate) ticket: u64,
    /// Who last polled it.
    pub(crate) branch: Option<Branch>,
    pub(crate) permits: usize,
}

/// A wait for a reply.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Caller {
    pub(crate) position: u64,
    pub(crate) branch: Branch,
    /// Whether the reply is up to the channel's receiver.
    pub(crate) certainty: Certainty,
}

/// A record at a moment when somebody waits.
#[derive(Debug)]
pub(crate) struct Snapshot {
    pub(crate) name: Name,
    pub(crate) number: u64,
    /// Counts acquisitions, releases and messages received.
    pub(crate) progress: u64,
    /// Who has permits. For a channel, who has the receiver.
    pub(crate) holds: Vec<Hold>,
    /// Others have permits too.
    pub(crate) has_unknown_holders: bool,
    /// The futures that have been given their permits, and not polled since.
    pub(crate) granted: Vec<Waiter>,
    /// The other futures, oldest first.
    pub(crate) waiters: Vec<Waiter>,
    pub(crate) callers: Vec<Caller>,
}

/// A channel with many messages queued.
pub(crate) struct Backlog {
    pub(crate) name: Name,
    pub(crate) queued: u64,
    /// How many have been added since the backlog began.
    pub(crate) growth: u64,
    pub(crate) age: Duration,
    pub(crate) receiver: Option<TaskId>,
}

impl Record {
    pub(super) fn new(name: Name, address: usize) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            this: this.clone(),
            name,
            number: OnceLock::new(),
            address,
            is_static: OnceLock::new(),
            is_kept: AtomicBool::new(false),
            locker: AtomicU64::new(UNSET),
            served: AtomicU64::new(0),
            sent: AtomicU64::new(0),
            received: AtomicU64::new(0),
            in_queue: AtomicU64::new(0),
            has_backlog: AtomicBool::new(false),
            state: Mutex::default(),
        })
    }

    pub(super) fn share(&self) -> Arc<Self> {
        self.this.upgrade().expect("a borrowed record is alive")
    }

    #[inline]
    pub(super) fn is_kept(&self) -> bool {
        self.is_kept.load(Relaxed)
    }

    #[inline]
    pub(super) fn keep(&self) {
        if !self.is_kept() {
            self.is_kept.store(true, Relaxed);
        }
    }

    #[inline]
    pub(super) fn name(&self) -> Name {
        let mut name = self.name;
        name.number = self.number.get().copied();
        name
    }

    /// Enters it in the directory if need be, and returns its number. The resource must be alive.
    #[inline]
    pub(super) fn list(&self) -> u64 {
        static NUMBERS: AtomicU64 = AtomicU64::new(1);
        *self.number.get_or_init(|| {
            let number = NUMBERS.fetch_add(1, Relaxed);
            super::shard(number).insert(number, self.share());
            number
        })
    }

    pub(super) fn locker(&self) -> Option<TaskId> {
        Some(self.locker.load(Relaxed))
            .filter(|&task| task != UNSET)
            .and_then(TaskId::from_u64)
    }

    #[inline]
    pub(super) fn set_locker(&self, task: u64) {
        self.locker.store(task, Relaxed);
    }

    #[inline]
    pub(super) fn seed_locker(&self, task: impl FnOnce() -> u64) {
        if self.locker.load(Relaxed) == UNSET {
            // If this fails, a holder has seen the record and written something newer.
            let _ = self
                .locker
                .compare_exchange(UNSET, task(), Relaxed, Relaxed);
        }
    }

    /// Waiters up to this ticket have their permits. Called under the resource's own lock.
    #[inline]
    pub fn set_served(&self, ticket: u64) {
        self.served.store(ticket, Relaxed);
    }

    /// The channel has been sent this many messages in all, and `in_queue` of them are in its shared
    /// queue. Called under its own lock.
    #[cold]
    pub fn set_sent(&self, sent: u64, in_queue: usize) {
        let before = self.sent.load(Relaxed);
        self.in_queue.store(in_queue as u64, Relaxed);
        if sent == before {
            return;
        }
        if before == 0 {
            // The record may be younger than the channel.
            self.received.fetch_max(sent - in_queue as u64, Relaxed);
        }
        self.sent.store(sent, Relaxed);
        calls::note_send(self, sent);
        let has_backlog = self.queued() >= BACKLOG;
        if has_backlog != self.has_backlog.load(Relaxed) {
            self.has_backlog.store(has_backlog, Relaxed);
            self.list();
            lock(&self.state).backlog_since = has_backlog.then(Instant::now);
        }
    }

    /// A receiver may have taken a batch out of the shared queue.
    fn queued(&self) -> u64 {
        let unreceived = self
            .sent
            .load(Relaxed)
            .saturating_sub(self.received.load(Relaxed));
        unreceived.max(self.in_queue.load(Relaxed))
    }

    /// A future with this `ticket` waits for `permits`.
    #[cold]
    pub fn waiting(&self, ticket: Option<u64>, permits: usize, waker: &Waker) {
        self.list();
        if let Some(ticket) = ticket {
            let waiter = Waiter {
                ticket,
                branch: Branch::current(Some(waker)),
                permits,
            };
            lock(&self.state).waiters.insert(ticket, waiter);
        }
    }

    /// The future with this `ticket` has its permits, or was dropped.
    #[cold]
    pub fn stopped_waiting(&self, ticket: Option<u64>) {
        if let Some(ticket) = ticket {
            let waiters = &mut lock(&self.state).waiters;
            waiters.remove(&ticket);
            shrink_if_sparse(waiters);
        }
    }

    /// It has taken `permits`, in a poll with `waker` or else without waiting.
    #[cold]
    pub fn acquired(&self, permits: usize, waker: Option<&Waker>) {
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

    /// The guard just acquired is an owned one.
    #[cold]
    pub fn mark_movable(&self) {
        lock(&self.state).holders.mark_movable();
    }

    /// It gives back or adds `permits`.
    #[cold]
    pub fn released(&self, permits: usize) {
        if permits > 0 {
            let mut state = lock(&self.state);
            state.progress += 1;
            state.holders.remove(permits);
        }
    }

    /// It drops `permits` without giving them back.
    #[cold]
    pub fn forgot(&self, permits: usize) {
        lock(&self.state).holders.forget(permits);
    }

    /// It has made the channel, and may well pass the receiver on.
    #[cold]
    pub fn made_receiver(&self) {
        lock(&self.state).receiver = Branch::current(None).map(|branch| Hold {
            branch,
            certainty: Certainty::Presumed,
        });
    }

    /// It has used the receiver, and has taken `count` messages.
    #[cold]
    pub fn received(&self, waker: Option<&Waker>, count: usize) {
        let mut state = lock(&self.state);
        let received = self.received.load(Relaxed) + count as u64;
        self.received.store(received, Relaxed);
        state.progress += count as u64;
        let before = state.receiver;
        state.receiver = Branch::current(waker).map(|branch| {
            // Whoever makes a channel may take a first message, and then pass the receiver on.
            let is_makers_first = before.is_some_and(|it| it.certainty == Certainty::Presumed)
                && before.is_some_and(|it| it.branch.task == branch.task)
                && received <= 1;
            let certainty = if is_makers_first {
                Certainty::Presumed
            } else {
                Certainty::Usual
            };
            Hold { branch, certainty }
        });
    }

    /// The receiver is gone, and its messages with it.
    #[cold]
    pub fn dropped_receiver(&self) {
        self.received.store(u64::MAX, Relaxed);
        lock(&self.state).receiver = None;
    }

    pub(super) fn called(&self, position: u64, waker: &Waker) {
        if let Some(branch) = Branch::current(Some(waker)) {
            lock(&self.state).callers.insert(position, branch);
        }
    }

    pub(super) fn answered(&self) {
        let mut state = lock(&self.state);
        let receiver = state.receiver.map(|hold| hold.branch.task);
        state.replies.learn(receiver == context::task_id());
    }

    pub(super) fn stopped_calling(&self, position: u64) {
        let callers = &mut lock(&self.state).callers;
        callers.remove(&position);
        shrink_if_sparse(callers);
    }

    /// `None` if nobody waits.
    pub(super) fn snapshot(&self) -> Option<Snapshot> {
        let is_static = *self.is_static.get_or_init(|| image::contains(self.address));
        let state = lock(&self.state);
        let served = self.served.load(Relaxed);
        let all = state.waiters.values();
        let (granted, mut waiters): (Vec<_>, Vec<Waiter>) = all.partition(|it| it.ticket <= served);
        if waiters.is_empty() && state.callers.is_empty() {
            return None;
        }
        let (holds, has_unknown_holders) = if self.name.kind == Kind::Mpsc {
            // With nothing queued, the slots are reserved, and the receiver can't free them.
            let is_unknown = state.receiver.is_none() || self.queued() == 0;
            (Vec::from_iter(state.receiver), is_unknown)
        } else {
            let holders = &state.holders;
            (
                holders.holds(is_static).collect(),
                holders.has_unattributed(),
            )
        };
        let caller = |(&position, &branch): (&u64, &Branch)| Caller {
            position,
            branch,
            certainty: if position > self.received.load(Relaxed) {
                Certainty::Usual
            } else {
                state.replies.certainty()
            },
        };
        let callers = state.callers.iter().map(caller).collect();
        let progress = state.progress;
        drop(state);
        waiters.sort_unstable_by_key(|waiter| waiter.ticket);
        Some(Snapshot {
            name: self.name(),
            number: *self.number.get()?,
            progress,
            holds,
            has_unknown_holders,
            granted,
            waiters,
            callers,
        })
    }

    pub(super) fn backlog(&self) -> Option<Backlog> {
        let queued = self.queued();
        let growth = queued.checked_sub(BACKLOG)?;
        let state = lock(&self.state);
        Some(Backlog {
            name: self.name(),
            queued,
            growth,
            age: state.backlog_since?.elapsed(),
            receiver: state.receiver.map(|hold| hold.branch.task),
        })
    }
}

pub(super) fn shrink_if_sparse<K: Eq + Hash, V>(map: &mut HashMap<K, V>) {
    if let Some(capacity) = shrink_target::<(K, V)>(map.len(), map.capacity()) {
        map.shrink_to(capacity);
    }
}

wakeline_util::opaque_debug!(Record);
