//! A transport under the I/O traits that h2 takes, which are tokio's.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};

use bytes::{Buf, Bytes};
use futures_io::AsyncWrite;
use tokio::io::ReadBuf;

use super::connection::ConnectionState;
use super::flood::FloodGuard;
use crate::error::Error;
use crate::transport::Transport;

/// h2 reads for as long as there is input. After this many reads its poll is made to return.
const READS_PER_POLL: usize = 2;

pub(super) struct Socket {
    transport: Transport,
    state: Arc<ConnectionState>,
    guard: FloodGuard,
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
        max_head_size: usize,
        max_block: usize,
    ) -> Self {
        Self {
            transport,
            state,
            guard: FloodGuard::new(max_head_size, max_block),
            input: Bytes::new(),
            reads: 0,
            write_error: None,
        }
    }

    fn poll_input(&mut self, cx: &mut Context<'_>) -> Poll<Result<Bytes, Error>> {
        let wanted = &self.state.wants_send_queue;
        if wanted.load(Relaxed) && wanted.swap(false, Relaxed) {
            let length = self.transport.send_queue_length();
            self.state.send_queue.store(length, Relaxed);
        }
        let waker = self.state.task_waker.get().unwrap_or(cx.waker());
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
        let failed = |cause| Error::transport("the HTTP/2 connection failed", cause);
        let input = match ready!(read) {
            // HTTP/2 marks the end of each response, so a missing close_notify hides nothing.
            Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => Bytes::new(),
            read => read.map_err(failed)?,
        };
        if let Some(cause) = self.write_error.take_if(|_| input.is_empty()) {
            return Poll::Ready(Err(failed(cause)));
        }
        self.state.reads.fetch_add(1, Relaxed);
        self.guard.inspect(&input)?;
        (self.state.has_responded).store(self.guard.has_seen_response, Relaxed);
        if self.guard.has_seen_goaway || input.is_empty() {
            self.state.retire();
        }
        Poll::Ready(Ok(input))
    }

    /// Runs an output operation. After a failure, it and all later ones return `discarded`.
    fn output<T>(
        &mut self,
        cx: &mut Context<'_>,
        discarded: T,
        operation: impl FnOnce(Pin<&mut Transport>, &mut Context<'_>) -> Poll<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        if self.write_error.is_none() {
            let waker = self.state.task_waker.get().unwrap_or(cx.waker());
            let cx = &mut Context::from_waker(waker);
            match ready!(operation(Pin::new(&mut self.transport), cx)) {
                Ok(done) => return Poll::Ready(Ok(done)),
                Err(cause) => self.write_error = Some(cause),
            }
            self.state.retire();
        }
        Poll::Ready(Ok(discarded))
    }
}

impl tokio::io::AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.input.is_empty() {
            self.input = ready!(self.poll_input(cx)).map_err(|error| {
                self.state.fail(error);
                io::ErrorKind::ConnectionAborted
            })?;
        }
        let count = self.input.len().min(buffer.remaining());
        buffer.put_slice(&self.input[..count]);
        self.input.advance(count);
        if self.input.is_empty() {
            // Frees the allocation, which an idle connection would keep.
            self.input = Bytes::new();
        }
        Poll::Ready(Ok(()))
    }
}

impl tokio::io::AsyncWrite for Socket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        data: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.output(cx, data.len(), |it, cx| it.poll_write(cx, data))
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let length = parts.iter().map(|part| part.len()).sum();
        self.output(cx, length, |it, cx| it.poll_write_vectored(cx, parts))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.output(cx, (), AsyncWrite::poll_flush)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.output(cx, (), AsyncWrite::poll_close)
    }
}
