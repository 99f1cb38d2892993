//! The queue in which futures wait, under every primitive that can have several waiters.
//!
//! Entries are kept by value in order of arrival, and a waiter finds its own by number. Nothing
//! points into the queue, so it needs no pinning or unsafe code, and shrinks as waiters leave.

use std::collections::VecDeque;
use std::num::NonZeroU64;
use std::task::Waker;

use wakeline_util::Shrink;

use super::Deferred;

/// A waiter's number in one [`WaitQueue`]. Later waiters have higher ones, and none is used twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket(NonZeroU64);

impl Ticket {
    /// Counts as served in every queue. It marks a waiter that got what it wanted without waiting.
    pub(crate) const SERVED: Self = Self(NonZeroU64::MIN);

    #[inline]
    pub(crate) const fn number(self) -> u64 {
        self.0.get()
    }
}

struct Waiter<R> {
    ticket: Ticket,
    request: R,
    /// `None` marks the gap left by a waiter that gave up. The front is never a gap.
    waker: Option<Waker>,
}

/// Waiters in order of arrival, each with a request `R`. Waking a waiter removes its entry.
pub(crate) struct WaitQueue<R = ()> {
    waiters: VecDeque<Waiter<R>>,
    gaps: usize,
    /// The last ticket that was issued.
    issued: Ticket,
    /// The last ticket that was woken at the front.
    served: Ticket,
}

impl<R> WaitQueue<R> {
    pub(crate) const fn new() -> Self {
        Self {
            waiters: VecDeque::new(),
            gaps: 0,
            issued: Ticket::SERVED,
            served: Ticket::SERVED,
        }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.waiters.is_empty()
    }

    /// Every waiter up to this one was served by [`wake_front`](Self::wake_front), or had left.
    #[inline]
    pub(crate) fn served(&self) -> Ticket {
        self.served
    }

    /// The request of the longest waiter.
    #[inline]
    pub(crate) fn front(&self) -> Option<&R> {
        self.waiters.front().map(|waiter| &waiter.request)
    }

    #[inline]
    pub(crate) fn push(&mut self, request: R, waker: &Waker) -> Ticket {
        let (ticket, waker) = (Ticket(self.issued.0.saturating_add(1)), Some(waker.clone()));
        self.issued = ticket;
        self.waiters.push_back(Waiter {
            ticket,
            request,
            waker,
        });
        ticket
    }

    /// Makes the entry of `ticket` wake the same task as `waker`. Returns whether it has an entry.
    #[inline]
    pub(crate) fn refresh(
        &mut self,
        ticket: Ticket,
        waker: &Waker,
        deferred: &mut Deferred,
    ) -> bool {
        let entry = self.find(ticket);
        entry
            .map(|stored| deferred.refresh(stored, waker))
            .is_some()
    }

    /// Removes the entry of `ticket`, if it has one.
    #[inline]
    pub(crate) fn remove(&mut self, ticket: Ticket, deferred: &mut Deferred) {
        if let Some(stored) = self.find(ticket) {
            deferred.discard(stored.take());
            self.gaps += 1;
            self.compact();
        }
    }

    /// Wakes the longest waiter.
    #[inline]
    pub(crate) fn wake_front(&mut self, deferred: &mut Deferred) -> Option<Ticket> {
        let waiter = self.waiters.pop_front()?;
        self.served = waiter.ticket;
        deferred.wake(waiter.waker);
        self.compact();
        Some(waiter.ticket)
    }

    /// Wakes the newest waiter.
    pub(crate) fn wake_back(&mut self, deferred: &mut Deferred) -> Option<Ticket> {
        let mut waiter = self.waiters.pop_back()?;
        while waiter.waker.is_none() {
            self.gaps -= 1;
            waiter = self.waiters.pop_back()?;
        }
        deferred.wake(waiter.waker);
        self.compact();
        Some(waiter.ticket)
    }

    /// Wakes every waiter, and counts none as served.
    pub(crate) fn wake_all(&mut self, deferred: &mut Deferred) {
        self.gaps = 0;
        self.waiters
            .drain(..)
            .for_each(|waiter| deferred.wake(waiter.waker));
        self.waiters.shrink_if_sparse();
    }

    #[inline]
    fn find(&mut self, ticket: Ticket) -> Option<&mut Option<Waker>> {
        // The usual case: the waiter was woken, and all that are queued came after it.
        if ticket < self.waiters.front()?.ticket {
            return None;
        }
        let index = (self.waiters).binary_search_by_key(&ticket, |waiter| waiter.ticket);
        Some(&mut self.waiters[index.ok()?].waker)
    }

    #[inline]
    fn compact(&mut self) {
        if self.gaps > 0 {
            self.close_gaps();
        }
        self.waiters.shrink_if_sparse();
    }

    /// Gaps behind the front go once they outnumber the waiters, at a constant cost per gap.
    fn close_gaps(&mut self) {
        let is_gap = |waiter: &Waiter<R>| waiter.waker.is_none();
        while self.waiters.front().is_some_and(is_gap) {
            self.waiters.pop_front();
            self.gaps -= 1;
        }
        if self.gaps > self.waiters.len() / 2 {
            self.waiters.retain(|waiter| !is_gap(waiter));
            self.gaps = 0;
        }
    }
}

impl WaitQueue {
    /// Keeps the position of `ticket`, or joins the back if it has none or was woken.
    #[inline]
    pub(crate) fn wait(
        &mut self,
        ticket: &mut Option<Ticket>,
        waker: &Waker,
        deferred: &mut Deferred,
    ) {
        if !ticket.is_some_and(|ticket| self.refresh(ticket, waker, deferred)) {
            *ticket = Some(self.push((), waker));
        }
    }
}

#[cfg(all(test, not(wakeline_loom)))]
mod tests {
    use super::*;

    #[test]
    fn waiters_that_give_up_behind_a_stuck_one_leave_nothing() {
        let mut queue = WaitQueue::new();
        queue.push(7, Waker::noop());
        let mut last = queue.push(1, Waker::noop());
        for _ in 0..10_000 {
            let leaving = std::mem::replace(&mut last, queue.push(1, Waker::noop()));
            queue.remove(leaving, &mut Deferred::default());
            assert!(queue.waiters.len() <= 4);
        }
        assert_eq!(queue.front(), Some(&7));
        queue.wake_front(&mut Deferred::default());
        queue.wake_front(&mut Deferred::default());
        assert_eq!(queue.served(), last);
        assert!(queue.is_empty());
    }
}
