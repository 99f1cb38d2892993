//! Taking connections on, and waiting for them at the end.

use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use wakeline_core::budget;
use wakeline_executor::JoinSet;
use wakeline_timer::{TimerFuture, sleep, timeout};

use super::connection::Server;
use super::{BoxFuture, Listener, ServeError};

const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// How long the server goes on as usual after the signal. A request that reached the kernel before
/// it may be unknown to the reactor, and its connection would be closed as idle.
const SETTLE: Duration = Duration::from_millis(10);

/// The length of a listener's queue, and so the most that can have been waiting at the signal.
const BACKLOG: usize = 4096;

/// Spawns `start(connection, peer)` for each connection until `signal` is ready, and closes the
/// listener. Returns the connections that are still open.
pub(super) async fn until<L: Listener>(
    signal: BoxFuture<()>,
    listener: L,
    server: &Server<L::Addr>,
    start: impl FnMut(L::Io, L::Addr) -> BoxFuture<()>,
) -> JoinSet<()> {
    let mut acceptor = Acceptor {
        listener,
        server,
        start,
        open: JoinSet::new(),
        pause: None,
        next_pause: FIRST_PAUSE,
    };
    acceptor.run_until(signal).await;
    acceptor.run_until(sleep(SETTLE)).await;
    poll_fn(|cx| {
        acceptor.empty_queue(cx);
        Poll::Ready(())
    })
    .await;
    acceptor.open
}

/// Waits up to `limit` for the connections to end, and then cancels the rest.
pub(super) async fn drain(mut open: JoinSet<()>, limit: Duration) -> io::Result<()> {
    let _ = timeout(limit, async { while open.join_next().await.is_some() {} }).await;
    while open.try_join_next().is_some() {}
    let left = open.len();
    if left == 0 {
        return Ok(());
    }
    // Not awaited: a handler that blocks its thread must not hold up the deadline.
    drop(open);
    let reason = format!("graceful shutdown: timed out after {limit:?}; connections cut: {left}");
    Err(io::Error::new(ErrorKind::TimedOut, reason))
}

struct Acceptor<'a, L: Listener, F> {
    listener: L,
    server: &'a Server<L::Addr>,
    start: F,
    open: JoinSet<()>,
    pause: Option<TimerFuture>,
    next_pause: Duration,
}

impl<L: Listener, F: FnMut(L::Io, L::Addr) -> BoxFuture<()>> Acceptor<'_, L, F> {
    async fn run_until(&mut self, mut end: impl Future<Output = ()> + Unpin) {
        poll_fn(|cx| {
            // The end comes first, so that a flood of connections cannot spend its budget.
            if Pin::new(&mut end).poll(cx).is_ready() {
                return Poll::Ready(());
            }
            while let Poll::Ready(Some(_)) = self.open.poll_join_next(cx) {}
            loop {
                ready!(budget::poll_with(cx, |cx| self.poll_accept(cx)));
            }
        })
        .await;
    }

    /// Closing the listener would reset the clients that the kernel has already let in.
    fn empty_queue(&mut self, cx: &mut Context<'_>) {
        budget::unconstrained(|| (0..BACKLOG).all(|_| self.poll_accept(cx).is_ready()));
    }

    fn poll_accept(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if let Some(pause) = &mut self.pause {
            ready!(Pin::new(pause).poll(cx));
            self.pause = None;
        }
        match ready!(self.listener.poll_accept(cx)) {
            Ok((io, peer)) => {
                self.next_pause = FIRST_PAUSE;
                self.open.spawn((self.start)(io, peer));
            }
            Err(error) => self.back_off(error),
        }
        Poll::Ready(())
    }

    fn back_off(&mut self, error: io::Error) {
        use ErrorKind::{ConnectionAborted, ConnectionRefused, ConnectionReset};
        // These concern one client, which must not be able to delay the next.
        if !matches!(
            error.kind(),
            ConnectionAborted | ConnectionRefused | ConnectionReset
        ) {
            self.pause = Some(sleep(self.next_pause));
            self.next_pause = (self.next_pause * 2).min(LONGEST_PAUSE);
        }
        self.server.report(&ServeError::Accept(error));
    }
}
