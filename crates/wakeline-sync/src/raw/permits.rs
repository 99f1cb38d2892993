//! Counted permits, handed out in order of arrival.

use std::mem;
use std::task::{Poll, Waker};

use super::{Deferred, Ticket, WaitList};
use crate::{AcquireError, TryAcquireError};

/// A semaphore without a lock, so that a channel can keep it under the same lock as its queue.
///
/// Released permits go straight to the longest waiter, even when they are too few for it. So none
/// is free while anybody waits, and a newcomer cannot overtake.
pub(crate) struct Permits {
    free: usize,
    closed: bool,
    /// Each note is the number of permits that the waiter still lacks.
    waiters: WaitList<usize>,
}

impl Permits {
    /// The most that may be free at once. It is tokio's limit.
    pub(crate) const MAX: usize = usize::MAX >> 3;

    pub(crate) const fn new(free: usize) -> Self {
        Self {
            free,
            closed: false,
            waiters: WaitList::new(),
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
        !self.waiters.is_empty()
    }

    /// Removes up to `count` free permits, and returns how many that was.
    #[inline]
    pub(crate) fn take_up_to(&mut self, count: usize) -> usize {
        let taken = count.min(self.free);
        self.free -= taken;
        taken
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
        ticket: &mut Ticket,
        count: usize,
        waker: &Waker,
        deferred: &mut Deferred,
    ) -> Poll<Result<(), AcquireError>> {
        if !ticket.is_issued() && self.try_acquire(count).is_ok() {
            return Poll::Ready(Ok(()));
        }
        self.poll_in_queue(ticket, count, waker, deferred)
    }

    fn poll_in_queue(
        &mut self,
        ticket: &mut Ticket,
        count: usize,
        waker: &Waker,
        deferred: &mut Deferred,
    ) -> Poll<Result<(), AcquireError>> {
        if self.closed {
            self.cancel(ticket, count, deferred);
            return Poll::Ready(Err(AcquireError(())));
        }
        let lacking = match self.waiters.note(ticket) {
            Some(&lacking) => lacking,
            None => count - self.take_up_to(count),
        };
        if lacking == 0 {
            self.waiters.leave(ticket, deferred);
            return Poll::Ready(Ok(()));
        }
        self.waiters.wait(ticket, lacking, Some(waker), deferred);
        Poll::Pending
    }

    /// Gives up a wait for `count` permits, and passes on those that it had been given.
    pub(crate) fn cancel(&mut self, ticket: &mut Ticket, count: usize, deferred: &mut Deferred) {
        if let Some(lacking) = self.waiters.leave(ticket, deferred) {
            self.release(count - lacking, deferred);
        }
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
    fn serve(&mut self, mut count: usize, deferred: &mut Deferred) -> usize {
        while count > 0
            && let Some(lacking) = self.waiters.front()
        {
            if *lacking > count {
                *lacking -= count;
                return 0;
            }
            count -= mem::take(lacking);
            self.waiters.wake_front(deferred);
        }
        count
    }

    /// Fails every wait, now and later. That includes waiters that were chosen but have not run.
    pub(crate) fn close(&mut self, deferred: &mut Deferred) {
        self.closed = true;
        self.waiters.wake_all(deferred);
    }
}
