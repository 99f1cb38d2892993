//! The extension traits. Their futures are in [`raw`](crate::raw).

use std::io::{self, IoSlice, IoSliceMut, SeekFrom};
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_io::{AsyncBufRead, AsyncRead, AsyncSeek, AsyncWrite};
use wakeline_core::budget;

use super::{Chain, Lines, MAX_TRANSFER, ReadHalf, Take, WriteHalf};
use crate::raw::{
    Close, FillBuf, Flush, Read, ReadBuf, ReadExact, ReadLine, ReadToEnd, ReadToString, ReadUntil,
    ReadVectored, Seek, Write, WriteAll, WriteVectored,
};

/// Async methods for every [`AsyncRead`].
pub trait AsyncReadExt: AsyncRead {
    /// Reads once, and returns how many bytes came. Zero is the end, unless `buf` is empty. It is
    /// cancel safe.
    fn read<'a>(&'a mut self, buf: &'a mut [u8]) -> Read<'a, &'a mut Self>
    where
        Self: Unpin,
    {
        Read::new(self, buf)
    }

    /// [`read`](Self::read) into several buffers, in order.
    fn read_vectored<'a, 'b>(
        &'a mut self,
        bufs: &'a mut [IoSliceMut<'b>],
    ) -> ReadVectored<'a, 'b, &'a mut Self>
    where
        Self: Unpin,
    {
        ReadVectored { reader: self, bufs }
    }

    /// Fills `buf`, or fails with [`UnexpectedEof`](io::ErrorKind::UnexpectedEof). If it is dropped,
    /// it may have filled a part.
    fn read_exact<'a>(&'a mut self, buf: &'a mut [u8]) -> ReadExact<&'a mut Self, &'a mut [u8], ()>
    where
        Self: Unpin,
    {
        ReadExact::new(self, buf, |_| ())
    }

    /// Appends the rest of the input to `buf`, and returns its length. If it fails or is dropped,
    /// `buf` has the bytes that were read until then.
    fn read_to_end<'a>(&'a mut self, buf: &'a mut Vec<u8>) -> ReadToEnd<'a, Self>
    where
        Self: Unpin,
    {
        ReadToEnd::new(self, read_zeroed, buf)
    }

    /// Appends the rest of the input to `buf`, and returns its length in bytes. If it fails, as it
    /// does on input that is not UTF-8, or is dropped, `buf` stays as it was and the input is lost.
    fn read_to_string<'a>(&'a mut self, buf: &'a mut String) -> ReadToString<'a, Self>
    where
        Self: Unpin,
    {
        ReadToString::new(self, read_zeroed, buf)
    }

    /// A reader that gives all of this one, and then all of `next`.
    fn chain<R: AsyncRead>(self, next: R) -> Chain<Self, R>
    where
        Self: Sized,
    {
        Chain::new(self, next)
    }

    /// A reader that ends after at most `limit` bytes of this one.
    fn take(self, limit: u64) -> Take<Self>
    where
        Self: Sized,
    {
        Take::new(self, limit)
    }

    /// The same as [`split`](super::split).
    fn split(self) -> (ReadHalf<Self>, WriteHalf<Self>)
    where
        Self: AsyncWrite + Sized,
    {
        super::split(self)
    }
}

impl<R: AsyncRead + ?Sized> AsyncReadExt for R {}

/// The reader needs initialised memory. So that a short input does not have a large vector zeroed,
/// it is offered room in proportion to what it has given.
fn read_zeroed<R: AsyncRead + Unpin + ?Sized>(
    reader: &mut R,
    cx: &mut Context<'_>,
    buf: &mut ReadBuf<'_>,
    so_far: usize,
) -> Poll<io::Result<()>> {
    let room = so_far.saturating_mul(4).clamp(1024, MAX_TRANSFER);
    let room = buf.initialize_unfilled_to(room.min(buf.remaining()));
    let read = budget::poll_with(cx, |cx| Pin::new(reader).poll_read(cx, room));
    read.map_ok(|len| buf.advance(len))
}

