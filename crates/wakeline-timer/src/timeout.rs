//! Giving up on a future.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use pin_project_lite::pin_project;
use wakeline_core::{budget, wait};

use crate::error::Elapsed;
use crate::{Instant, TimerFuture, sleep, sleep_until};

/// Gives `future` at most `duration`, counted from this call.
///
/// The future is polled first, so an output that is ready wins even after the deadline. A future
/// that blocks its thread can't be interrupted.
///
/// # Cancel safety
///
/// That of `future`, which is dropped with the `Timeout`.
#[inline]
pub fn timeout<F: IntoFuture>(duration: Duration, future: F) -> Timeout<F::IntoFuture> {
    Timeout::new(future.into_future(), sleep(duration))
}

/// Gives `future` until `deadline`. Otherwise as [`timeout()`].
#[inline]
pub fn timeout_at<F: IntoFuture>(deadline: Instant, future: F) -> Timeout<F::IntoFuture> {
    Timeout::new(future.into_future(), sleep_until(deadline))
}

pin_project! {
    /// The future of [`timeout()`] and [`timeout_at`].
    #[derive(Debug)]
    #[must_use = "futures do nothing unless awaited"]
    pub struct Timeout<F> {
        #[pin]
        future: F,
        timer: TimerFuture,
    }
}

impl<F> Timeout<F> {
    #[inline]
    pub(crate) fn new(future: F, timer: TimerFuture) -> Self {
        Self { future, timer }
    }

    /// The inner future.
    pub fn get_ref(&self) -> &F {
        &self.future
    }

    /// The inner future.
    pub fn get_mut(&mut self) -> &mut F {
        &mut self.future
    }

    /// Drops the deadline, and returns the inner future.
    pub fn into_inner(self) -> F {
        self.future
    }
}

impl<F: Future> Future for Timeout<F> {
    type Output = Result<F::Output, Elapsed>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        let had_budget = budget::poll_proceed(cx);
        let labels = wait::mark();
        if let Poll::Ready(output) = this.future.poll(cx) {
            return Poll::Ready(Ok(output));
        }
        // With no budget the future could take its position in a queue, but not show that it is
        // ready, and would lose unfairly.
        ready!(had_budget);
        // A future that spends the whole budget on every poll must still time out.
        ready!(budget::unconstrained(|| Pin::new(this.timer).poll(cx)));
        budget::spend();
        labels.rewind();
        Poll::Ready(Err(Elapsed(())))
    }
}
