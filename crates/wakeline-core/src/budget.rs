//! The work that one poll may do before it has to yield.
//!
//! An await yields only when it is `Pending`, so a loop over a socket or channel that is always
//! ready would keep its thread for good. Each poll of a task therefore gets a budget. Leaf futures
//! spend a unit whenever they are ready, and refuse to go on when none is left. Under another
//! executor there is no budget and they never refuse.

use core::cell::Cell;
use core::task::{Context, Poll, Waker, ready};

use crate::raw::frame::{self, Restore};
use crate::raw::thread;

pub(crate) const PER_POLL: i64 = 128;
/// It would take centuries to spend.
pub(crate) const UNLIMITED: i64 = i64::MAX;
/// In place of 0, once a leaf has been refused in this poll.
const OVERRUN: i64 = -1;

/// The refusals that show a foreign `block_on` inside the task, if their wakes did not reach it.
const REFUSALS_IF_NOT_WOKEN: u32 = 128;
/// The same if the task has been woken, when they could also come from a combinator's child that
/// polls many leaves before it yields.
const REFUSALS_IF_WOKEN: u32 = 1 << 16;

/// What has happened since the budget ran out.
///
/// A refusal normally ends the poll. A foreign `block_on` inside the task polls again instead, and
/// would spin forever. It has a waker of its own, so after enough refusals such wakers are allowed
/// as many more operations. The task's own waker never is.
pub(crate) struct Overrun {
    refusals: Cell<u32>,
    allowance: Cell<u32>,
    polls: Cell<u64>,
}

impl Overrun {
    pub(crate) const fn new() -> Self {
        Self {
            refusals: Cell::new(0),
            allowance: Cell::new(0),
            polls: Cell::new(0),
        }
    }

    #[cold]
    fn spend(&self) {
        self.allowance.set(self.allowance.get().saturating_sub(1));
    }

    fn allows_foreign_waker(&self) -> bool {
        if self.allowance.get() > 0 {
            return true;
        }
        let enough = if frame::is_woken() {
            REFUSALS_IF_WOKEN
        } else {
            REFUSALS_IF_NOT_WOKEN
        };
        self.refusals.set(self.refusals.get() + 1);
        if self.refusals.get() >= enough {
            self.allowance.set(self.refusals.take());
        }
        false
    }
}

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
    if has_remaining() {
        return Poll::Ready(());
    }
    poll_overrun(cx.waker())
}

/// Whether any of the budget is left.
#[inline]
pub fn has_remaining() -> bool {
    frame::with(|frame| frame.budget.get()) > 0
}

#[cold]
fn poll_overrun(waker: &Waker) -> Poll<()> {
    let is_foreign = frame::with_task(|task| task.is_woken_by(waker)) != Some(true);
    let allowed = thread::with(|thread| {
        if thread.frame.budget.replace(OVERRUN) != OVERRUN {
            thread.overrun.refusals.set(0);
            thread.overrun.allowance.set(0);
            thread.overrun.polls.update(|polls| polls + 1);
        }
        is_foreign && thread.overrun.allows_foreign_waker()
    });
    if allowed {
        return Poll::Ready(());
    }
    waker.wake_by_ref();
    Poll::Pending
}

/// How many polls on this thread have had a leaf refused.
pub fn overruns() -> u64 {
    thread::with(|thread| thread.overrun.polls.get())
}

/// Spends one unit.
#[inline]
pub fn spend() {
    thread::with(|thread| match thread.frame.budget.get() {
        left @ 1.. => thread.frame.budget.set(left - 1),
        _ => thread.overrun.spend(),
    });
}

/// Runs `code` with no limit, and leaves the budget as it was.
#[inline]
pub fn unconstrained<R>(code: impl FnOnce() -> R) -> R {
    let _budget = Restore::set(|frame| &frame.budget, UNLIMITED);
    code()
}
