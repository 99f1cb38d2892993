//! Buffering a reader.

use std::future::poll_fn;
use std::io::{self, IoSliceMut, SeekFrom};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_io::{AsyncBufRead, AsyncRead, AsyncSeek, AsyncWrite};
use pin_project_lite::pin_project;
use wakeline_core::budget;

use crate::raw::{DEFAULT_CAPACITY, ReadBuffer};

pin_project! {
    /// Reads from `R` in large pieces, and hands them out in small ones. Writes pass through.
    ///
    /// It yields between refills even if `R` is always ready.
    #[derive(Debug)]
    pub struct BufReader<R> {
        #[pin]
        inner: R,
        buffer: ReadBuffer,
    }
}

impl<R: AsyncRead> BufReader<R> {
    /// A reader with a buffer of 8 KiB.
    pub fn new(inner: R) -> Self {
        Self::with_capacity(DEFAULT_CAPACITY, inner)
    }

    /// A reader with a buffer of `capacity` bytes, and of one at least.
    pub fn with_capacity(capacity: usize, inner: R) -> Self {
        let buffer = ReadBuffer::new(capacity);
        Self { inner, buffer }
    }
}

impl<R> BufReader<R> {
    wakeline_util::inner_accessors!(R);

    /// The bytes that have been read and not yet consumed.
    pub fn buffer(&self) -> &[u8] {
        self.buffer.unread()
    }
}

impl<R: AsyncRead + AsyncSeek> BufReader<R> {
    /// Moves the position by `offset`, and keeps the buffer if that only skips buffered bytes.
    pub async fn seek_relative(mut self: Pin<&mut Self>, offset: i64) -> io::Result<()> {
        match usize::try_from(offset) {
            Ok(skipped) if skipped <= self.buffer().len() => self.consume(skipped),
            _ => _ = poll_fn(|cx| self.as_mut().poll_seek(cx, SeekFrom::Current(offset))).await?,
        }
        Ok(())
    }
}

impl<R: AsyncRead> AsyncRead for BufReader<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        if self.buffer.is_bypassed_by(buf.len()) {
            return budget::poll_with(cx, |cx| self.project().inner.poll_read(cx, buf));
        }
        let len = io::Read::read(&mut ready!(self.as_mut().poll_fill_buf(cx))?, buf)?;
        self.consume(len);
        Poll::Ready(Ok(len))
    }

    fn poll_read_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &mut [IoSliceMut<'_>],
    ) -> Poll<io::Result<usize>> {
        let room = bufs.iter().map(|buf| buf.len()).sum();
        if self.buffer.is_bypassed_by(room) {
            return budget::poll_with(cx, |cx| self.project().inner.poll_read_vectored(cx, bufs));
        }
        let len = io::Read::read_vectored(&mut ready!(self.as_mut().poll_fill_buf(cx))?, bufs)?;
        self.consume(len);
        Poll::Ready(Ok(len))
    }
}

impl<R: AsyncRead> AsyncBufRead for BufReader<R> {
    fn poll_fill_buf(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<&[u8]>> {
        let this = self.project();
        let read = |buf: &mut [u8]| budget::poll_with(cx, |cx| this.inner.poll_read(cx, buf));
        this.buffer.poll_fill(read)
    }

    fn consume(self: Pin<&mut Self>, amount: usize) {
        self.project().buffer.consume(amount);
    }
}

/// Positions are those of the bytes that this reader has given out. A seek empties the buffer.
impl<R: AsyncRead + AsyncSeek> AsyncSeek for BufReader<R> {
    fn poll_seek(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        target: SeekFrom,
    ) -> Poll<io::Result<u64>> {
        let mut this = self.project();
        let (first, second) = this.buffer.moves_to(target);
        let position = ready!(this.inner.as_mut().poll_seek(cx, first))?;
        this.buffer.clear();
        match second {
            Some(second) => this.inner.poll_seek(cx, second),
            None => Poll::Ready(Ok(position)),
        }
    }
}

impl<R: AsyncWrite> AsyncWrite for BufReader<R> {
    forward!(AsyncWrite, |this| this.project().inner);
}
