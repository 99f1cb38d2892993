//! Waiting for a condition that concerns every waiter at once.

use std::future::poll_fn;
use std::task::{Context, Poll};

use wakeline_core::wait::Wait;

use super::primitives::const_fn;
use super::{Deferred, Lock, Ticket, WaitQueue, poll_leaf};

/// An async condition variable. Whoever makes the condition true calls [`wake_all`] afterwards.
///
/// A waiter checks once more under the lock that `wake_all` takes. So either it sees the change or
/// it is in the queue by the time that the queue is woken.
///
/// [`wake_all`]: Event::wake_all
pub(crate) struct Event(Lock<WaitQueue>);

impl Event {
    const_fn! {
        pub(crate) fn new() -> Self {
            Self(Lock::new(WaitQueue::new()))
        }
    }

    pub(crate) fn wake_all(&self) {
        self.0.with(WaitQueue::wake_all);
    }

    /// Like `wake_all`, for a caller that holds a lock of its own.
    pub(crate) fn wake_all_later(&self, deferred: &mut Deferred) {
        self.0.peek(|waiters| waiters.wake_all(deferred));
    }

    /// Waits until `check`, which runs no user code, returns something.
    pub(crate) async fn until<R>(&self, label: Wait, check: impl Fn() -> Option<R>) -> R {
        let mut listener = Listener {
            event: self,
            ticket: None,
        };
        poll_fn(|cx| self.poll_until(&mut listener.ticket, cx, label, &check)).await
    }

    /// One poll of [`until`](Self::until). The ticket can be used again, and must be given to
    /// [`leave`](Self::leave) in the end.
    pub(crate) fn poll_until<R>(
        &self,
        ticket: &mut Option<Ticket>,
        cx: &mut Context<'_>,
        label: Wait,
        check: impl Fn() -> Option<R>,
    ) -> Poll<R> {
        poll_leaf(cx, label, |cx| {
            let check_or_wait = |waiters: &mut WaitQueue, deferred: &mut Deferred| {
                let outcome = check();
                if outcome.is_none() {
                    waiters.wait(ticket, cx.waker(), deferred);
                }
                outcome
            };
            let outcome = check().or_else(|| self.0.with(check_or_wait));
            outcome.map_or(Poll::Pending, Poll::Ready)
        })
    }

    pub(crate) fn leave(&self, ticket: &mut Option<Ticket>) {
        if let Some(ticket) = ticket.take() {
            self.0
                .with(|waiters, deferred| waiters.remove(ticket, deferred));
        }
    }
}

struct Listener<'a> {
    event: &'a Event,
    ticket: Option<Ticket>,
}

impl Drop for Listener<'_> {
    fn drop(&mut self) {
        self.event.leave(&mut self.ticket);
    }
}
