//! [`AsyncBufReadExt`] and its futures.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{io, mem};

use super::uninit::poll_fill_buf_once;
use super::{Lines, Split, append_utf8, futures, retry_interrupted, scratch_for};
use crate::io::AsyncBufRead;

/// Async methods for every [`AsyncBufRead`].
pub trait AsyncBufReadExt: AsyncBufRead {
    /// Appends bytes to `buf` up to and including `byte`, or to the end, and returns how many.
    ///
    /// # Cancel safety
    ///
    /// What was read so far is in `buf`, and another call carries on from there.
    fn read_until<'a>(&'a mut self, byte: u8, buf: &'a mut Vec<u8>) -> ReadUntil<'a, Self>
    where
        Self: Unpin,
    {
        ReadUntil {
            reader: self,
            delimiter: byte,
            start: buf.len(),
            buf,
        }
    }

    /// Appends a line and its `\n` to `buf`, and returns its length. A line that is not UTF-8 is an
    /// error, and leaves `buf` as it was.
    ///
    /// # Cancel safety
    ///
    /// The part of the line that was read is lost. [`lines`](Self::lines) keeps it.
    fn read_line<'a>(&'a mut self, buf: &'a mut String) -> ReadLine<'a, Self>
    where
        Self: Unpin,
    {
        ReadLine {
            reader: self,
            bytes: scratch_for(buf),
            text: buf,
        }
    }

    /// The parts of the stream between occurrences of `byte`.
    fn split(self, byte: u8) -> Split<Self>
    where
        Self: Sized + Unpin,
    {
        Split::new(self, byte)
    }

    /// The lines of the stream, without their `\n` or `\r\n`.
    fn lines(self) -> Lines<Self>
    where
        Self: Sized,
    {
        Lines::new(self)
    }

    /// The buffered bytes, after reading more if there were none. It is cancel safe.
    fn fill_buf(&mut self) -> FillBuf<'_, Self>
    where
        Self: Unpin,
    {
        FillBuf { reader: Some(self) }
    }

    /// Discards the first `amt` of the bytes that [`fill_buf`](Self::fill_buf) showed.
    fn consume(&mut self, amt: usize)
    where
        Self: Unpin,
    {
        AsyncBufRead::consume(Pin::new(self), amt);
    }
}

impl<R: AsyncBufRead + ?Sized> AsyncBufReadExt for R {}

futures! {
    ReadUntil['a, R: ?Sized]['a, R] {
        reader: &'a mut R,
        delimiter: u8,
        buf: &'a mut Vec<u8>,
        start: usize,
    }
    where [R: AsyncBufRead + Unpin] -> usize = |this, cx| {
        ready!(poll_until(Pin::new(&mut *this.reader), cx, this.delimiter, this.buf))?;
        Poll::Ready(Ok(this.buf.len() - this.start))
    }

    ReadLine['a, R: ?Sized]['a, R] { reader: &'a mut R, bytes: Vec<u8>, text: &'a mut String }
    where [R: AsyncBufRead + Unpin] -> usize = |this, cx| {
        let read = ready!(poll_until(Pin::new(&mut *this.reader), cx, b'\n', &mut this.bytes));
        let len = this.bytes.len();
        let appended = append_utf8(this.text, mem::take(&mut this.bytes));
        Poll::Ready(read.and(appended).map(|()| len))
    }

    FillBuf['a, R: ?Sized]['a, R] { reader: Option<&'a mut R> }
    where [R: AsyncBufRead + Unpin] -> &'a [u8] = |this, cx| {
        poll_fill_buf_once(&mut this.reader, cx)
    }
}

/// Appends to `buf` up to and including `delimiter`, or to the end of the stream.
pub(super) fn poll_until<R: AsyncBufRead + ?Sized>(
    mut reader: Pin<&mut R>,
    cx: &mut Context<'_>,
    delimiter: u8,
    buf: &mut Vec<u8>,
) -> Poll<io::Result<()>> {
    let mut step = |cx: &mut Context<'_>| {
        let available = ready!(reader.as_mut().poll_fill_buf(cx))?;
        let end = memchr::memchr(delimiter, available).map(|index| index + 1);
        let len = end.unwrap_or(available.len());
        buf.extend_from_slice(&available[..len]);
        AsyncBufRead::consume(reader.as_mut(), len);
        Poll::Ready(Ok(end.is_some() || len == 0))
    };
    while !ready!(retry_interrupted(cx, &mut step))? {}
    Poll::Ready(Ok(()))
}
