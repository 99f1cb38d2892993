//! The task that reads and writes a connection, and closes it.

use std::future::poll_fn;
use std::mem;
use std::pin::Pin;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use bytes::Bytes;
use futures_io::AsyncWrite;
use h2::client::Connection;
use wakeline_core::util::lock;
use wakeline_timer::TimerFuture;

use super::connection::ConnectionState;
use super::keep_alive::KeepAlive;
use super::socket::{Adapter, Socket, Traffic};
use super::windows::Windows;

/// How long a closing connection waits for a server that neither closes nor takes any more.
const LINGER: Duration = Duration::from_secs(30);

pub(super) struct Driver {
    pub(super) h2: Connection<Adapter, Bytes>,
    pub(super) socket: Arc<Mutex<Socket>>,
    pub(super) state: Arc<ConnectionState>,
    pub(super) keep_alive: KeepAlive,
    pub(super) windows: Windows,
}

/// Tells the requests that the connection has ended, even if a panic has ended it.
struct EndGuard(Arc<ConnectionState>);

impl Drop for EndGuard {
    fn drop(&mut self) {
        self.0.retire();
        self.0.streams.end();
    }
}

impl Driver {
    pub(super) async fn run(mut self) {
        let guard = EndGuard(self.state.clone());
        let socket = self.socket.clone();
        let waker = poll_fn(|cx| Poll::Ready(cx.waker().clone())).await;
        lock(&socket).waker = Some(waker);
        let flag = Waker::from(self.state.clone());
        let mut traffic = Traffic::default();
        let is_orderly = poll_fn(|cx| self.poll(cx, &flag, &mut traffic)).await;
        // h2 fails the streams that are left.
        drop(self);
        drop(guard);
        if is_orderly && lock(&socket).has_sent_data {
            linger(&socket).await;
        }
    }

    /// Resolves to whether the end is orderly. `flag` is the waker for h2.
    fn poll(&mut self, cx: &mut Context<'_>, flag: &Waker, traffic: &mut Traffic) -> Poll<bool> {
        let state = &*self.state;
        state.needs_flush.store(false, SeqCst);
        // With no handle left, this poll makes h2 send GOAWAY. It does not get to wait for room.
        let is_dropped = state.is_dropped.load(SeqCst);
        match Pin::new(&mut self.h2).poll(&mut Context::from_waker(flag)) {
            Poll::Ready(outcome) => return Poll::Ready(outcome.is_ok()),
            Poll::Pending if is_dropped => return Poll::Ready(true),
            Poll::Pending => {}
        }
        if let Poll::Ready(error) = self.keep_alive.poll_failed(cx, flag, state) {
            state.fail(error);
            return Poll::Ready(false);
        }
        lock(&self.socket).traffic.move_to(traffic);
        let limit = self.h2.max_concurrent_send_streams();
        state.streams.update(traffic, limit, state.is_retired());
        if self.windows.adjust(&mut self.h2, &state.streams) || state.needs_flush.load(SeqCst) {
            cx.waker().wake_by_ref();
        }
        Poll::Pending
    }
}

/// Closes the sending half, and discards input until the server closes too.
///
/// A server sends `WINDOW_UPDATE`s as it reads an upload. A closed socket would answer with a reset,
/// which discards what the server has yet to read.
async fn linger(socket: &Mutex<Socket>) {
    let mut timer = TimerFuture::real_time(LINGER);
    let mut queued = lock(socket).transport.send_queue_length();
    let mut is_shut = false;
    poll_fn(|cx| {
        let mut socket = lock(socket);
        is_shut = is_shut || Pin::new(&mut socket.transport).poll_close(cx).is_ready();
        while let Poll::Ready(read) = socket.poll_receive(cx) {
            if !read.is_ok_and(|input| !input.is_empty()) {
                return Poll::Ready(());
            }
        }
        loop {
            ready!(Pin::new(&mut timer).poll(cx));
            let before = mem::replace(&mut queued, socket.transport.send_queue_length());
            if queued >= before {
                return Poll::Ready(());
            }
            timer = TimerFuture::real_time(LINGER);
        }
    })
    .await;
}
