//! [`Chain`].

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_io::{AsyncBufRead, AsyncRead};
use pin_project_lite::pin_project;

pin_project! {
    /// One reader after another, from `AsyncReadExt::chain`.
    #[derive(Debug)]
    #[must_use = "readers do nothing unless polled"]
    pub struct Chain<T, U> {
        #[pin]
        first: T,
        #[pin]
        second: U,
        first_ended: bool,
    }
}

impl<T, U> Chain<T, U> {
    /// Gives all of `first`, and then all of `second`.
    pub fn new(first: T, second: U) -> Self {
        Self {
            first,
            second,
            first_ended: false,
        }
    }

    /// The two readers.
    pub fn get_ref(&self) -> (&T, &U) {
        (&self.first, &self.second)
    }

    /// The two readers, to change.
    pub fn get_mut(&mut self) -> (&mut T, &mut U) {
        (&mut self.first, &mut self.second)
    }

    /// [`get_mut`](Self::get_mut), for readers that are pinned.
    pub fn get_pin_mut(self: Pin<&mut Self>) -> (Pin<&mut T>, Pin<&mut U>) {
        let this = self.project();
        (this.first, this.second)
    }

    /// Unwraps the two readers.
    pub fn into_inner(self) -> (T, U) {
        (self.first, self.second)
    }
}

/// For implementing I/O traits: each is given the two readers' methods of the same name.
impl<T, U> Chain<T, U> {
    /// Reads into `buf`, which has `room` for so many bytes, and returns how many came.
    pub fn poll_read_with<B: ?Sized>(
        this: Pin<&mut Self>,
        cx: &mut Context<'_>,
        room: usize,
        buf: &mut B,
        first: impl FnOnce(Pin<&mut T>, &mut Context<'_>, &mut B) -> Poll<io::Result<usize>>,
        second: impl FnOnce(Pin<&mut U>, &mut Context<'_>, &mut B) -> Poll<io::Result<usize>>,
    ) -> Poll<io::Result<usize>> {
        let this = this.project();
        if !*this.first_ended {
            let len = ready!(first(this.first, cx, buf))?;
            if len > 0 || room == 0 {
                return Poll::Ready(Ok(len));
            }
            *this.first_ended = true;
        }
        second(this.second, cx, buf)
    }

    /// The buffered bytes of the reader whose turn it is.
    pub fn poll_fill_buf_with<'a>(
        this: Pin<&'a mut Self>,
        cx: &mut Context<'_>,
        first: impl FnOnce(Pin<&'a mut T>, &mut Context<'_>) -> Poll<io::Result<&'a [u8]>>,
        second: impl FnOnce(Pin<&'a mut U>, &mut Context<'_>) -> Poll<io::Result<&'a [u8]>>,
    ) -> Poll<io::Result<&'a [u8]>> {
        let this = this.project();
        if !*this.first_ended {
            match ready!(first(this.first, cx))? {
                [] => *this.first_ended = true,
                available => return Poll::Ready(Ok(available)),
            }
        }
        second(this.second, cx)
    }

    /// Discards `amount` bytes of the reader whose turn it is.
    pub fn consume_with(
        this: Pin<&mut Self>,
        amount: usize,
        first: fn(Pin<&mut T>, usize),
        second: fn(Pin<&mut U>, usize),
    ) {
        let this = this.project();
        if *this.first_ended {
            second(this.second, amount);
        } else {
            first(this.first, amount);
        }
    }
}

impl<T: AsyncRead, U: AsyncRead> AsyncRead for Chain<T, U> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        Chain::poll_read_with(self, cx, buf.len(), buf, T::poll_read, U::poll_read)
    }
}

impl<T: AsyncBufRead, U: AsyncBufRead> AsyncBufRead for Chain<T, U> {
    fn poll_fill_buf(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<&[u8]>> {
        Chain::poll_fill_buf_with(self, cx, T::poll_fill_buf, U::poll_fill_buf)
    }

    fn consume(self: Pin<&mut Self>, amount: usize) {
        Chain::consume_with(self, amount, T::consume, U::consume);
    }
}
