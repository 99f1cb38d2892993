//! [`Take`].

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;
use wakeline_io::raw::read_at_most;

use super::inner_accessors;
use crate::io::{AsyncBufRead, AsyncRead, ReadBuf};

pin_project! {
    /// The start of a reader, from [`take`](super::AsyncReadExt::take).
    #[derive(Debug)]
    #[must_use = "readers do nothing unless polled"]
    pub struct Take<R> {
        #[pin]
        inner: R,
        limit: u64,
    }
}

impl<R: AsyncRead> Take<R> {
    pub(super) fn new(inner: R, limit: u64) -> Self {
        Self { inner, limit }
    }

    /// How many more bytes it may give.
    pub fn limit(&self) -> u64 {
        self.limit
    }

    /// Lets it give `limit` more bytes, whatever it has given so far.
    pub fn set_limit(&mut self, limit: u64) {
        self.limit = limit;
    }

    inner_accessors!(R);

    fn max_len(&self) -> usize {
        self.limit.try_into().unwrap_or(usize::MAX)
    }
}

impl<R: AsyncRead> AsyncRead for Take<R> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        match (self.max_len(), self.project()) {
            (0, _) => Poll::Ready(Ok(())),
            (max, this) => read_at_most(buf, max, |part| this.inner.poll_read(cx, part))
                .map_ok(|len| *this.limit -= len as u64),
        }
    }
}

impl<R: AsyncBufRead> AsyncBufRead for Take<R> {
    fn poll_fill_buf(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<&[u8]>> {
        match (self.max_len(), self.project()) {
            (0, _) => Poll::Ready(Ok(&[])),
            (max, this) => this
                .inner
                .poll_fill_buf(cx)
                .map_ok(|bytes| &bytes[..max.min(bytes.len())]),
        }
    }

    fn consume(self: Pin<&mut Self>, amt: usize) {
        let amt = amt.min(self.max_len());
        let this = self.project();
        *this.limit -= amt as u64;
        this.inner.consume(amt);
    }
}
