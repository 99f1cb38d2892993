//! Between tokio's I/O traits and those of `futures-io`.

use std::io::{self, SeekFrom};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_io::{AsyncBufRead, AsyncRead, AsyncSeek, AsyncWrite};
use tokio::io::ReadBuf;

use crate::read_buffer::{check_count, read_indirectly, read_scattered};
use crate::wrapper::{accessors, forward_writes};

pin_project_lite::pin_project! {
    /// Gives a wakeline socket, file or pipe, or any `futures-io` type, tokio's I/O traits.
    ///
    /// It needs no tokio runtime. A read is offered all of the caller's room, and vectored writes
    /// stay vectored.
    #[derive(Debug)]
    pub struct IntoTokio<T> {
        #[pin]
        inner: T,
        // Started, and not yet complete.
        seek: Option<SeekFrom>,
    }
}

pin_project_lite::pin_project! {
    /// Gives a type with tokio's I/O traits those of `futures-io`, which wakeline uses.
    ///
    /// The wrapper needs no tokio runtime, though what it wraps may.
    #[derive(Debug)]
    pub struct FromTokio<T> {
        #[pin]
        inner: T,
        // Started, and not yet complete.
        seek: Option<SeekFrom>,
    }
}

impl<T> IntoTokio<T> {
    /// Wraps `inner`.
    pub fn new(inner: T) -> Self {
        Self { inner, seek: None }
    }
}

impl<T> FromTokio<T> {
    /// Wraps `inner`.
    pub fn new(inner: T) -> Self {
        Self { inner, seek: None }
    }
}

accessors!(IntoTokio);
accessors!(FromTokio);

impl<T: AsyncRead> tokio::io::AsyncRead for IntoTokio<T> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let inner = self.project().inner;
        let room = buf.remaining();
        if buf.initialized().len() < buf.capacity() {
            let read = |zeros: &mut [u8]| inner.poll_read(cx, zeros);
            return read_indirectly(room, read, |data| buf.put_slice(data)).map_ok(drop);
        }
        let count = ready!(inner.poll_read(cx, buf.initialize_unfilled()))?;
        check_count(count, room)?;
        buf.advance(count);
        Poll::Ready(Ok(()))
    }
}

impl<T: tokio::io::AsyncRead> AsyncRead for FromTokio<T> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let mut buf = ReadBuf::new(buf);
        ready!(self.project().inner.poll_read(cx, &mut buf))?;
        Poll::Ready(Ok(buf.filled().len()))
    }

    fn poll_read_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &mut [io::IoSliceMut<'_>],
    ) -> Poll<io::Result<usize>> {
        read_scattered(bufs, |buf| AsyncRead::poll_read(self, cx, buf))
    }
}

impl<T: AsyncWrite> tokio::io::AsyncWrite for IntoTokio<T> {
    forward_writes!(poll_shutdown => poll_close);

    /// `futures-io` has no way to ask, and wakeline's sockets do write that way.
    fn is_write_vectored(&self) -> bool {
        true
    }
}

impl<T: tokio::io::AsyncWrite> AsyncWrite for FromTokio<T> {
    forward_writes!(poll_close => poll_shutdown);
}

macro_rules! forward_buffered_reads {
    () => {
        fn poll_fill_buf(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<&[u8]>> {
            self.project().inner.poll_fill_buf(cx)
        }

        fn consume(self: Pin<&mut Self>, count: usize) {
            self.project().inner.consume(count);
        }
    };
}

impl<T: AsyncBufRead> tokio::io::AsyncBufRead for IntoTokio<T> {
    forward_buffered_reads!();
}

impl<T: tokio::io::AsyncBufRead> AsyncBufRead for FromTokio<T> {
    forward_buffered_reads!();
}

impl<T: AsyncSeek> tokio::io::AsyncSeek for IntoTokio<T> {
    fn start_seek(self: Pin<&mut Self>, position: SeekFrom) -> io::Result<()> {
        let seek = self.project().seek;
        if seek.is_some() {
            return Err(io::Error::other("another seek has not completed yet"));
        }
        *seek = Some(position);
        Ok(())
    }

    fn poll_complete(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<u64>> {
        let this = self.project();
        // With no seek under way, tokio asks for the position.
        let position = this.seek.unwrap_or(SeekFrom::Current(0));
        let result = ready!(this.inner.poll_seek(cx, position));
        *this.seek = None;
        Poll::Ready(result)
    }
}

impl<T: tokio::io::AsyncSeek> AsyncSeek for FromTokio<T> {
    fn poll_seek(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        position: SeekFrom,
    ) -> Poll<io::Result<u64>> {
        let mut this = self.project();
        if *this.seek != Some(position) {
            // tokio refuses a seek until whatever came before it has completed.
            let earlier = ready!(this.inner.as_mut().poll_complete(cx));
            *this.seek = None;
            earlier?;
            this.inner.as_mut().start_seek(position)?;
            *this.seek = Some(position);
        }
        let result = ready!(this.inner.poll_complete(cx));
        *this.seek = None;
        Poll::Ready(result)
    }
}
