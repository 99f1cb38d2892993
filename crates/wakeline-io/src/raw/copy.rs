//! Copying from a reader to a writer.
//!
//! Every copy spends the task's budget, and flushes the writer before it waits for the reader: the
//! next bytes may be a peer's answer to those that a buffering writer still holds.

use std::future::poll_fn;
use std::ops::Range;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{fmt, io};

use futures_io::{AsyncBufRead, AsyncRead, AsyncWrite};
use pin_project_lite::pin_project;
use wakeline_core::budget;

use super::{DEFAULT_CAPACITY, poll_write_some, retry_interrupted};

/// The size to which a buffer grows under traffic. `splice` and `sendfile` gained under 5% on it.
const LARGE_CAPACITY: usize = 64 * 1024;

/// The full reads in a row after which it grows. One alone may be a message of just that size.
const FULL_READS_TO_GROW: u8 = 2;

/// A copy through a buffer of its own.
pub struct Transfer {
    buffer: Box<[u8]>,
    unwritten: Range<usize>,
    /// How many reads in a row have filled the buffer, if its size follows the traffic.
    full_reads: Option<u8>,
    reads_ahead: bool,
    reader_ended: bool,
    output: Output,
}

impl Transfer {
    /// Its buffer has 8 KiB. It grows to 64 KiB while reads fill it, and shrinks again whenever the
    /// reader has to wait.
    pub fn adaptive() -> Self {
        Self {
            full_reads: Some(0),
            ..Self::with_capacity(DEFAULT_CAPACITY)
        }
    }

    /// Its buffer has `capacity` bytes, and one at least.
    pub fn with_capacity(capacity: usize) -> Self {
        Self {
            buffer: vec![0; capacity.max(1)].into(),
            unwritten: 0..0,
            full_reads: None,
            reads_ahead: false,
            reader_ended: false,
            output: Output::default(),
        }
    }

    /// Makes it read on while the writer is stalled. A failure of the reader then ends the copy at
    /// once, and the bytes that wait for the writer are lost.
    #[must_use]
    pub fn reading_ahead(mut self) -> Self {
        self.reads_ahead = true;
        self
    }

    /// Ready with the number of bytes, once all of `reader` has been written and flushed.
    pub fn poll_copy(
        &mut self,
        cx: &mut Context<'_>,
        reader: &mut (impl AsyncRead + Unpin + ?Sized),
        writer: &mut (impl AsyncWrite + Unpin + ?Sized),
    ) -> Poll<io::Result<u64>> {
        loop {
            ready!(budget::poll_proceed(cx));
            if !self.unwritten.is_empty() {
                let bytes = &self.buffer[self.unwritten.clone()];
                let Poll::Ready(len) = self.output.poll_write(cx, writer, bytes)? else {
                    let has_room = self.unwritten.end < self.buffer.len();
                    if self.reads_ahead && has_room && !self.reader_ended {
                        ready!(self.poll_fill(cx, reader))?;
                    }
                    return Poll::Pending;
                };
                self.unwritten.start += len;
            } else if self.reader_ended {
                return self.output.poll_finish(cx, writer);
            } else if self.poll_refill(cx, reader)?.is_pending() {
                return self.output.flush_and_wait(cx, writer);
            }
        }
    }

    /// Reads into the buffer once it is empty, which is when its size can change.
    fn poll_refill(
        &mut self,
        cx: &mut Context<'_>,
        reader: &mut (impl AsyncRead + Unpin + ?Sized),
    ) -> Poll<io::Result<()>> {
        let was_full = self.unwritten.end == self.buffer.len();
        self.unwritten = 0..0;
        let Some(full_reads) = &mut self.full_reads else {
            return self.poll_fill(cx, reader);
        };
        *full_reads = if was_full {
            full_reads.saturating_add(1)
        } else {
            0
        };
        if *full_reads >= FULL_READS_TO_GROW {
            self.resize(LARGE_CAPACITY);
        }
        let filled = self.poll_fill(cx, reader);
        if filled.is_pending() {
            self.resize(DEFAULT_CAPACITY);
        }
        filled
    }

    fn resize(&mut self, capacity: usize) {
        if self.buffer.len() != capacity {
            self.buffer = vec![0; capacity].into();
        }
    }

    fn poll_fill(
        &mut self,
        cx: &mut Context<'_>,
        reader: &mut (impl AsyncRead + Unpin + ?Sized),
    ) -> Poll<io::Result<()>> {
        let free = &mut self.buffer[self.unwritten.end..];
        let read = |cx: &mut Context<'_>| Pin::new(&mut *reader).poll_read(cx, free);
        let len = ready!(retry_interrupted(cx, read));
        let has_bytes = matches!(len, Ok(1..));
        if !has_bytes {
            // No write follows to spend for this read.
            budget::spend();
        }
        self.unwritten.end += len?;
        self.reader_ended = !has_bytes;
        Poll::Ready(Ok(()))
    }
}

impl fmt::Debug for Transfer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transfer")
            .field("copied", &self.output.total)
            .field("buffered", &self.unwritten.len())
            .finish()
    }
}

