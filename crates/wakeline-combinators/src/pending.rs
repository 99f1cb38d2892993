//! Waiting forever, on purpose.

use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll};

use wakeline_core::wait::{self, Wait};

/// A future that never finishes.
///
/// Unlike [`std::future::pending`], it tells the runtime that the wait is meant, so the task is not
/// reported as having lost its waker.
///
/// # Cancel safety
///
/// Cancel safe: it holds nothing.
pub fn pending<T>() -> Pending<T> {
    Pending(PhantomData)
}

/// The future of [`pending`].
#[must_use = "futures do nothing unless awaited"]
pub struct Pending<T>(PhantomData<fn() -> T>);

impl<T> Future for Pending<T> {
    type Output = T;

    fn poll(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<T> {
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
