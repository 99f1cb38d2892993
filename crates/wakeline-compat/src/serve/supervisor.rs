//! Ends a connection whose first request is overdue, or whose server is shutting down.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll};
use std::time::Duration;

use wakeline_core::budget;
use wakeline_sync::{CancellationToken, WaitForCancellationFuture};
use wakeline_timer::{TimerFuture, sleep};

use super::ServeError;
use super::in_flight::InFlight;

/// Why a connection has to end before its client ends it.
enum Interrupt {
    /// The first request is overdue.
    Overdue,
    /// The server is shutting down.
    Closing,
}

/// How [`Supervisor::serve`] ended.
pub(super) enum Served {
    Closed,
    /// The server is shutting down and every request has been answered, but the connection is open.
    Drained,
}

/// Polls a connection beside its timers. After the first request, that costs two loads per poll.
pub(super) struct Supervisor<'a> {
    header_read_timeout: Duration,
    grace_period: Duration,
    /// Whether a request has come. Only this task uses it.
    has_request: &'a AtomicBool,
    first_request: Option<TimerFuture>,
    /// Started when the shutdown is first seen.
    grace: Option<TimerFuture>,
    /// Taken once the shutdown has been passed on.
    closing: Option<&'a CancellationToken>,
    /// Polled only once, as the task's waker never changes: it takes a lock that all connections
    /// share.
    _wake_on_closing: WaitForCancellationFuture<'a>,
}

impl<'a> Supervisor<'a> {
    pub(super) async fn start(
        closing: &'a CancellationToken,
        has_request: &'a AtomicBool,
        header_read_timeout: Duration,
        grace_period: Duration,
    ) -> Self {
        let mut closed = closing.cancelled();
        poll_fn(|cx| Poll::Ready(is_ready(&mut closed, cx))).await;
        Self {
            header_read_timeout,
            grace_period,
            has_request,
            first_request: Some(sleep(header_read_timeout)),
            grace: None,
            closing: Some(closing),
            _wake_on_closing: closed,
        }
    }

    fn poll_interrupt(&mut self, cx: &mut Context<'_>) -> Option<Interrupt> {
        let has_request = self.has_request.load(Relaxed);
        if has_request {
            self.first_request = None;
        }
        if self
            .first_request
            .as_mut()
            .is_some_and(|timer| is_ready(timer, cx))
        {
            return Some(Interrupt::Overdue);
        }
        let closing = self.closing?.is_cancelled() && (has_request || self.grace_has_passed(cx));
        closing.then(|| {
            self.closing = None;
            Interrupt::Closing
        })
    }

    fn grace_has_passed(&mut self, cx: &mut Context<'_>) -> bool {
        let timer = self.grace.get_or_insert_with(|| sleep(self.grace_period));
        is_ready(timer, cx)
    }

    /// Waits for `task`, but not beyond the grace period.
    pub(super) async fn wait_within_grace(&mut self, mut task: impl Future + Unpin) {
        poll_fn(|cx| {
            if self.grace_has_passed(cx) {
                return Poll::Ready(());
            }
            Pin::new(&mut task).poll(cx).map(drop)
        })
        .await;
    }

    /// Runs what comes before HTTP. `None` means that the server closed first.
    pub(super) fn poll_open<T>(
        &mut self,
        cx: &mut Context<'_>,
        open: Pin<&mut impl Future<Output = Result<T, ServeError>>>,
    ) -> Poll<Result<Option<T>, ServeError>> {
        if let Poll::Ready(opened) = open.poll(cx) {
            return Poll::Ready(opened.map(Some));
        }
        match self.poll_interrupt(cx) {
            Some(Interrupt::Overdue) => Poll::Ready(Err(self.timed_out())),
            Some(Interrupt::Closing) => Poll::Ready(Ok(None)),
            None => Poll::Pending,
        }
    }

    /// Runs hyper's connection, which reads what has arrived before it is told of a shutdown.
    /// `in_flight` is for HTTP/2.
    pub(super) async fn serve<C: Future<Output = hyper::Result<()>>>(
        &mut self,
        mut connection: Pin<&mut C>,
        shut_down: fn(Pin<&mut C>),
        in_flight: Option<&InFlight>,
    ) -> Result<Served, ServeError> {
        poll_fn(|cx| {
            loop {
                // Read before the poll, which then writes whatever the last response queued.
                let idle = in_flight.filter(|it| self.closing.is_none() && it.is_empty());
                if let Poll::Ready(outcome) = connection.as_mut().poll(cx) {
                    let outcome = outcome.map_err(|error| self.classify(error));
                    return Poll::Ready(outcome.map(|()| Served::Closed));
                }
                match self.poll_interrupt(cx) {
                    Some(Interrupt::Overdue) => return Poll::Ready(Err(self.timed_out())),
                    Some(Interrupt::Closing) => shut_down(connection.as_mut()),
                    None if idle.is_some_and(|it| it.is_empty() && !it.is_write_blocked())
                        && self.grace_has_passed(cx) =>
                    {
                        return Poll::Ready(Ok(Served::Drained));
                    }
                    None => return Poll::Pending,
                }
            }
        })
        .await
    }

    fn classify(&self, error: hyper::Error) -> ServeError {
        if error.is_timeout() {
            self.timed_out()
        } else {
            ServeError::Connection(error.into())
        }
    }

    fn timed_out(&self) -> ServeError {
        ServeError::HeaderTimeout(self.header_read_timeout)
    }
}

/// Ignores the budget, which a client that keeps the connection busy could otherwise use up.
fn is_ready(future: &mut (impl Future + Unpin), cx: &mut Context<'_>) -> bool {
    budget::unconstrained(|| Pin::new(future).poll(cx).is_ready())
}
