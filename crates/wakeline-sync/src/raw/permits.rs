//! Counted permits, handed out in order of arrival.

use std::mem;
use std::task::{Poll, Waker};

use super::{Deferred, Ticket, WaitQueue};
use crate::{AcquireError, TryAcquireError};

/// A semaphore without a lock, so that a channel can keep it under the same lock as its queue.
///
/// Released permits go straight to the longest waiter, even when they are too few for it. So none
/// is free while anybody waits, and a newcomer cannot overtake.
pub(crate) struct Permits {
    free: usize,
    /// What the longest waiter has so far.
    assigned: usize,
    closed: bool,
    waiters: WaitQueue<usize>,
}

impl Permits {
    /// The most that may be free at once. It is tokio's limit.
    pub(crate) const MAX: usize = usize::MAX >> 3;

    pub(crate) const fn new(free: usize) -> Self {
        Self {
            free,
            assigned: 0,
            closed: false,
            waiters: WaitQueue::new(),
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

    /// A waiter whose ticket is no higher than this has its permits.
    #[inline]
    pub(crate) fn granted(&self) -> u64 {
        if self.closed {
            0
        } else {
            self.waiters.served().number()
        }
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
        ticket: &mut Option<Ticket>,
        count: usize,
        waker: &Waker,
        deferred: &mut Deferred,
    ) -> Poll<Result<(), AcquireError>> {
        if ticket.is_none() && self.try_acquire(count).is_ok() {
            return Poll::Ready(Ok(()));
        }
        self.poll_queued(ticket, count, waker, deferred)
    }

    /// Takes a position in the queue, or the permits themselves, for a task that has to yield first
    /// because its budget is spent. Otherwise a later arrival would overtake it.
    pub(crate) fn enqueue(
        &mut self,
        ticket: &mut Option<Ticket>,
        count: usize,
        waker: &Waker,
        deferred: &mut Deferred,
    ) {
        if let Poll::Ready(Ok(())) = self.poll_acquire(ticket, count, waker, deferred) {
            *ticket = Some(Ticket::SERVED);
        }
    }

    #[inline(never)]
    fn poll_queued(
        &mut self,
        ticket: &mut Option<Ticket>,
        count: usize,
        waker: &Waker,
        deferred: &mut Deferred,
    ) -> Poll<Result<(), AcquireError>> {
        if self.closed {
            self.cancel(ticket, count, deferred);
            return Poll::Ready(Err(AcquireError(())));
        }
        match *ticket {
            None => {
                *ticket = Some(self.waiters.push(count, waker));
                self.assigned += mem::take(&mut self.free);
            }
            Some(own) if own <= self.waiters.served() => {
                *ticket = None;
                return Poll::Ready(Ok(()));
            }
            Some(own) => _ = self.waiters.refresh(own, waker, deferred),
        }
        Poll::Pending
    }

    /// Gives up a wait for `count` permits, and passes on those that it had been given.
    #[cold]
    pub(crate) fn cancel(
        &mut self,
        ticket: &mut Option<Ticket>,
        count: usize,
        deferred: &mut Deferred,
    ) {
        let given = match ticket.take() {
            None => return,
            Some(own) if own <= self.waiters.served() => count,
            Some(own) => {
                self.waiters.remove(own, deferred);
                mem::take(&mut self.assigned)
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
        let mut count = count.saturating_add(mem::take(&mut self.assigned));
        // Nobody waits for zero permits.
        while count > 0
            && let Some(&wanted) = self.waiters.front()
        {
            if wanted > count {
                self.assigned = count;
                return 0;
            }
            count -= wanted;
            self.waiters.wake_front(deferred);
        }
        count
    }

    /// Fails every wait, now and later. That includes waiters that were chosen but have not run.
    pub(crate) fn close(&mut self, deferred: &mut Deferred) {
        self.closed = true;
        self.waiters.wake_all(deferred);
        self.free += mem::take(&mut self.assigned).min(Self::MAX);
    }
}
