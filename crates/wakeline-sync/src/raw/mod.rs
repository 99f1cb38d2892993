//! What every lock and channel is made of.
//!
//! Futures wait in a [`WaitQueue`], under a [`Lock`], in one of two ways: for a share of a count
//! ([`Permits`], or a [`RawSemaphore`] when they need a lock of their own), or for a condition that
//! concerns all waiters at once ([`Event`]).

mod blocking;
mod event;
mod lock;
mod pair;
mod permits;
mod semaphore;
mod sender_count;
mod wait_queue;

pub(crate) use blocking::block_on;
pub(crate) use event::Event;
pub(crate) use lock::{BriefLock, Deferred, Lock};
pub(crate) use pair::{End, pair};
pub(crate) use permits::Permits;
pub(crate) use semaphore::{Acquire, RawSemaphore};
pub(crate) use sender_count::{SenderCount, sender_handles};
pub(crate) use wait_queue::{Ticket, WaitQueue};
pub(crate) use wakeline_util::primitives;

use std::task::{Context, Poll};

use wakeline_core::budget;
use wakeline_core::wait::{self, Wait};

/// Runs a leaf's `poll` within the task's budget, and labels the task if it has to wait.
#[inline]
pub(crate) fn poll_leaf<T>(
    cx: &mut Context<'_>,
    label: Wait,
    poll: impl FnOnce(&mut Context<'_>) -> Poll<T>,
) -> Poll<T> {
    budget::poll_with(cx, |cx| {
        let outcome = poll(cx);
        if outcome.is_pending() {
            wait::note(label);
        }
        outcome
    })
}

/// Spends a unit of the budget, for an operation that ends without polling a leaf.
#[inline]
pub(crate) async fn spend_budget() {
    std::future::poll_fn(|cx| budget::poll_with(cx, |_| Poll::Ready(()))).await;
}
