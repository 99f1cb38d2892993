//! [`Take`].

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_io::{AsyncBufRead, AsyncRead};
use pin_project_lite::pin_project;
use wakeline_core::budget;

pin_project! {
    /// A reader that ends after a set number of bytes, from `AsyncReadExt::take`.
    #[derive(Debug)]
    #[must_use = "readers do nothing unless polled"]
    pub struct Take<R> {
        #[pin]
        inner: R,
        limit: u64,
    }
}

impl<R> Take<R> {
    /// Gives at most `limit` bytes of `inner`.
    pub fn new(inner: R, limit: u64) -> Self {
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

    wakeline_util::inner_accessors!(R);

    fn max_len(&self) -> usize {
        self.limit.try_into().unwrap_or(usize::MAX)
    }

    /// Past the limit no inner reader spends the task's budget, so this does.
    fn poll_budget(&self, cx: &mut Context<'_>) -> Poll<()> {
        match self.limit {
            0 => budget::poll_with(cx, |_| Poll::Ready(())),
            _ => Poll::Ready(()),
        }
    }
}

/// For implementing I/O traits: each is given the inner reader's method of the same name.
impl<R> Take<R> {
    /// Reads with `read`, which is told the most that it may take, and returns how much it took.
    pub fn poll_read_with(
        this: Pin<&mut Self>,
        read: impl FnOnce(Pin<&mut R>, usize) -> Poll<io::Result<usize>>,
    ) -> Poll<io::Result<usize>> {
        match (this.max_len(), this.project()) {
            (0, _) => Poll::Ready(Ok(0)),
            (max, this) => {
                let len = ready!(read(this.inner, max))?;
                *this.limit -= len as u64;
                Poll::Ready(Ok(len))
            }
        }
    }

    /// The bytes that `fill` shows, as far as the limit.
    pub fn poll_fill_buf_with<'a>(
        this: Pin<&'a mut Self>,
        fill: impl FnOnce(Pin<&'a mut R>) -> Poll<io::Result<&'a [u8]>>,
    ) -> Poll<io::Result<&'a [u8]>> {
        match this.max_len() {
            0 => Poll::Ready(Ok(&[])),
            max => fill(this.project().inner).map_ok(|bytes| &bytes[..max.min(bytes.len())]),
        }
    }

    /// Discards `amount` bytes with `consume`, as far as the limit.
    pub fn consume_with(this: Pin<&mut Self>, amount: usize, consume: fn(Pin<&mut R>, usize)) {
        let amount = amount.min(this.max_len());
        let this = this.project();
        *this.limit -= amount as u64;
        consume(this.inner, amount);
    }
}

impl<R: AsyncRead> AsyncRead for Take<R> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        ready!(self.poll_budget(cx));
        Take::poll_read_with(self, |inner, max| {
            let len = max.min(buf.len());
            inner.poll_read(cx, &mut buf[..len])
        })
    }
}

impl<R: AsyncBufRead> AsyncBufRead for Take<R> {
    fn poll_fill_buf(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<&[u8]>> {
        ready!(self.poll_budget(cx));
        Take::poll_fill_buf_with(self, |inner| inner.poll_fill_buf(cx))
    }

    fn consume(self: Pin<&mut Self>, amount: usize) {
        Take::consume_with(self, amount, R::consume);
    }
}
