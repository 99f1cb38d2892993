//! A connection, and the state that its requests share with the task that drives it.

use std::future::poll_fn;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use bytes::Bytes;
use h2::client::SendRequest;

use super::Affinity;
use super::keep_alive::KeepAlive;
use super::socket::Socket;
use crate::background::{BackgroundTask, OnWake};
use crate::error::{Error, Result};
use crate::transport::Transport;

/// The largest flow-control window (RFC 9113 §6.9.1).
pub(crate) const MAX_WINDOW: u32 = (1 << 31) - 1;

/// The most of one request's body that waits in memory for the socket.
const SEND_BUFFER: usize = 128 << 10;

/// The most that h2 may spend on keeping track of small DATA frames that nobody has read.
const SMALL_FRAME_OVERHEAD: usize = 64 << 20;

#[derive(Debug)]
pub(crate) struct Http2Options {
    pub(crate) stream_window: Option<u32>,
    pub(crate) connection_window: Option<u32>,
    pub(crate) max_frame_size: Option<u32>,
    pub(crate) keep_alive_interval: Option<Duration>,
    pub(crate) keep_alive_timeout: Duration,
    pub(crate) keep_alive_while_idle: bool,
}

impl Default for Http2Options {
    fn default() -> Self {
        Self {
            stream_window: None,
            connection_window: None,
            max_frame_size: None,
            keep_alive_interval: None,
            keep_alive_timeout: Duration::from_secs(20),
            keep_alive_while_idle: false,
        }
    }
}

/// Dropping it sends GOAWAY and closes the socket.
pub(crate) struct Http2Connection {
    /// `None` only while it is being dropped.
    sender: Option<SendRequest<Bytes>>,
    task: Arc<BackgroundTask>,
    affinity: Arc<Affinity>,
    pub(super) state: Arc<ConnectionState>,
    pub(crate) peer: Option<SocketAddr>,
    pub(super) stream_window: usize,
    /// Whether the window is so small that the server may be waiting for one response's share of it.
    pub(super) has_small_window: bool,
}

#[derive(Default)]
pub(super) struct ConnectionState {
    /// h2 has frames to send.
    needs_flush: AtomicBool,
    /// A ping should test whether the server is still there.
    pub(super) needs_probe: AtomicBool,
    /// It takes no new streams.
    retired: AtomicBool,
    /// Why it ended, where h2's errors would not say.
    pub(super) failure: OnceLock<Error>,
    /// Polls the task. The socket is given this, and not the waker that h2 passes down.
    pub(super) task_waker: OnceLock<Waker>,
    /// The requests that hold a lease.
    pub(super) users: AtomicUsize,
    /// The server's limit on concurrent streams.
    pub(super) max_streams: AtomicUsize,
    /// Whether the server has answered a request.
    pub(super) has_responded: AtomicBool,
    /// The highest stream that has had a response. Every lower one has been opened.
    pub(super) last_answered: AtomicU32,
    /// Changes whenever anything is read from the socket.
    pub(super) reads: AtomicUsize,
    /// Changes whenever a request receives part of its response or sends part of its body.
    pub(super) progress: AtomicUsize,
    /// Asks the socket to put the length of the kernel's send queue in the next field.
    pub(super) wants_send_queue: AtomicBool,
    pub(super) send_queue: AtomicU64,
}

impl ConnectionState {
    /// Whether `stream` may be waiting for the server's limit. h2 doesn't say when it opens one.
    pub(super) fn may_be_queued(&self, stream: u32) -> bool {
        self.users.load(Relaxed) > self.max_streams.load(Relaxed)
            && self.last_answered.load(Relaxed) < stream
    }

    pub(super) fn retire(&self) {
        self.retired.store(true, SeqCst);
    }

    pub(super) fn fail(&self, error: Error) {
        self.retire();
        self.failure.get_or_init(|| error);
    }
}

/// h2's waker for the connection, which it calls under its lock.
impl Wake for ConnectionState {
    fn wake(self: Arc<Self>) {
        self.needs_flush.store(true, SeqCst);
    }
}

