//! Accepting connections, without starving the executor when descriptors run out.

use std::future::poll_fn;
use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};

use socket2::SockAddr;
use wakeline_core::wait::Wait;
use wakeline_reactor::Direction::Read;
use wakeline_reactor::Pollable;

use super::{RawSocket, Socket};

/// As many waiting connections as Linux allows by default. Systems cut it down to their own limit.
/// A burst that overflows the queue costs each client a second before it tries again.
pub(in crate::net) const BACKLOG: u32 = 4096;

type Accepted = io::Result<(RawSocket<socket2::Socket>, SockAddr)>;

impl<T: Pollable> Socket<T> {
    pub(in crate::net) async fn accept(&self) -> Accepted {
        poll_fn(|cx| self.yield_after_failure(cx)).await;
        self.record(
            self.source
                .io(Read, self.label(Wait::ACCEPT), |_| self.try_accept())
                .await,
        )
    }

    pub(in crate::net) fn poll_accept(&self, cx: &mut Context<'_>) -> Poll<Accepted> {
        ready!(self.yield_after_failure(cx));
        let accepted = self
            .source
            .poll_io(cx, Read, self.label(Wait::ACCEPT), |_| self.try_accept());
        accepted.map(|result| self.record(result))
    }

    fn try_accept(&self) -> Accepted {
        let not_listening = || Err(io::Error::from_raw_os_error(libc::EINVAL));
        self.unless_shut_down(|| self.raw().accept(), not_listening)
    }

    /// At the descriptor limit the connection stays queued, so `accept` fails at once, again and
    /// again. A loop that logs the error and goes on would never let the tasks run that could close
    /// a descriptor. The budget ends such a loop only on wakeline's executor; this ends it on any.
    fn yield_after_failure(&self, cx: &mut Context<'_>) -> Poll<()> {
        if self.accept_failed.swap(false, Relaxed) {
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        Poll::Ready(())
    }

    fn record(&self, result: Accepted) -> Accepted {
        result.inspect_err(|_| self.accept_failed.store(true, Relaxed))
    }
}
