//! The transport under h2, which notes the frames that pass.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker, ready};

use bytes::{Buf, Bytes};
use futures_io::AsyncWrite;
use tokio::io::ReadBuf;
use wakeline_core::util::lock;

use super::connection::ConnectionState;
use super::flood::FloodGuard;
use super::frames::{Boundary, DATA, Frame, GOAWAY, HEADERS, RST_STREAM, Scanner};
use crate::error::Error;
use crate::transport::Transport;

/// h2 reads for as long as there is input. After this many reads its poll is made to return.
const READS_PER_POLL: usize = 2;

/// What has happened to the streams since the connection's task last looked.
#[derive(Default)]
pub(super) struct Traffic {
    /// The frames that the kernel has taken.
    pub(super) sent: Vec<Frame>,
    pub(super) received: Vec<Frame>,
    /// Whether the kernel took all that had been written, at some point.
    pub(super) has_flushed: bool,
    /// Whether it takes no more for now.
    pub(super) is_blocked: bool,
}

impl Traffic {
    /// Swaps the lists with the empty ones of `other`, so that neither allocates again.
    pub(super) fn move_to(&mut self, other: &mut Self) {
        std::mem::swap(self, other);
        self.is_blocked = other.is_blocked;
    }
}

pub(super) struct Socket {
    pub(super) transport: Transport,
    state: Arc<ConnectionState>,
    /// Polls the connection's task. The waker that h2 passes down only sets a flag.
    pub(super) waker: Option<Waker>,
    guard: FloodGuard,
    incoming: Scanner,
    outgoing: Scanner,
    pub(super) traffic: Traffic,
    /// Written, but perhaps still in a buffer of TLS.
    unflushed: Vec<Frame>,
    pub(super) has_sent_data: bool,
    /// Received, and not yet taken by h2.
    input: Bytes,
    reads: usize,
    /// Reported at the end of the input: responses and a GOAWAY may still be there to read.
    write_error: Option<io::Error>,
}

impl Socket {
    pub(super) fn new(
        transport: Transport,
        state: Arc<ConnectionState>,
        guard: FloodGuard,
    ) -> Self {
        Self {
            transport,
            state,
            waker: None,
            guard,
            incoming: Scanner::default(),
            outgoing: Scanner::for_client(),
            traffic: Traffic::default(),
            unflushed: Vec::new(),
            has_sent_data: false,
            input: Bytes::new(),
            reads: 0,
            write_error: None,
        }
    }

    /// Reads once. No bytes means the end.
    pub(super) fn poll_receive(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<Bytes>> {
        let waker = self.waker.as_ref().unwrap_or(cx.waker());
        self.reads += 1;
        let read = if self.reads > READS_PER_POLL {
            waker.wake_by_ref();
            Poll::Pending
        } else {
            self.transport.poll_receive(&mut Context::from_waker(waker))
        };
        if read.is_pending() {
            self.reads = 0;
        }
        read
    }

    fn poll_input(&mut self, cx: &mut Context<'_>) -> Poll<Result<Bytes, Error>> {
        let failed = |cause| Error::transport("the HTTP/2 connection failed", cause);
        let input = match ready!(self.poll_receive(cx)) {
            // HTTP/2 marks the end of each response, so a missing close_notify hides nothing.
            Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => Bytes::new(),
            read => read.map_err(failed)?,
        };
        if input.is_empty() {
            self.state.lose();
            return Poll::Ready(self.write_error.take().map(failed).map_or(Ok(input), Err));
        }
        self.state.reads.fetch_add(1, Relaxed);
        let mut rest = &input[..];
        while let Some(boundary) = self.incoming.next(&mut rest) {
            match boundary {
                Boundary::Start(frame) => self.guard.inspect(frame)?,
                Boundary::End(frame) if frame.kind() == GOAWAY => self.state.retire(),
                Boundary::End(frame) if moves_stream(frame) => {
                    self.state
                        .has_responded
                        .fetch_or(frame.kind() == HEADERS, Relaxed);
                    self.traffic.received.push(frame);
                }
                Boundary::End(_) => {}
            }
        }
        Poll::Ready(Ok(input))
    }

    fn note_written(&mut self, mut bytes: &[u8]) {
        while let Some(boundary) = self.outgoing.next(&mut bytes) {
            if let Boundary::End(frame) = boundary
                && moves_stream(frame)
            {
                if frame.kind() == HEADERS {
                    self.state.last_written.fetch_max(frame.stream(), SeqCst);
                }
                self.has_sent_data |= frame.kind() == DATA;
                self.unflushed.push(frame);
            }
        }
    }

    /// Runs an output operation. `None` if the connection is lost, and its output is discarded.
    fn output<T>(
        &mut self,
        cx: &mut Context<'_>,
        operation: impl FnOnce(Pin<&mut Transport>, &mut Context<'_>) -> Poll<io::Result<T>>,
    ) -> Poll<Option<T>> {
        if self.state.is_lost.load(SeqCst) {
            return Poll::Ready(None);
        }
        let cx = &mut Context::from_waker(self.waker.as_ref().unwrap_or(cx.waker()));
        let outcome = operation(Pin::new(&mut self.transport), cx);
        self.traffic.is_blocked = outcome.is_pending();
        let outcome = ready!(outcome).map_err(|cause| {
            self.write_error = Some(cause);
            self.state.lose();
        });
        Poll::Ready(outcome.ok())
    }
}

fn moves_stream(frame: Frame) -> bool {
    matches!(frame.kind(), DATA | HEADERS | RST_STREAM)
}

/// Gives a socket the I/O traits that h2 takes, which are tokio's.
pub(super) struct Adapter(pub(super) Arc<Mutex<Socket>>);

impl tokio::io::AsyncRead for Adapter {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let socket = &mut *lock(&self.0);
        if socket.input.is_empty() {
            socket.input = ready!(socket.poll_input(cx)).map_err(|error| {
                socket.state.fail(error);
                io::ErrorKind::ConnectionAborted
            })?;
        }
        let count = socket.input.len().min(buffer.remaining());
        buffer.put_slice(&socket.input[..count]);
        socket.input.advance(count);
        if socket.input.is_empty() {
            // Frees the allocation, which an idle connection would keep.
            socket.input = Bytes::new();
        }
        Poll::Ready(Ok(()))
    }
}

impl tokio::io::AsyncWrite for Adapter {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        data: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(data)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let mut socket = lock(&self.0);
        let written = ready!(socket.output(cx, |it, cx| it.poll_write_vectored(cx, parts)));
        let Some(written) = written else {
            return Poll::Ready(Ok(parts.iter().map(|part| part.len()).sum()));
        };
        let mut left = written;
        for part in parts {
            let count = left.min(part.len());
            socket.note_written(&part[..count]);
            left -= count;
        }
        Poll::Ready(Ok(written))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let socket = &mut *lock(&self.0);
        if ready!(socket.output(cx, AsyncWrite::poll_flush)).is_some() {
            socket.traffic.sent.append(&mut socket.unflushed);
            socket.traffic.has_flushed = true;
        }
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        lock(&self.0)
            .output(cx, AsyncWrite::poll_close)
            .map(|_| Ok(()))
    }
}
