//! [`Lines`] and [`Split`].

use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;
use wakeline_io::raw::{poll_line, poll_segment};

use super::ToLayer;
use crate::io::AsyncBufRead;

pin_project! {
    /// The parts of a stream between delimiters, from [`split`](super::AsyncBufReadExt::split).
    #[derive(Debug)]
    #[must_use = "nothing is read until a segment is awaited"]
    pub struct Split<R> {
        #[pin]
        reader: R,
        delimiter: u8,
        // The start of the next segment, which outlasts a cancellation or an error.
        partial: Vec<u8>,
    }
}

impl<R> Split<R> {
    pub(super) fn new(reader: R, delimiter: u8) -> Self {
        Self {
            reader,
            delimiter,
            partial: Vec::new(),
        }
    }
}

impl<R: AsyncBufRead> Split<R> {
    /// The next segment, or `None` at the end of the stream. It is cancel safe.
    pub async fn next_segment(&mut self) -> io::Result<Option<Vec<u8>>>
    where
        R: Unpin,
    {
        poll_fn(|cx| Pin::new(&mut *self).poll_next_segment(cx)).await
    }

    /// One poll of [`next_segment`](Self::next_segment).
    pub fn poll_next_segment(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<Option<Vec<u8>>>> {
        let this = self.project();
        poll_segment(ToLayer(this.reader), cx, *this.delimiter, this.partial)
    }
}

pin_project! {
    /// The lines of a stream, from [`lines`](super::AsyncBufReadExt::lines).
    #[derive(Debug)]
    #[must_use = "nothing is read until a line is awaited"]
    pub struct Lines<R> {
        #[pin]
        segments: Split<R>,
    }
}

impl<R> Lines<R> {
    pub(super) fn new(reader: R) -> Self {
        Self {
            segments: Split::new(reader, b'\n'),
        }
    }
}

impl<R: AsyncBufRead + Unpin> Lines<R> {
    /// The next line, or `None` at the end of the stream. A line that is not UTF-8 is an error that
    /// holds its bytes, and the next call goes on after it. It is cancel safe.
    pub async fn next_line(&mut self) -> io::Result<Option<String>> {
        poll_fn(|cx| Pin::new(&mut *self).poll_next_line(cx)).await
    }

    /// The reader inside.
    pub fn get_ref(&mut self) -> &R {
        &self.segments.reader
    }

    /// The reader inside, to change.
    pub fn get_mut(&mut self) -> &mut R {
        &mut self.segments.reader
    }

    /// Unwraps the reader, and drops the part of a line that was read.
    pub fn into_inner(self) -> R {
        self.segments.reader
    }
}

impl<R: AsyncBufRead> Lines<R> {
    /// One poll of [`next_line`](Self::next_line).
    pub fn poll_next_line(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<Option<String>>> {
        let this = self.project().segments.project();
        poll_line(ToLayer(this.reader), cx, this.partial)
    }
}