impl Http2Connection {
    pub(crate) async fn start(
        transport: Transport,
        peer: Option<SocketAddr>,
        options: &Http2Options,
        max_head_size: usize,
    ) -> Result<Self> {
        let stream_window = options.stream_window.unwrap_or(2 << 20);
        // h2 reports an oversized head as a mere protocol error, so its limit is only a backstop.
        let max_block = max_head_size.saturating_mul(2).saturating_add(64 << 10);
        let mut builder = h2::client::Builder::new();
        builder
            .enable_push(false)
            .initial_window_size(stream_window)
            // The streams' windows bound the memory. This one would let unread responses stop the rest.
            .initial_connection_window_size(options.connection_window.unwrap_or(MAX_WINDOW))
            .max_header_list_size(max_block.min(MAX_WINDOW as usize) as u32)
            .max_send_buffer_size(SEND_BUFFER)
            .data_frame_budget(SMALL_FRAME_OVERHEAD)
            // Until the server has stated its limit, a second stream might be refused.
            .initial_max_send_streams(1);
        if let Some(size) = options.max_frame_size {
            builder.max_frame_size(size);
        }

        let state = Arc::<ConnectionState>::default();
        let socket = Socket::new(transport, state.clone(), max_head_size, max_block);
        let handshake = builder.handshake(socket).await;
        let (sender, mut connection) =
            handshake.map_err(|cause| super::error::convert(cause, &state, "start HTTP/2"))?;
        let keep_alive = KeepAlive::new(options, connection.ping_pong().expect("it is taken once"));
        let affinity = Arc::new(Affinity::here());
        let task = BackgroundTask::new(
            OnWake::Inline(affinity.clone()),
            drive(connection, keep_alive, state.clone()),
        );
        state.task_waker.get_or_init(|| task.clone().into());
        task.run();
        Ok(Self {
            sender: Some(sender),
            task,
            affinity,
            state,
            peer,
            stream_window: stream_window as usize,
            has_small_window: options.connection_window.is_some(),
        })
    }

    /// A handle for one request. h2 lets each handle queue only one stream.
    pub(super) fn sender(&self) -> SendRequest<Bytes> {
        self.sender.clone().expect("it is not being dropped")
    }

    pub(crate) fn accepts_streams(&self) -> bool {
        !self.state.retired.load(SeqCst)
    }

    /// Returns the new count.
    pub(crate) fn add_user(&self) -> usize {
        self.state.users.fetch_add(1, SeqCst) + 1
    }

    /// Returns the new count.
    pub(crate) fn remove_user(&self) -> usize {
        self.state.users.fetch_sub(1, SeqCst) - 1
    }

    /// Makes sure that a request which waits on this thread does not depend on another runtime.
    pub(super) fn prepare_to_wait(&self) {
        if self.affinity.join(|| self.state.users.load(SeqCst) == 1) {
            self.task.run();
        }
    }

    pub(super) fn probe(&self) {
        self.state.needs_probe.store(true, SeqCst);
        self.task.run();
    }

    /// The bytes of all streams that the kernel has not had acknowledged. If another thread is
    /// polling the connection, it is the answer to an earlier call.
    pub(super) fn send_queue_length(&self) -> u64 {
        self.state.wants_send_queue.store(true, Relaxed);
        self.task.run();
        self.state.send_queue.load(Relaxed)
    }

    pub(super) fn needs_flush(&self) -> bool {
        self.state.needs_flush.load(SeqCst)
    }

    /// Writes the frames that any request has queued.
    pub(super) fn flush(&self) {
        if self.needs_flush() {
            self.task.run();
        }
    }
}

impl Drop for Http2Connection {
    fn drop(&mut self) {
        // With no handle left, one more poll makes h2 close. It does not get to wait for the socket.
        self.sender = None;
        self.task.run();
        self.task.cancel();
    }
}

async fn drive(
    mut connection: h2::client::Connection<Socket>,
    mut keep_alive: KeepAlive,
    state: Arc<ConnectionState>,
) {
    let flag = Waker::from(state.clone());
    poll_fn(|cx| {
        state.needs_flush.store(false, SeqCst);
        // h2 passes its error to each stream.
        if (Pin::new(&mut connection).poll(&mut Context::from_waker(&flag))).is_ready() {
            return Poll::Ready(());
        }
        let max_streams = connection.max_concurrent_send_streams();
        state.max_streams.store(max_streams, Relaxed);
        if let Poll::Ready(error) = keep_alive.poll_failed(cx, &flag, &state) {
            state.fail(error);
            return Poll::Ready(());
        }
        if state.needs_flush.load(SeqCst) {
            cx.waker().wake_by_ref();
        }
        Poll::Pending
    })
    .await;
    state.retire();
}
