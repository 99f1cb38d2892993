//! Buffering a reader.

use std::fmt;
use std::io::{self, IoSlice, IoSliceMut, SeekFrom};
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_io::{AsyncBufRead, AsyncRead, AsyncSeek, AsyncWrite};
use futures_util::io::SeeKRelative;
use pin_project_lite::pin_project;
use wakeline_core::budget;

pin_project! {
    /// Reads from `R` in large pieces, and hands them out in small ones. Writes pass through.
    ///
    /// It is `futures-util`'s, but yields between refills even if `R` is always ready.
    pub struct BufReader<R> {
        #[pin]
        inner: futures_util::io::BufReader<R>,
    }
}

impl<R: AsyncRead> BufReader<R> {
    /// A reader with a buffer of 8 KiB.
    pub fn new(inner: R) -> Self {
        futures_util::io::BufReader::new(inner).into()
    }

    /// A reader with a buffer of `capacity` bytes, and of one at least: `fill_buf` could only
    /// return nothing from an empty one, which means the end of the input.
    pub fn with_capacity(capacity: usize, inner: R) -> Self {
        futures_util::io::BufReader::with_capacity(capacity.max(1), inner).into()
    }
}

impl<R> BufReader<R> {
    /// The wrapped reader.
    pub fn get_ref(&self) -> &R {
        self.inner.get_ref()
    }

    /// The wrapped reader. Reading from it skips what is buffered.
    pub fn get_mut(&mut self) -> &mut R {
        self.inner.get_mut()
    }

    /// The pinned form of [`get_mut`](Self::get_mut).
    pub fn get_pin_mut(self: Pin<&mut Self>) -> Pin<&mut R> {
        self.project().inner.get_pin_mut()
    }

    /// Returns the wrapped reader. What is buffered is lost.
    pub fn into_inner(self) -> R {
        self.inner.into_inner()
    }

    /// The bytes that have been read and not yet consumed.
    pub fn buffer(&self) -> &[u8] {
        self.inner.buffer()
    }

    /// Runs `read`, which costs a unit of the budget unless the buffer can serve it.
    fn poll_buffered<'a, T>(
        self: Pin<&'a mut Self>,
        cx: &mut Context<'_>,
        read: impl FnOnce(Pin<&'a mut futures_util::io::BufReader<R>>, &mut Context<'_>) -> Poll<T>,
    ) -> Poll<T> {
        let inner = self.project().inner;
        match inner.buffer() {
            [] => budget::poll_with(cx, |cx| read(inner, cx)),
            _ => read(inner, cx),
        }
    }
}

impl<R: AsyncRead + AsyncSeek> BufReader<R> {
    /// Moves the position by `offset`, and keeps the buffer if the new position is in it.
    pub fn seek_relative(self: Pin<&mut Self>, offset: i64) -> SeeKRelative<'_, R> {
        self.project().inner.seek_relative(offset)
    }

    /// Polls [`seek_relative`](Self::seek_relative).
    pub fn poll_seek_relative(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        offset: i64,
    ) -> Poll<io::Result<()>> {
        self.project().inner.poll_seek_relative(cx, offset)
    }
}

impl<R: AsyncRead> AsyncRead for BufReader<R> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_buffered(cx, |inner, cx| inner.poll_read(cx, buf))
    }

    fn poll_read_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &mut [IoSliceMut<'_>],
    ) -> Poll<io::Result<usize>> {
        self.poll_buffered(cx, |inner, cx| inner.poll_read_vectored(cx, bufs))
    }
}

impl<R: AsyncRead> AsyncBufRead for BufReader<R> {
    fn poll_fill_buf(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<&[u8]>> {
        self.poll_buffered(cx, AsyncBufRead::poll_fill_buf)
    }

    fn consume(self: Pin<&mut Self>, amount: usize) {
        self.project().inner.consume(amount);
    }
}

impl<R: AsyncRead + AsyncSeek> AsyncSeek for BufReader<R> {
    fn poll_seek(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        target: SeekFrom,
    ) -> Poll<io::Result<u64>> {
        self.project().inner.poll_seek(cx, target)
    }
}

impl<R: AsyncWrite> AsyncWrite for BufReader<R> {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.get_pin_mut().poll_write(cx, buf)
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.get_pin_mut().poll_write_vectored(cx, bufs)
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.get_pin_mut().poll_flush(cx)
    }

    fn poll_close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.get_pin_mut().poll_close(cx)
    }
}

impl<R> From<futures_util::io::BufReader<R>> for BufReader<R> {
    fn from(inner: futures_util::io::BufReader<R>) -> Self {
        BufReader { inner }
    }
}

impl<R> From<BufReader<R>> for futures_util::io::BufReader<R> {
    fn from(reader: BufReader<R>) -> Self {
        reader.inner
    }
}

impl<R: fmt::Debug> fmt::Debug for BufReader<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.fmt(f)
    }
}