pin_project! {
    /// Copies straight from a reader's own buffer.
    #[derive(Debug)]
    #[must_use = "futures do nothing unless awaited"]
    pub struct CopyBuf<'a, R, W: ?Sized> {
        #[pin]
        reader: R,
        writer: &'a mut W,
        reader_ended: bool,
        output: Output,
    }
}

impl<'a, R, W: ?Sized> CopyBuf<'a, R, W> {
    pub(crate) fn new(reader: R, writer: &'a mut W) -> Self {
        Self {
            reader,
            writer,
            reader_ended: false,
            output: Output::default(),
        }
    }
}

impl<R: AsyncBufRead, W: AsyncWrite + Unpin + ?Sized> Future for CopyBuf<'_, R, W> {
    type Output = io::Result<u64>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<u64>> {
        let mut this = self.project();
        while !*this.reader_ended {
            ready!(budget::poll_proceed(cx));
            match this.reader.as_mut().poll_fill_buf(cx) {
                Poll::Ready(Ok(bytes @ [_, ..])) => {
                    let len = ready!(this.output.poll_write(cx, this.writer, bytes))?;
                    this.reader.as_mut().consume(len);
                }
                Poll::Ready(no_bytes) => {
                    budget::spend();
                    match no_bytes {
                        Ok(_) => *this.reader_ended = true,
                        Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                        Err(error) => return Poll::Ready(Err(error)),
                    }
                }
                Poll::Pending => return this.output.flush_and_wait(cx, this.writer),
            }
        }
        this.output.poll_finish(cx, this.writer)
    }
}

/// Copies from `a` to `b` through `forth`, and from `b` to `a` through `back`, and returns the two
/// counts. When one side ends, the other is closed for writing. The first error stops both.
pub async fn transfer_both_ways<A, B>(
    a: &mut A,
    b: &mut B,
    forth: Transfer,
    back: Transfer,
) -> io::Result<(u64, u64)>
where
    A: AsyncRead + AsyncWrite + Unpin + ?Sized,
    B: AsyncRead + AsyncWrite + Unpin + ?Sized,
{
    let mut forth = Direction::Copying(forth);
    let mut back = Direction::Copying(back);
    // They take turns to go first, or one that is always ready would spend the whole budget.
    let mut order = [true, false];
    poll_fn(|cx| {
        for a_to_b in order {
            let _ = if a_to_b {
                forth.poll(cx, a, b)?
            } else {
                back.poll(cx, b, a)?
            };
        }
        order.reverse();
        match (&forth, &back) {
            (Direction::Done(sent), Direction::Done(returned)) => {
                Poll::Ready(Ok((*sent, *returned)))
            }
            _ => Poll::Pending,
        }
    })
    .await
}

/// One direction of [`transfer_both_ways`].
enum Direction {
    Copying(Transfer),
    Closing(u64),
    Done(u64),
}

impl Direction {
    fn poll(
        &mut self,
        cx: &mut Context<'_>,
        reader: &mut (impl AsyncRead + Unpin + ?Sized),
        writer: &mut (impl AsyncWrite + Unpin + ?Sized),
    ) -> Poll<io::Result<()>> {
        if let Self::Copying(transfer) = self {
            *self = Self::Closing(ready!(transfer.poll_copy(cx, reader, writer))?);
        }
        if let Self::Closing(total) = *self {
            ready!(Pin::new(writer).poll_close(cx))?;
            *self = Self::Done(total);
        }
        Poll::Ready(Ok(()))
    }
}

/// What has gone to a writer.
#[derive(Debug, Default)]
struct Output {
    total: u64,
    unflushed: bool,
}

impl Output {
    fn poll_write(
        &mut self,
        cx: &mut Context<'_>,
        writer: &mut (impl AsyncWrite + Unpin + ?Sized),
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let write = |cx: &mut Context<'_>| Pin::new(&mut *writer).poll_write(cx, bytes);
        let written = ready!(poll_write_some(cx, write));
        // A large write costs more, so that a poll does not last longer as the buffer grows.
        let len = written.as_ref().map_or(1, |len| LARGE_CAPACITY.min(*len));
        (0..len.div_ceil(DEFAULT_CAPACITY)).for_each(|_| budget::spend());
        Poll::Ready(written.inspect(|len| {
            self.total += *len as u64;
            self.unflushed = true;
        }))
    }

    /// For when the reader is pending. It is ready only with an error.
    fn flush_and_wait<T>(
        &mut self,
        cx: &mut Context<'_>,
        writer: &mut (impl AsyncWrite + Unpin + ?Sized),
    ) -> Poll<io::Result<T>> {
        if self.unflushed {
            ready!(self.poll_finish(cx, writer))?;
        }
        Poll::Pending
    }

    fn poll_finish(
        &mut self,
        cx: &mut Context<'_>,
        writer: &mut (impl AsyncWrite + Unpin + ?Sized),
    ) -> Poll<io::Result<u64>> {
        ready!(Pin::new(writer).poll_flush(cx))?;
        self.unflushed = false;
        Poll::Ready(Ok(self.total))
    }
}
