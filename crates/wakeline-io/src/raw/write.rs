//! The futures that write.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_io::AsyncWrite;

use super::retry_interrupted;

futures! {
    /// Writes once.
    Write['a, W]['a, W] { writer: W, bytes: &'a [u8] }
    where [W: AsyncWrite + Unpin] -> usize = |this, cx| {
        Pin::new(&mut this.writer).poll_write(cx, this.bytes)
    }

    /// Writes once, from several buffers.
    WriteVectored['a, 'b, W]['a, 'b, W] { writer: W, slices: &'a [IoSlice<'b>] }
    where [W: AsyncWrite + Unpin] -> usize = |this, cx| {
        Pin::new(&mut this.writer).poll_write_vectored(cx, this.slices)
    }

    /// Writes all of the bytes `B`.
    WriteAll[W, B][W, B] { writer: W, bytes: B, written: usize }
    where [W: AsyncWrite + Unpin, B: AsRef<[u8]>] -> () = |this, cx| {
        let mut writer = Pin::new(&mut this.writer);
        while let rest @ [_, ..] = &this.bytes.as_ref()[this.written..] {
            this.written += ready!(poll_write_some(cx, |cx| writer.as_mut().poll_write(cx, rest)))?;
        }
        Poll::Ready(Ok(()))
    }

    /// Flushes a writer.
    Flush[W][W] { writer: W }
    where [W: AsyncWrite + Unpin] -> () = |this, cx| {
        Pin::new(&mut this.writer).poll_flush(cx)
    }

    /// Closes a writer.
    Close[W][W] { writer: W }
    where [W: AsyncWrite + Unpin] -> () = |this, cx| {
        Pin::new(&mut this.writer).poll_close(cx)
    }
}

impl<'a, W> Write<'a, W> {
    /// A write of `bytes`.
    pub fn new(writer: W, bytes: &'a [u8]) -> Self {
        Self { writer, bytes }
    }
}

impl<'a, 'b, W> WriteVectored<'a, 'b, W> {
    /// A write of `slices`.
    pub fn new(writer: W, slices: &'a [IoSlice<'b>]) -> Self {
        Self { writer, slices }
    }
}

impl<W, B> WriteAll<W, B> {
    /// Writes of `bytes`.
    pub fn new(writer: W, bytes: B) -> Self {
        Self {
            writer,
            bytes,
            written: 0,
        }
    }
}

impl<W> Flush<W> {
    /// A flush of `writer`.
    pub fn new(writer: W) -> Self {
        Self { writer }
    }
}

impl<W> Close<W> {
    /// A close of `writer`.
    pub fn new(writer: W) -> Self {
        Self { writer }
    }
}

/// Writes at least one byte with `write`, or fails.
#[inline]
pub fn poll_write_some(
    cx: &mut Context<'_>,
    write: impl FnMut(&mut Context<'_>) -> Poll<io::Result<usize>>,
) -> Poll<io::Result<usize>> {
    Poll::Ready(match ready!(retry_interrupted(cx, write))? {
        0 => Err(io::ErrorKind::WriteZero.into()),
        written => Ok(written),
    })
}
