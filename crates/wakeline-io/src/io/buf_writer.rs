//! Buffering a writer.

use std::io::{self, IoSlice, SeekFrom};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_io::{AsyncBufRead, AsyncRead, AsyncSeek, AsyncWrite};
use pin_project_lite::pin_project;

use crate::raw::{DEFAULT_CAPACITY, WriteBuffer};

pin_project! {
    /// Gathers many small writes into few large ones. Reads pass through.
    ///
    /// Dropping it loses what was not flushed.
    #[derive(Debug)]
    pub struct BufWriter<W> {
        #[pin]
        inner: W,
        buffer: WriteBuffer,
    }
}

impl<W: AsyncWrite> BufWriter<W> {
    /// A writer with a buffer of 8 KiB.
    pub fn new(inner: W) -> Self {
        Self::with_capacity(DEFAULT_CAPACITY, inner)
    }

    /// A writer with a buffer of `capacity` bytes.
    pub fn with_capacity(capacity: usize, inner: W) -> Self {
        let buffer = WriteBuffer::new(capacity);
        Self { inner, buffer }
    }

    /// The stream inside, once it has taken the whole buffer.
    fn poll_drained(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<Pin<&mut W>>> {
        let mut this = self.project();
        ready!(this.buffer.poll_drain(cx, &mut this.inner))?;
        Poll::Ready(Ok(this.inner))
    }
}

impl<W> BufWriter<W> {
    wakeline_util::inner_accessors!(W);

    /// The bytes that the stream inside has yet to take.
    pub fn buffer(&self) -> &[u8] {
        self.buffer.unwritten()
    }
}

impl<W: AsyncWrite> AsyncWrite for BufWriter<W> {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        let mut this = self.project();
        this.buffer.poll_write(cx, &mut this.inner, buf)
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let mut this = self.project();
        this.buffer
            .poll_write_vectored(cx, &mut this.inner, bufs, true)
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.poll_drained(cx))?.poll_flush(cx)
    }

    fn poll_close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.poll_drained(cx))?.poll_close(cx)
    }
}

/// A seek writes the buffer out first.
impl<W: AsyncWrite + AsyncSeek> AsyncSeek for BufWriter<W> {
    fn poll_seek(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        target: SeekFrom,
    ) -> Poll<io::Result<u64>> {
        ready!(self.poll_drained(cx))?.poll_seek(cx, target)
    }
}

impl<W: AsyncRead> AsyncRead for BufWriter<W> {
    forward!(AsyncRead, |this| this.project().inner);
}

impl<W: AsyncBufRead> AsyncBufRead for BufWriter<W> {
    fn poll_fill_buf(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<&[u8]>> {
        self.project().inner.poll_fill_buf(cx)
    }

    fn consume(self: Pin<&mut Self>, amount: usize) {
        self.project().inner.consume(amount);
    }
}
