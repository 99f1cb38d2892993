//! Taking part in the budget that makes a busy task yield, or opting out of it.

use std::cell::Cell;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;
use wakeline_core::budget;
#[doc(inline)]
pub use wakeline_runtime::task::coop::consume_budget;

/// Whether the task may do more before it has to yield.
#[inline]
pub fn has_budget_remaining() -> bool {
    budget::has_remaining()
}

/// Is ready while the task has budget left. Otherwise wakes the task, whose caller should yield.
#[inline]
pub fn poll_proceed(cx: &mut Context<'_>) -> Poll<RestoreOnPending> {
    budget::poll_proceed(cx).map(|()| RestoreOnPending {
        is_spent: Cell::new(false),
        not_send: PhantomData,
    })
}

/// Leave to do one operation, which costs nothing unless it [made progress](Self::made_progress).
#[derive(Debug)]
#[must_use]
pub struct RestoreOnPending {
    is_spent: Cell<bool>,
    not_send: PhantomData<*mut ()>,
}

impl RestoreOnPending {
    /// Spends one unit of the budget, the first time that it is called.
    #[inline]
    pub fn made_progress(&self) {
        if !self.is_spent.replace(true) {
            budget::spend();
        }
    }
}

pin_project! {
    /// The future of [`cooperative`].
    #[derive(Debug)]
    #[must_use = "futures do nothing unless awaited"]
    pub struct Coop<F: Future> {
        #[pin]
        future: F,
    }
}

/// Makes `fut` wait for budget, and spend a unit when it is ready. A loop over another library's
/// future that is always ready then yields now and then.
///
/// # Cancel safety
///
/// That of `fut`.
#[inline]
pub fn cooperative<F: Future>(fut: F) -> Coop<F> {
    Coop { future: fut }
}

impl<F: Future> Future for Coop<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        budget::poll_with(cx, |cx| self.project().future.poll(cx))
    }
}

pin_project! {
    /// The future of [`unconstrained`].
    #[derive(Debug)]
    #[must_use = "futures do nothing unless awaited"]
    pub struct Unconstrained<F> {
        #[pin]
        future: F,
    }
}

/// Runs `inner` with no budget, so that it yields only when it has to wait. If it never has to, it
/// holds up the other tasks of its thread.
///
/// # Cancel safety
///
/// That of `inner`.
pub fn unconstrained<F>(inner: F) -> Unconstrained<F> {
    Unconstrained { future: inner }
}

impl<F: Future> Future for Unconstrained<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        budget::unconstrained(|| self.project().future.poll(cx))
    }
}
