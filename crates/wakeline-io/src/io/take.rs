//! [`Take`].

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_io::{AsyncBufRead, AsyncRead};
use pin_project_lite::pin_project;
use wakeline_core::budget;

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
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        if self.limit == 0 {
            return budget::poll_with(cx, |_| Poll::Ready(Ok(0)));
        }
        let max = self.max_len().min(buf.len());
        let this = self.project();
        let len = ready!(this.inner.poll_read(cx, &mut buf[..max]))?;
        *this.limit -= len as u64;
        Poll::Ready(Ok(len))
    }
}

impl<R: AsyncBufRead> AsyncBufRead for Take<R> {
    fn poll_fill_buf(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<&[u8]>> {
        if self.limit == 0 {
            return budget::poll_with(cx, |_| Poll::Ready(Ok(&[][..])));
        }
        let max = self.max_len();
        let bytes = ready!(self.project().inner.poll_fill_buf(cx))?;
        Poll::Ready(Ok(&bytes[..max.min(bytes.len())]))
    }

    fn consume(self: Pin<&mut Self>, amount: usize) {
        let amount = amount.min(self.max_len());
        let this = self.project();
        *this.limit -= amount as u64;
        this.inner.consume(amount);
    }
}
