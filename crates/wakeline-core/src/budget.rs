//! The work that one poll may do before it has to yield.
//!
//! An await yields only when it is `Pending`, so a loop over a socket or channel that is always
//! ready would keep its thread for good. Each poll of a task therefore gets a budget. Leaf futures
//! spend a unit whenever they are ready, and refuse to go on when none is left. Under another
//! executor there is no budget and they never refuse.

use core::task::{Context, Poll, ready};

use crate::raw::frame::{self, Restore};

pub(crate) const PER_POLL: i16 = 128;
pub(crate) const UNLIMITED: i16 = i16::MAX;

/// Refusals after which the budget refills. A refusal normally ends the poll. If it doesn't, a
/// foreign `block_on` inside the task is polling in a loop, and would spin forever. The figure
/// leaves room for a wide `select!`, each of whose branches is refused once.
const MAX_REFUSALS: i16 = 128;

/// Polls a leaf if the budget allows it, and spends a unit if the leaf is ready.
#[inline]
pub fn poll_with<T>(
    cx: &mut Context<'_>,
    poll: impl FnOnce(&mut Context<'_>) -> Poll<T>,
) -> Poll<T> {
    ready!(poll_proceed(cx));
    let output = ready!(poll(cx));
    spend();
    Poll::Ready(output)
}

/// Is ready while there is budget left. Otherwise wakes the task, whose caller should yield.
#[inline]
pub fn poll_proceed(cx: &mut Context<'_>) -> Poll<()> {
    if frame::with(|frame| frame.budget.get()) > 0 {
        return Poll::Ready(());
    }
    refuse(cx);
    Poll::Pending
}

/// Counts refusals as a budget below zero.
#[cold]
fn refuse(cx: &mut Context<'_>) {
    frame::with(|frame| {
        let left = frame.budget.get() - 1;
        frame.budget.set(if left <= -MAX_REFUSALS {
            PER_POLL
        } else {
            left
        });
    });
    cx.waker().wake_by_ref();
}

/// Spends one unit.
#[inline]
pub fn spend() {
    frame::with(|frame| {
        let left = frame.budget.get();
        if left > 0 && left != UNLIMITED {
            frame.budget.set(left - 1);
        }
    });
}

/// Runs `code` with no limit, and leaves the budget as it was.
#[inline]
pub fn unconstrained<R>(code: impl FnOnce() -> R) -> R {
    let _budget = Restore::set(|frame| &frame.budget, UNLIMITED);
    code()
}
