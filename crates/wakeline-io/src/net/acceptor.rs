//! Accepting connections without starving the executor when descriptors run out.

use std::future::poll_fn;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, ready};

use wakeline_core::wait::Wait;
use wakeline_reactor::{Direction, Pollable, Source};

/// As many waiting connections as Linux allows by default. Systems cut it down to their own limit.
/// A burst that overflows the queue costs each client a second before it tries again.
pub(super) const BACKLOG: u16 = 4096;

/// Makes the accept that follows a failed one yield first.
///
/// At the descriptor limit the connection stays queued, so `accept` fails at once, again and again.
/// A loop that logs the error and goes on would never let the tasks run that could close a
/// descriptor. The budget ends such a loop only on wakeline's executor; this ends it on any.
#[derive(Debug, Default)]
pub(super) struct Acceptor {
    failed: AtomicBool,
}

impl Acceptor {
    pub(super) async fn accept<L: Pollable, T>(
        &self,
        listener: &Source<L>,
        accept: fn(&L) -> io::Result<T>,
    ) -> io::Result<T> {
        poll_fn(|cx| self.poll_turn(cx)).await;
        self.record(listener.io(Direction::Read, Wait::ACCEPT, accept).await)
    }

    pub(super) fn poll_accept<L: Pollable, T>(
        &self,
        cx: &mut Context<'_>,
        listener: &Source<L>,
        accept: fn(&L) -> io::Result<T>,
    ) -> Poll<io::Result<T>> {
        ready!(self.poll_turn(cx));
        let accepted = listener.poll_io(cx, Direction::Read, Wait::ACCEPT, accept);
        accepted.map(|result| self.record(result))
    }

    fn poll_turn(&self, cx: &mut Context<'_>) -> Poll<()> {
        if self.failed.swap(false, Relaxed) {
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        Poll::Ready(())
    }

    fn record<T>(&self, result: io::Result<T>) -> io::Result<T> {
        result.inspect_err(|_| self.failed.store(true, Relaxed))
    }
}