/// Async methods for every [`AsyncBufRead`].
pub trait AsyncBufReadExt: AsyncBufRead {
    /// Appends bytes to `buf` up to and including `byte`, or to the end, and returns how many. If
    /// it is dropped, `buf` has what was read, and another call carries on from there.
    fn read_until<'a>(&'a mut self, byte: u8, buf: &'a mut Vec<u8>) -> ReadUntil<'a, &'a mut Self>
    where
        Self: Unpin,
    {
        ReadUntil::new(self, byte, buf)
    }

    /// Appends a line and its `\n` to `buf`, and returns its length. If the line is not UTF-8, or
    /// the future is dropped, `buf` stays as it was and the bytes are lost. [`lines`](Self::lines)
    /// is cancel safe.
    fn read_line<'a>(&'a mut self, buf: &'a mut String) -> ReadLine<'a, &'a mut Self>
    where
        Self: Unpin,
    {
        ReadLine::new(self, buf)
    }

    /// The lines of the input, without their `\n` or `\r\n`.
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

    /// Discards the first `amount` of the bytes that [`fill_buf`](Self::fill_buf) showed.
    fn consume_unpin(&mut self, amount: usize)
    where
        Self: Unpin,
    {
        Pin::new(self).consume(amount);
    }
}

impl<R: AsyncBufRead + ?Sized> AsyncBufReadExt for R {}

/// Async methods for every [`AsyncWrite`].
pub trait AsyncWriteExt: AsyncWrite {
    /// Writes once, and returns how much of `buf` was taken. It is cancel safe.
    fn write<'a>(&'a mut self, buf: &'a [u8]) -> Write<'a, &'a mut Self>
    where
        Self: Unpin,
    {
        Write::new(self, buf)
    }

    /// [`write`](Self::write) of the concatenation of `bufs`.
    fn write_vectored<'a, 'b>(
        &'a mut self,
        bufs: &'a [IoSlice<'b>],
    ) -> WriteVectored<'a, 'b, &'a mut Self>
    where
        Self: Unpin,
    {
        WriteVectored::new(self, bufs)
    }

    /// Writes all of `buf`, or fails with [`WriteZero`](io::ErrorKind::WriteZero) if the writer
    /// takes no more. If it is dropped, it may have written a part.
    fn write_all<'a>(&'a mut self, buf: &'a [u8]) -> WriteAll<&'a mut Self, &'a [u8]>
    where
        Self: Unpin,
    {
        WriteAll::new(self, buf)
    }

    /// Waits until every byte written so far has been passed on. It is cancel safe.
    fn flush(&mut self) -> Flush<&mut Self>
    where
        Self: Unpin,
    {
        Flush::new(self)
    }

    /// Flushes, and then tells the other end that no more bytes will come.
    #[doc(alias = "shutdown")]
    fn close(&mut self) -> Close<&mut Self>
    where
        Self: Unpin,
    {
        Close::new(self)
    }
}

impl<W: AsyncWrite + ?Sized> AsyncWriteExt for W {}

/// Async methods for every [`AsyncSeek`]. Each returns the new position.
pub trait AsyncSeekExt: AsyncSeek {
    /// Moves to `target`.
    fn seek(&mut self, target: SeekFrom) -> Seek<&mut Self>
    where
        Self: Unpin,
    {
        Seek {
            stream: self,
            target,
        }
    }

    /// Moves to the start.
    fn rewind(&mut self) -> Seek<&mut Self>
    where
        Self: Unpin,
    {
        self.seek(SeekFrom::Start(0))
    }

    /// Stays where it is.
    fn stream_position(&mut self) -> Seek<&mut Self>
    where
        Self: Unpin,
    {
        self.seek(SeekFrom::Current(0))
    }
}

impl<S: AsyncSeek + ?Sized> AsyncSeekExt for S {}
