//! [`Lines`].

use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_core::Stream;
use futures_io::AsyncBufRead;
use pin_project_lite::pin_project;

use crate::raw::poll_line;

pin_project! {
    /// The lines of a reader, from [`lines`](super::AsyncBufReadExt::lines). It is also a
    /// [`Stream`] of them.
    #[derive(Debug)]
    #[must_use = "nothing is read until a line is awaited"]
    pub struct Lines<R> {
        #[pin]
        inner: R,
        partial: Vec<u8>,
    }
}

impl<R: AsyncBufRead> Lines<R> {
    pub(super) fn new(inner: R) -> Self {
        let partial = Vec::new();
        Self { inner, partial }
    }

    wakeline_util::inner_accessors!(R);

    /// The next line, or `None` at the end of the input. A line that is not UTF-8 is an error, and
    /// the next call goes on after it. It is cancel safe.
    pub async fn next_line(&mut self) -> io::Result<Option<String>>
    where
        R: Unpin,
    {
        poll_fn(|cx| poll_line(&mut self.inner, cx, &mut self.partial)).await
    }
}

impl<R: AsyncBufRead> Stream for Lines<R> {
    type Item = io::Result<String>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let this = self.project();
        poll_line(this.inner, cx, this.partial).map(Result::transpose)
    }
}
