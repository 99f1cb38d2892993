//! The queue in which every future of this crate waits.

use std::task::Waker;

use super::Deferred;
use super::list::{Key, List};

/// A future's claim on one entry of one [`WaitList`]. Empty until it first has to wait.
///
/// Only the holder frees the entry, with [`WaitList::leave`]. So a waiter that is dropped after it
/// was chosen always finds out, and can pass on what it was given.
#[derive(Debug, Default)]
pub(crate) struct Ticket(Option<Key>);

impl Ticket {
    #[inline]
    pub(crate) fn is_issued(&self) -> bool {
        self.0.is_some()
    }
}

struct Waiter<N> {
    waker: Option<Waker>,
    note: N,
}

/// Waiters in order of arrival, each with a note `N` of what it wants or was given.
pub(crate) struct WaitList<N = ()>(List<Waiter<N>>);

impl<N> WaitList<N> {
    pub(crate) const fn new() -> Self {
        Self(List::new())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.front().is_none()
    }

    /// Joins the back of the queue, or keeps the place that `ticket` has, and leaves `waker` there.
    /// `note` is used only for a new entry.
    #[inline]
    pub(crate) fn wait(
        &mut self,
        ticket: &mut Ticket,
        note: N,
        waker: Option<&Waker>,
        deferred: &mut Deferred,
    ) {
        let list = &mut self.0;
        let key = *(ticket.0).get_or_insert_with(|| list.insert(Waiter { waker: None, note }));
        if !list.is_linked(key) {
            list.link(key, None);
        }
        if let Some(waker) = waker {
            deferred.refresh(&mut list[key].waker, waker);
        }
    }

    #[inline]
    pub(crate) fn note(&self, ticket: &Ticket) -> Option<&N> {
        ticket.0.map(|key| &self.0[key].note)
    }

    /// Frees the entry of `ticket`, if it has one, and returns its note.
    #[inline]
    pub(crate) fn leave(&mut self, ticket: &mut Ticket, deferred: &mut Deferred) -> Option<N> {
        let waiter = self.0.remove(ticket.0.take()?);
        deferred.discard(waiter.waker);
        Some(waiter.note)
    }

    /// The note of the longest waiter.
    #[inline]
    pub(crate) fn front(&mut self) -> Option<&mut N> {
        self.0.front().map(|key| &mut self.0[key].note)
    }

    /// Takes the longest waiter out of the queue and wakes it.
    #[inline]
    pub(crate) fn wake_front(&mut self, deferred: &mut Deferred) -> Option<&mut N> {
        self.0.front().map(|key| self.wake(key, deferred))
    }

    /// Takes the newest waiter out of the queue and wakes it.
    pub(crate) fn wake_back(&mut self, deferred: &mut Deferred) -> Option<&mut N> {
        self.0.back().map(|key| self.wake(key, deferred))
    }

    pub(crate) fn wake_all(&mut self, deferred: &mut Deferred) {
        while self.wake_front(deferred).is_some() {}
    }

    #[inline]
    fn wake(&mut self, key: Key, deferred: &mut Deferred) -> &mut N {
        self.0.unlink(key);
        let waiter = &mut self.0[key];
        deferred.wake(waiter.waker.take());
        &mut waiter.note
    }
}
