//! Counted permits, handed out in order of arrival.

use std::mem;
use std::task::{Poll, Waker};

use super::line::Line;
use super::{Deferred, Turn};
use crate::{AcquireError, TryAcquireError};

/// A semaphore without a lock, so that a channel can keep it under the same lock as its queue.
///
/// Released permits go straight to the longest waiter, even when they are too few for it. So none
/// is free while anybody waits, and a newcomer cannot overtake.
pub(crate) struct Permits {
    free: usize,
    /// What the longest waiter has so far.
    set_aside: usize,
    closed: bool,
    line: Line,
}

impl Permits {
    /// The most that may be free at once. It is tokio's limit.
    pub(crate) const MAX: usize = usize::MAX >> 3;

    pub(crate) const fn new(free: usize) -> Self {
        Self {
            free,
            set_aside: 0,
            closed: false,
            line: Line::new(),
        }
    }

    #[inline]
    pub(crate) fn free(&self) -> usize {
        self.free
    }

    #[inline]
    pub(crate) fn is_closed(&self) -> bool {
        self.closed
    }

    #[inline]
    pub(crate) fn has_waiters(&self) -> bool {
        !self.line.is_empty()
    }

    /// A waiter whose turn is no higher than this has its permits.
    #[inline]
    pub(crate) fn granted(&self) -> u64 {
        if self.closed { 0 } else { self.line.served() }
    }

    /// Removes up to `count` free permits, and returns how many that was.
    #[inline]
    pub(crate) fn take_up_to(&mut self, count: usize) -> usize {
        let taken = count.min(self.free);
        self.free -= taken;
        taken
    }

    /// Puts back what was removed, while nobody waits.
    #[inline]
    pub(crate) fn refill(&mut self, count: usize) {
        debug_assert!(!self.has_waiters());
        self.free += count;
    }

    #[inline]
    pub(crate) fn try_acquire(&mut self, count: usize) -> Result<(), TryAcquireError> {
        if self.closed {
            return Err(TryAcquireError::Closed);
        }
        self.free = (self.free.checked_sub(count)).ok_or(TryAcquireError::NoPermits)?;
        Ok(())
    }

    /// Acquires `count` permits. After `Pending`, poll again or [`cancel`](Self::cancel).
    #[inline]
    pub(crate) fn poll_acquire(
        &mut self,
        turn: &mut Option<Turn>,
        count: usize,
        waker: &Waker,
        deferred: &mut Deferred,
    ) -> Poll<Result<(), AcquireError>> {
        if turn.is_none() && self.try_acquire(count).is_ok() {
            return Poll::Ready(Ok(()));
        }
        self.poll_in_line(turn, count, waker, deferred)
    }

    fn poll_in_line(
        &mut self,
        turn: &mut Option<Turn>,
        count: usize,
        waker: &Waker,
        deferred: &mut Deferred,
    ) -> Poll<Result<(), AcquireError>> {
        if self.closed {
            self.cancel(turn, count, deferred);
            return Poll::Ready(Err(AcquireError(())));
        }
        match *turn {
            None => {
                *turn = Some(self.line.join(count, waker));
                self.set_aside += mem::take(&mut self.free);
            }
            Some(own) if own.get() <= self.line.served() => {
                *turn = None;
                return Poll::Ready(Ok(()));
            }
            Some(own) => self.line.refresh(own, waker, deferred),
        }
        Poll::Pending
    }

    /// Gives up a wait for `count` permits, and passes on those that it had been given.
    #[cold]
    pub(crate) fn cancel(
        &mut self,
        turn: &mut Option<Turn>,
        count: usize,
        deferred: &mut Deferred,
    ) {
        let given = match turn.take() {
            None => return,
            Some(own) if own.get() <= self.line.served() => count,
            Some(own) => {
                self.line.leave(own, deferred);
                mem::take(&mut self.set_aside)
            }
        };
        self.release(given, deferred);
    }

    #[inline]
    pub(crate) fn release(&mut self, mut count: usize, deferred: &mut Deferred) {
        if self.has_waiters() {
            count = self.serve(count, deferred);
        }
        assert!(
            count <= Self::MAX - self.free,
            "a semaphore cannot hold more than Semaphore::MAX_PERMITS permits"
        );
        self.free += count;
    }

    /// Hands `count` permits to the waiters, and returns those that are left over.
    fn serve(&mut self, count: usize, deferred: &mut Deferred) -> usize {
        let mut count = count.saturating_add(mem::take(&mut self.set_aside));
        while let Some(wanted) = self.line.front() {
            if wanted > count {
                self.set_aside = count;
                return 0;
            }
            count -= wanted;
            self.line.serve_front(deferred);
        }
        count
    }

    /// Fails every wait, now and later. That includes waiters that were chosen but have not run.
    pub(crate) fn close(&mut self, deferred: &mut Deferred) {
        self.closed = true;
        self.line.dismiss(deferred);
        self.free += mem::take(&mut self.set_aside).min(Self::MAX);
    }
}
