//! tokio's traits for the layer's [`Take`] and [`Chain`].

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use wakeline_io::raw::{Chain, Take, read_at_most};

use crate::io::{AsyncBufRead, AsyncRead, ReadBuf};

impl<R: AsyncRead> AsyncRead for Take<R> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let read = |inner: Pin<&mut R>, max| read_at_most(buf, max, |buf| inner.poll_read(cx, buf));
        Take::poll_read_with(self, read).map_ok(drop)
    }
}

impl<R: AsyncBufRead> AsyncBufRead for Take<R> {
    fn poll_fill_buf(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<&[u8]>> {
        Take::poll_fill_buf_with(self, |inner| inner.poll_fill_buf(cx))
    }

    fn consume(self: Pin<&mut Self>, amt: usize) {
        Take::consume_with(self, amt, R::consume);
    }
}

impl<T: AsyncRead, U: AsyncRead> AsyncRead for Chain<T, U> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Chain::poll_read_with(self, cx, buf.remaining(), buf, poll_len, poll_len).map_ok(drop)
    }
}

impl<T: AsyncBufRead, U: AsyncBufRead> AsyncBufRead for Chain<T, U> {
    fn poll_fill_buf(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<&[u8]>> {
        Chain::poll_fill_buf_with(self, cx, T::poll_fill_buf, U::poll_fill_buf)
    }

    fn consume(self: Pin<&mut Self>, amt: usize) {
        Chain::consume_with(self, amt, T::consume, U::consume);
    }
}

/// Reads once, and returns how many bytes came.
fn poll_len(
    reader: Pin<&mut impl AsyncRead>,
    cx: &mut Context<'_>,
    buf: &mut ReadBuf<'_>,
) -> Poll<io::Result<usize>> {
    let room = buf.remaining();
    let read = reader.poll_read(cx, buf);
    read.map_ok(|()| room.saturating_sub(buf.remaining()))
}
