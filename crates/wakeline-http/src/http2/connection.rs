//! A connection, and the state that its requests share with the task that drives it.

use std::future::poll_fn;
use std::mem;
use std::net::SocketAddr;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::task::{Poll, Wake};
use std::time::Duration;

use bytes::Bytes;
use h2::client::SendRequest;
use wakeline_core::util::lock;
use wakeline_core::wait::{self, Wait};

use super::Affinity;
use super::driver::Driver;
use super::flood::FloodGuard;
use super::keep_alive::KeepAlive;
use super::socket::{Adapter, Socket};
use super::streams::{Slot, Streams};
use super::windows::{MAX_WINDOW, NARROW, Windows};
use crate::background::{BackgroundTask, OnWake};
use crate::error::{Error, Result};
use crate::timeouts::{Phase, RequestTimer, Timeouts, yield_to_timeouts};
use crate::transport::Transport;

/// The most of one request's body that waits in memory for the socket.
const SEND_BUFFER: usize = 128 << 10;

/// The most that h2 may spend on keeping track of small DATA frames that nobody has read.
const SMALL_FRAME_OVERHEAD: usize = 64 << 20;

/// How many cancelled streams h2 remembers. It takes late frames on others for errors of the server.
const CANCELLED_STREAMS: usize = 4096;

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
    socket: Weak<Mutex<Socket>>,
    pub(super) state: Arc<ConnectionState>,
    pub(crate) peer: Option<SocketAddr>,
    /// A response flushes after it has given back this much window, before the server has to stop.
    pub(super) window_step: usize,
    /// Whether the window is so small that the server may be waiting for one response's share of it.
    pub(super) has_small_window: bool,
}

#[derive(Default)]
pub(super) struct ConnectionState {
    /// h2 has frames to send.
    pub(super) needs_flush: AtomicBool,
    /// A ping should test whether the server is still there.
    pub(super) needs_probe: AtomicBool,
    /// It takes no new streams.
    retired: AtomicBool,
    /// Why it ended, where h2's errors would not say.
    pub(super) failure: OnceLock<Error>,
    /// The server has closed it, or a write has failed. Its output is discarded.
    pub(super) is_lost: AtomicBool,
    /// No request can use it any more.
    pub(super) is_dropped: AtomicBool,
    /// The requests that hold a lease.
    pub(super) users: AtomicUsize,
    pub(super) streams: Arc<Streams>,
    /// Whether the server has answered a request.
    pub(super) has_responded: AtomicBool,
    /// The highest stream whose head has been written. The server knows of no higher one.
    pub(super) last_written: AtomicU32,
    /// Counts the reads from the socket.
    pub(super) reads: AtomicUsize,
}

impl ConnectionState {
    pub(super) fn is_retired(&self) -> bool {
        self.retired.load(SeqCst)
    }

    pub(super) fn retire(&self) {
        self.retired.store(true, SeqCst);
    }

    pub(super) fn lose(&self) {
        self.retire();
        self.is_lost.store(true, SeqCst);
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
        let windows = Windows::new(options);
        let window_step = windows.stream.min(NARROW) as usize / 8;
        // h2 reports an oversized head as a mere protocol error, so its limit is only a backstop.
        let max_block = max_head_size.saturating_mul(2).saturating_add(64 << 10);
        let mut builder = h2::client::Builder::new();
        builder
            .enable_push(false)
            .initial_window_size(windows.stream)
            .initial_connection_window_size(windows.connection)
            .max_concurrent_reset_streams(CANCELLED_STREAMS)
            .max_header_list_size(max_block.min(MAX_WINDOW as usize) as u32)
            .max_send_buffer_size(SEND_BUFFER)
            .data_frame_budget(SMALL_FRAME_OVERHEAD)
            // Until the server has stated its limit, a second stream might be refused.
            .initial_max_send_streams(1);
        if let Some(size) = options.max_frame_size {
            builder.max_frame_size(size);
        }

        let state = Arc::<ConnectionState>::default();
        let guard = FloodGuard::new(max_head_size, max_block);
        let socket = Arc::new(Mutex::new(Socket::new(transport, state.clone(), guard)));
        let handshake = builder.handshake(Adapter(socket.clone())).await;
        let (sender, mut h2) =
            handshake.map_err(|cause| super::error::convert(cause, &state, "start HTTP/2"))?;
        let driver = Driver {
            keep_alive: KeepAlive::new(options, h2.ping_pong().expect("it is taken once")),
            h2,
            socket: socket.clone(),
            state: state.clone(),
            windows,
        };
        let affinity = Arc::new(Affinity::here());
        let task = BackgroundTask::new(OnWake::Inline(affinity.clone()), driver.run());
        task.run();
        Ok(Self {
            sender: Some(sender),
            task,
            affinity,
            socket: Arc::downgrade(&socket),
            state,
            peer,
            window_step,
            has_small_window: options.connection_window.is_some(),
        })
    }

