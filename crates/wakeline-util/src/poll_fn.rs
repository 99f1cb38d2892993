//! A `std::future::poll_fn` that can be inlined.
//!
//! The standard one's `poll` has no `#[inline]`, so it is compiled apart from the task that awaits
//! it. That call is about 5% of the cost of a contended mutex.

use std::pin::Pin;
use std::task::{Context, Poll};

#[inline]
pub fn poll_fn<T>(poll: impl FnMut(&mut Context<'_>) -> Poll<T>) -> impl Future<Output = T> {
    PollFn(poll)
}

struct PollFn<F>(F);

/// The closure is never pinned.
impl<F> Unpin for PollFn<F> {}

impl<T, F: FnMut(&mut Context<'_>) -> Poll<T>> Future for PollFn<F> {
    type Output = T;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        (self.get_mut().0)(cx)
    }
}
