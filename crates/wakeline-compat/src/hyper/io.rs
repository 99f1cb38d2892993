//! Between hyper's I/O traits and those of `futures-io`.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_io::{AsyncRead, AsyncWrite};
use hyper::rt::{Read, ReadBuf, ReadBufCursor, Write};

use crate::read_buffer::{read_indirectly, read_scattered};
use crate::wrapper::{accessors, forward_writes};

pin_project_lite::pin_project! {
    /// Gives a `futures-io` stream hyper's I/O traits, and one of hyper's, such as an upgraded
    /// connection, those of `futures-io`.
    ///
    /// A read is offered all of the caller's room, and vectored writes stay vectored.
    #[derive(Debug)]
    pub struct HyperIo<T> {
        #[pin]
        inner: T,
    }
}

impl<T> HyperIo<T> {
    /// Wraps `inner`.
    pub fn new(inner: T) -> Self {
        Self { inner }
    }
}

accessors!(HyperIo);

impl<T: AsyncRead> Read for HyperIo<T> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        mut buf: ReadBufCursor<'_>,
    ) -> Poll<io::Result<()>> {
        let read = |zeros: &mut [u8]| self.project().inner.poll_read(cx, zeros);
        read_indirectly(buf.remaining(), read, |data| buf.put_slice(data)).map_ok(drop)
    }
}

impl<T: AsyncWrite> Write for HyperIo<T> {
    forward_writes!(poll_shutdown => poll_close);

    /// `futures-io` has no way to ask. Saying no would make hyper copy each body.
    fn is_write_vectored(&self) -> bool {
        true
    }
}

impl<T: Read> AsyncRead for HyperIo<T> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let mut buf = ReadBuf::new(buf);
        ready!(self.project().inner.poll_read(cx, buf.unfilled()))?;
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

impl<T: Write> AsyncWrite for HyperIo<T> {
    forward_writes!(poll_close => poll_shutdown);
}
