//! The queue of futures that wait for something to happen.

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

/// Waiters in order of arrival, each with a note `N` of what it was given.
pub(crate) struct WaitList<N = ()> {
    list: List<Waiter<N>>,
    /// The entry of a waiter that left, for the next to come. Under contention they alternate.
    spare: Option<Key>,
}

impl<N: Copy> WaitList<N> {
    pub(crate) const fn new() -> Self {
        Self {
            list: List::new(),
            spare: None,
        }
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
        let list = &mut self.list;
        let key = *(ticket.0).get_or_insert_with(|| match self.spare.take() {
            Some(key) => {
                list[key].note = note;
                key
            }
            None => list.insert(Waiter { waker: None, note }),
        });
        if !list.is_linked(key) {
            list.link(key, None);
        }
        if let Some(waker) = waker {
            deferred.refresh(&mut list[key].waker, waker);
        }
    }

    #[inline]
    pub(crate) fn note(&self, ticket: &Ticket) -> Option<&N> {
        ticket.0.map(|key| &self.list[key].note)
    }

    /// Frees the entry of `ticket`, if it has one, and returns its note.
    #[inline]
    pub(crate) fn leave(&mut self, ticket: &mut Ticket, deferred: &mut Deferred) -> Option<N> {
        let key = ticket.0.take()?;
        let waiter = &mut self.list[key];
        deferred.discard(waiter.waker.take());
        let note = waiter.note;
        if self.spare.is_none() && key.is_low() {
            self.list.unlink(key);
            self.spare = Some(key);
        } else {
            self.list.remove(key);
        }
        Some(note)
    }

    /// Takes the longest waiter out of the queue and wakes it.
    #[inline]
    pub(crate) fn wake_front(&mut self, deferred: &mut Deferred) -> Option<&mut N> {
        self.list.front().map(|key| self.wake(key, deferred))
    }

    /// Takes the newest waiter out of the queue and wakes it.
    pub(crate) fn wake_back(&mut self, deferred: &mut Deferred) -> Option<&mut N> {
        self.list.back().map(|key| self.wake(key, deferred))
    }

    pub(crate) fn wake_all(&mut self, deferred: &mut Deferred) {
        while self.wake_front(deferred).is_some() {}
    }

    #[inline]
    fn wake(&mut self, key: Key, deferred: &mut Deferred) -> &mut N {
        self.list.unlink(key);
        let waiter = &mut self.list[key];
        deferred.wake(waiter.waker.take());
        &mut waiter.note
    }
}
