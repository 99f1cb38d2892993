//! [`AsyncBufReadExt`].

use std::pin::Pin;

use wakeline_io::raw::{FillBuf, ReadLine, ReadUntil};

use super::{Lines, Split, ToLayer};
use crate::io::AsyncBufRead;

/// Async methods for every [`AsyncBufRead`].
pub trait AsyncBufReadExt: AsyncBufRead {
    /// Appends bytes to `buf` up to and including `byte`, or to the end, and returns how many.
    ///
    /// # Cancel safety
    ///
    /// What was read so far is in `buf`, and another call carries on from there.
    fn read_until<'a>(
        &'a mut self,
        byte: u8,
        buf: &'a mut Vec<u8>,
    ) -> ReadUntil<'a, ToLayer<&'a mut Self>>
    where
        Self: Unpin,
    {
        ReadUntil::new(ToLayer(self), byte, buf)
    }

    /// Appends a line and its `\n` to `buf`, and returns its length. A line that is not UTF-8 is an
    /// error, and leaves `buf` as it was.
    ///
    /// # Cancel safety
    ///
    /// The part of the line that was read is lost. [`lines`](Self::lines) keeps it.
    fn read_line<'a>(&'a mut self, buf: &'a mut String) -> ReadLine<'a, ToLayer<&'a mut Self>>
    where
        Self: Unpin,
    {
        ReadLine::new(ToLayer(self), buf)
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
        FillBuf::new(self, |reader, cx| Pin::new(reader).poll_fill_buf(cx))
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
