//! Waiting forever, on purpose.

use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use wakeline_core::wait::{self, Wait};

/// A future that never finishes.
///
/// Unlike [`std::future::pending`], it tells the runtime that the wait is meant, so the task is not
/// reported as having lost its waker.
///
/// # Cancel safety
///
/// Cancel safe: it makes no progress to lose.
pub fn pending<T>() -> Pending<T> {
    Pending {
        waker: None,
        output: PhantomData,
    }
}

/// The future of [`pending`].
#[must_use = "futures do nothing unless awaited"]
pub struct Pending<T> {
    /// Never woken. A collection that finds no child holding a waker reports a lost wake-up, and
    /// it cannot see the label of a child that it did not just poll.
    waker: Option<Waker>,
    output: PhantomData<fn() -> T>,
}

impl<T> Future for Pending<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        self.waker = Some(cx.waker().clone());
        wait::note(Wait::FOREVER);
        Poll::Pending
    }
}

impl<T> Clone for Pending<T> {
    fn clone(&self) -> Self {
        pending()
    }
}

impl<T> fmt::Debug for Pending<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Pending")
    }
}
