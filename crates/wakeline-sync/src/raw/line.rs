//! A queue that is served strictly in order, so that a number tells a waiter where it stands.
//!
//! A waiter that was served has no entry left to look up or to free. That makes a line cheaper than
//! a [`WaitList`](super::WaitList), which can also wake out of order.

use std::collections::VecDeque;
use std::num::NonZeroU64;
use std::task::Waker;

use super::{Deferred, buffer};

/// A waiter's number in one [`Line`]. Later waiters have higher ones, and none is used twice.
pub(crate) type Turn = NonZeroU64;

struct Waiter {
    turn: Turn,
    wants: usize,
    /// `None` marks the gap left by a waiter that gave up. The front is never a gap.
    waker: Option<Waker>,
}

pub(super) struct Line {
    waiters: VecDeque<Waiter>,
    gaps: usize,
    next: Turn,
    /// The last turn that was served, or zero.
    served: u64,
}

impl Line {
    pub(super) const fn new() -> Self {
        Self {
            waiters: VecDeque::new(),
            gaps: 0,
            next: Turn::MIN,
            served: 0,
        }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.waiters.is_empty()
    }

    /// Every turn up to this one was served, unless its waiter had left.
    #[inline]
    pub(super) fn served(&self) -> u64 {
        self.served
    }

    #[inline]
    pub(super) fn join(&mut self, wants: usize, waker: &Waker) -> Turn {
        let (turn, waker) = (self.next, Some(waker.clone()));
        self.next = turn.saturating_add(1);
        self.waiters.push_back(Waiter { turn, wants, waker });
        turn
    }

    /// What the longest waiter wants.
    #[inline]
    pub(super) fn front(&self) -> Option<usize> {
        self.waiters.front().map(|waiter| waiter.wants)
    }

    /// Takes the longest waiter out of the line and wakes it.
    #[inline]
    pub(super) fn serve_front(&mut self, deferred: &mut Deferred) {
        if let Some(waiter) = self.waiters.pop_front() {
            self.served = waiter.turn.get();
            deferred.wake(waiter.waker);
        }
        if self.gaps > 0 {
            self.close_gaps();
        }
        buffer::trim(&mut self.waiters);
    }

    /// Makes the entry of `turn`, if it has one, wake the same task as `waker`.
    pub(super) fn refresh(&mut self, turn: Turn, waker: &Waker, deferred: &mut Deferred) {
        if let Some(waiter) = self.find(turn) {
            deferred.refresh(&mut waiter.waker, waker);
        }
    }

    /// Removes the entry of `turn`, if it has one.
    pub(super) fn leave(&mut self, turn: Turn, deferred: &mut Deferred) {
        if let Some(waiter) = self.find(turn) {
            deferred.discard(waiter.waker.take());
            self.gaps += 1;
            self.close_gaps();
            buffer::trim(&mut self.waiters);
        }
    }

    /// Wakes everybody, and serves nobody.
    pub(super) fn dismiss(&mut self, deferred: &mut Deferred) {
        self.gaps = 0;
        for waiter in std::mem::take(&mut self.waiters) {
            deferred.wake(waiter.waker);
        }
    }

    fn find(&mut self, turn: Turn) -> Option<&mut Waiter> {
        let place = (self.waiters).binary_search_by_key(&turn, |waiter| waiter.turn);
        self.waiters.get_mut(place.ok()?)
    }

    /// Gaps behind the front go once they outnumber the waiters, at a constant cost for each.
    fn close_gaps(&mut self) {
        let is_gap = |waiter: &Waiter| waiter.waker.is_none();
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

#[cfg(all(test, not(wakeline_loom)))]
mod tests {
    use super::*;

    #[test]
    fn waiters_that_give_up_behind_a_stuck_one_leave_nothing() {
        let mut line = Line::new();
        line.join(7, Waker::noop());
        let mut last = line.join(1, Waker::noop());
        for _ in 0..10_000 {
            let leaving = std::mem::replace(&mut last, line.join(1, Waker::noop()));
            line.leave(leaving, &mut Deferred::default());
            assert!(line.waiters.len() <= 4);
        }
        assert_eq!(line.front(), Some(7));
        line.serve_front(&mut Deferred::default());
        line.serve_front(&mut Deferred::default());
        assert_eq!(line.served(), last.get());
        assert!(line.is_empty());
    }
}
