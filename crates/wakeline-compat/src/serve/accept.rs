//! The accept loop, and its graceful shutdown.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use wakeline_core::{JoinError, TaskId, budget};
use wakeline_executor::JoinSet;
use wakeline_timer::{TimerFuture, sleep, timeout};

use super::activity::{Activity, list};
use super::connection::Server;
use super::{BoxFuture, Listener, ServeError};

const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// The pause after a failed accept during a shutdown, which does not grow.
const SHUTDOWN_PAUSE: Duration = Duration::from_millis(20);

/// How long the server goes on as usual after the signal. A request that reached the kernel before
/// it may be unknown to the reactor, and its connection would be closed as idle.
const SIGNAL_DELAY: Duration = Duration::from_millis(10);

/// The length of a listener's queue, and so the most that can have been waiting at the signal.
const BACKLOG: usize = 4096;

/// Spawns `start(connection, peer, activity)` for each connection.
pub(super) struct Acceptor<L: Listener, F> {
    /// Taken, and so closed, once its queue is empty at shutdown.
    listener: Option<L>,
    server: Arc<Server<L::Addr>>,
    start: F,
    open: JoinSet<()>,
    /// One for each task in `open`.
    activities: BTreeMap<TaskId, Arc<Activity>>,
    pause: Option<TimerFuture>,
    next_pause: Duration,
}

impl<L: Listener, F: FnMut(L::Io, L::Addr, Arc<Activity>) -> BoxFuture<()>> Acceptor<L, F> {
    pub(super) fn new(listener: L, server: Arc<Server<L::Addr>>, start: F) -> Self {
        Self {
            listener: Some(listener),
            server,
            start,
            open: JoinSet::new(),
            activities: BTreeMap::new(),
            pause: None,
            next_pause: FIRST_PAUSE,
        }
    }

    /// Serves until `signal`, waits up to `limit` for the connections to end, and cancels the rest.
    pub(super) async fn run(mut self, signal: BoxFuture<()>, limit: Duration) -> io::Result<()> {
        self.run_until(signal).await;
        self.run_until(sleep(SIGNAL_DELAY)).await;
        let shut_down = async {
            self.empty_queue().await;
            self.listener = None;
            self.server.closing.cancel();
            poll_fn(|cx| self.poll_all_closed(cx)).await;
        };
        let _ = timeout(limit, shut_down).await;
        self.forget_closed();
        // The rest are not awaited: a handler that blocks its thread must not hold up the deadline.
        if self.open.is_empty() {
            return Ok(());
        }
        let names = list(self.activities.values(), "; ");
        let count = self.open.len();
        let message = format!(
            "graceful shutdown, waiting for {names}: timed out after {limit:?}; connections cut: {count}"
        );
        Err(io::Error::new(ErrorKind::TimedOut, message))
    }

    fn poll_all_closed(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        while let Some(ended) = ready!(self.open.poll_join_next_with_id(cx)) {
            self.forget(ended);
        }
        Poll::Ready(())
    }

    fn forget_closed(&mut self) {
        while let Some(ended) = self.open.try_join_next_with_id() {
            self.forget(ended);
        }
    }

    fn forget(&mut self, ended: Result<(TaskId, ()), JoinError>) {
        let id = ended.map_or_else(|error| error.id(), |(id, ())| id);
        self.activities.remove(&id);
    }

    async fn run_until(&mut self, mut end: impl Future<Output = ()> + Unpin) {
        poll_fn(|cx| {
            // The end comes first, so that a flood of connections cannot spend its budget.
            if Pin::new(&mut end).poll(cx).is_ready() {
                return Poll::Ready(());
            }
            let _ = self.poll_all_closed(cx);
            loop {
                ready!(budget::poll_with(cx, |cx| self.poll_accept(cx)));
            }
        })
        .await;
    }

    /// Accepts the clients that the kernel has queued, which closing the listener would reset.
    ///
    /// While `accept` fails, the open connections are shut down, since it usually lacks
    /// descriptors. It is given up when it has failed for the grace period with none left open.
    async fn empty_queue(&mut self) {
        let mut tries = 0..BACKLOG;
        let mut failed_for = Duration::ZERO;
        loop {
            self.pause = None;
            let accept_all = |cx: &mut Context<'_>| {
                let mut accept = || self.poll_accept(cx).is_ready() && self.pause.is_none();
                Poll::Ready(budget::unconstrained(|| tries.all(|_| accept())))
            };
            poll_fn(accept_all).await;
            if self.pause.is_none() || failed_for >= self.server.grace_period {
                return;
            }
            self.server.closing.cancel();
            self.forget_closed();
            failed_for = if self.open.is_empty() {
                failed_for + SHUTDOWN_PAUSE
            } else {
                Duration::ZERO
            };
            sleep(SHUTDOWN_PAUSE).await;
        }
    }

    fn poll_accept(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if let Some(pause) = &mut self.pause {
            ready!(Pin::new(pause).poll(cx));
            self.pause = None;
        }
        let Some(listener) = &mut self.listener else {
            return Poll::Pending;
        };
        match ready!(listener.poll_accept(cx)) {
            Ok((io, peer)) => {
                self.next_pause = FIRST_PAUSE;
                let activity = Activity::new(listener.peer_name(&peer));
                let task = self.open.spawn((self.start)(io, peer, activity.clone()));
                self.activities.insert(task.id(), activity);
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