    /// Waits until a request can be written at once, or the connection is retired. As in the pool,
    /// a queue that moves is no timeout.
    pub(crate) async fn reserve_stream(&self, timeouts: &Timeouts) -> Result<Slot> {
        let limit = || {
            self.sender
                .as_ref()
                .map_or(0, SendRequest::current_max_send_streams)
        };
        let mut slot = Slot::new(self.state.streams.clone(), limit);
        if slot.is_queued() {
            Box::pin(self.queue(&mut slot, timeouts)).await?;
        }
        Ok(slot)
    }

    async fn queue(&self, slot: &mut Slot, timeouts: &Timeouts) -> Result<()> {
        let streams = &self.state.streams;
        let mut timer = RequestTimer::new(*timeouts);
        let mut seen = (streams.progress(), self.send_queue_length());
        let mut silence = Silence::begin(self);
        poll_fn(|cx| {
            if slot.poll_turn(cx).is_ready() {
                return Poll::Ready(Ok(()));
            }
            self.prepare_to_wait();
            wait::note(Wait::SOCKET_READ);
            let phase = if streams.is_blocked() {
                Phase::Upload
            } else {
                Phase::StreamLimit(streams.limit())
            };
            let expired = timer.poll_expired_sampling(cx, phase, || {
                let now = (streams.progress(), self.send_queue_length());
                let before = mem::replace(&mut seen, now);
                now.0 != before.0 || now.1 < before.1
            });
            expired.map(Err)
        })
        .await?;
        silence.reads = None;
        yield_to_timeouts().await;
        Ok(())
    }

    /// A handle for one request. h2 lets each handle queue only one stream.
    pub(super) fn sender(&self) -> SendRequest<Bytes> {
        self.sender.clone().expect("it is not being dropped")
    }

    pub(crate) fn accepts_streams(&self) -> bool {
        !self.state.is_retired()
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

    /// For a request that gives up. If nothing has arrived since the count of reads was `reads`, the
    /// connection may be dead.
    pub(super) fn probe_if_silent(&self, reads: usize) {
        if self.state.reads.load(Relaxed) == reads {
            self.state.needs_probe.store(true, SeqCst);
            self.task.run();
        }
    }

    /// The bytes of all streams that the kernel has not had acknowledged.
    pub(super) fn send_queue_length(&self) -> u64 {
        let socket = self.socket.upgrade();
        socket.map_or(0, |socket| lock(&socket).transport.send_queue_length())
    }

    /// Makes the next flush see a close that no reactor has reported yet, before it writes.
    pub(super) fn refresh(&self) {
        if let Some(socket) = self.socket.upgrade() {
            lock(&socket).transport.refresh();
        }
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
        self.sender = None;
        self.state.is_dropped.store(true, SeqCst);
        self.task.run();
    }
}

/// Probes the connection if a request leaves its queue before its turn.
struct Silence<'a> {
    connection: &'a Http2Connection,
    reads: Option<usize>,
}

impl<'a> Silence<'a> {
    fn begin(connection: &'a Http2Connection) -> Self {
        let reads = Some(connection.state.reads.load(Relaxed));
        Self { connection, reads }
    }
}

impl Drop for Silence<'_> {
    fn drop(&mut self) {
        if let Some(reads) = self.reads {
            self.connection.probe_if_silent(reads);
        }
    }
}
