//! Copying from a reader to a writer.
//!
//! Every copy spends the task's budget, and flushes the writer before it waits for the reader: the
//! next bytes may be a peer's answer to those that a buffering writer still holds.

use std::future::poll_fn;
use std::io;
use std::ops::Range;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use wakeline_core::budget;

use super::read_ext::poll_read_slice;
use super::{DEFAULT_CAPACITY, retry_interrupted, write_some};
use crate::io::{AsyncBufRead, AsyncRead, AsyncWrite};

/// Copies the rest of `reader` to `writer`, flushes that, and returns the number of bytes.
///
/// # Cancel safety
///
/// Not cancel safe: bytes that were read and not yet written are lost.
pub async fn copy<'a, R, W>(reader: &'a mut R, writer: &'a mut W) -> io::Result<u64>
where
    R: AsyncRead + Unpin + ?Sized,
    W: AsyncWrite + Unpin + ?Sized,
{
    let mut transfer = Transfer::new(DEFAULT_CAPACITY);
    poll_fn(|cx| transfer.poll_copy(cx, reader, writer)).await
}

/// [`copy`], straight from the reader's own buffer.
///
/// # Cancel safety
///
/// Bytes leave the reader only as they are written, so only their count is lost.
pub async fn copy_buf<'a, R, W>(reader: &'a mut R, writer: &'a mut W) -> io::Result<u64>
where
    R: AsyncBufRead + Unpin + ?Sized,
    W: AsyncWrite + Unpin + ?Sized,
{
    let (mut reader, mut output) = (Pin::new(reader), Output::default());
    let poll_copy = |cx: &mut Context<'_>| loop {
        ready!(budget::poll_proceed(cx));
        let len = match reader.as_mut().poll_fill_buf(cx) {
            Poll::Ready(Ok([])) => return Poll::Ready(Ok(())),
            Poll::Ready(Ok(bytes)) => ready!(output.poll_write(cx, writer, bytes))?,
            Poll::Ready(Err(error)) if error.kind() == io::ErrorKind::Interrupted => {
                budget::spend();
                continue;
            }
            Poll::Ready(Err(error)) => return Poll::Ready(Err(error)),
            Poll::Pending => return output.flush_and_wait(cx, writer),
        };
        reader.as_mut().consume(len);
    };
    poll_fn(poll_copy).await?;
    poll_fn(|cx| output.poll_finish(cx, writer)).await
}

/// Copies from `a` to `b` and from `b` to `a` until both have ended, and returns the two counts in
/// that order.
///
/// When one side ends, the other is shut down and the opposite direction goes on. The first error
/// stops both. It is as cancel safe as [`copy`].
pub async fn copy_bidirectional<A, B>(a: &mut A, b: &mut B) -> io::Result<(u64, u64)>
where
    A: AsyncRead + AsyncWrite + Unpin + ?Sized,
    B: AsyncRead + AsyncWrite + Unpin + ?Sized,
{
    copy_bidirectional_with_sizes(a, b, DEFAULT_CAPACITY, DEFAULT_CAPACITY).await
}

/// [`copy_bidirectional`], with buffers of these sizes, or of one byte for a size of zero.
pub async fn copy_bidirectional_with_sizes<A, B>(
    a: &mut A,
    b: &mut B,
    a_to_b_buf_size: usize,
    b_to_a_buf_size: usize,
) -> io::Result<(u64, u64)>
where
    A: AsyncRead + AsyncWrite + Unpin + ?Sized,
    B: AsyncRead + AsyncWrite + Unpin + ?Sized,
{
    let mut forth = Direction::Copying(Transfer::new(a_to_b_buf_size));
    let mut back = Direction::Copying(Transfer::new(b_to_a_buf_size));
    let mut back_first = false;
    poll_fn(|cx| {
        // They take turns to go first, or one that is always ready would spend the whole budget.
        let early = if back_first {
            Some(back.poll(cx, b, a)?)
        } else {
            None
        };
        back_first = !back_first;
        let sent = forth.poll(cx, a, b)?;
        let returned = match early {
            Some(returned) => returned,
            None => back.poll(cx, b, a)?,
        };
        Poll::Ready(Ok((ready!(sent), ready!(returned))))
    })
    .await
}

/// What has gone to a writer.
#[derive(Default)]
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
        let len = ready!(write_some(cx, |cx| Pin::new(&mut *writer).poll_write(cx, bytes)))?;
        budget::spend();
        self.total += len as u64;
        self.unflushed = true;
        Poll::Ready(Ok(len))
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

/// A copy through a buffer of its own.
struct Transfer {
    buffer: Box<[u8]>,
    unwritten: Range<usize>,
    reader_ended: bool,
    output: Output,
}

impl Transfer {
    fn new(capacity: usize) -> Self {
        Self {
            buffer: vec![0; capacity.max(1)].into(),
            unwritten: 0..0,
            reader_ended: false,
            output: Output::default(),
        }
    }

    fn poll_copy(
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
                    // Reading on makes the next write larger, and notices a reader that failed.
                    if !self.reader_ended && self.unwritten.end < self.buffer.len() {
                        ready!(self.poll_fill(cx, reader))?;
                    }
                    return Poll::Pending;
                };
                self.unwritten.start += len;
            } else if self.reader_ended {
                return self.output.poll_finish(cx, writer);
            } else {
                self.unwritten = 0..0;
                if self.poll_fill(cx, reader)?.is_pending() {
                    return self.output.flush_and_wait(cx, writer);
                }
            }
        }
    }

    fn poll_fill(
        &mut self,
        cx: &mut Context<'_>,
        reader: &mut (impl AsyncRead + Unpin + ?Sized),
    ) -> Poll<io::Result<()>> {
        let free = &mut self.buffer[self.unwritten.end..];
        let len = ready!(retry_interrupted(cx, |cx| poll_read_slice(
            reader, cx, free
        )))?;
        self.unwritten.end += len;
        self.reader_ended = len == 0;
        Poll::Ready(Ok(()))
    }
}

/// One direction of [`copy_bidirectional`].
enum Direction {
    Copying(Transfer),
    ShuttingDown(u64),
    Done(u64),
}

impl Direction {
    fn poll(
        &mut self,
        cx: &mut Context<'_>,
        reader: &mut (impl AsyncRead + Unpin + ?Sized),
        writer: &mut (impl AsyncWrite + Unpin + ?Sized),
    ) -> Poll<io::Result<u64>> {
        loop {
            *self = match self {
                Self::Copying(transfer) => {
                    Self::ShuttingDown(ready!(transfer.poll_copy(cx, reader, writer))?)
                }
                Self::ShuttingDown(total) => {
                    ready!(Pin::new(&mut *writer).poll_shutdown(cx))?;
                    Self::Done(*total)
                }
                Self::Done(total) => return Poll::Ready(Ok(*total)),
            };
        }
    }
}
