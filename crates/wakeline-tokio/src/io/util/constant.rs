//! Streams that are always ready. They spend the task's budget, so a loop over one yields.

use std::io::{self, SeekFrom};
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::BufMut;
use wakeline_core::budget;

use crate::io::from_layer::impl_write;
use crate::io::{AsyncBufRead, AsyncRead, AsyncSeek, ReadBuf};

/// A stream that is at its end, and discards what is written to it.
pub fn empty() -> Empty {
    Empty(wakeline_io::io::sink())
}

/// A reader that gives `byte` without end.
pub fn repeat(byte: u8) -> Repeat {
    Repeat(byte)
}

/// A writer that discards everything.
pub fn sink() -> Sink {
    Sink(wakeline_io::io::sink())
}

/// The stream of [`empty()`].
#[derive(Debug)]
pub struct Empty(wakeline_io::io::Sink);

/// The reader of [`repeat()`].
#[derive(Debug)]
pub struct Repeat(u8);

/// The writer of [`sink()`].
#[derive(Debug)]
pub struct Sink(wakeline_io::io::Sink);

fn succeed<T>(cx: &mut Context<'_>, result: impl FnOnce() -> T) -> Poll<io::Result<T>> {
    budget::poll_with(cx, |_| Poll::Ready(Ok(result())))
}

impl AsyncRead for Empty {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        _: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        succeed(cx, || ())
    }
}

impl AsyncBufRead for Empty {
    fn poll_fill_buf(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<&[u8]>> {
        succeed(cx, || &[][..])
    }

    fn consume(self: Pin<&mut Self>, _: usize) {}
}

impl AsyncSeek for Empty {
    fn start_seek(self: Pin<&mut Self>, _: SeekFrom) -> io::Result<()> {
        Ok(())
    }

    fn poll_complete(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<u64>> {
        succeed(cx, || 0)
    }
}

impl AsyncRead for Repeat {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        succeed(cx, || buf.put_bytes(self.0, buf.remaining()))
    }
}

impl_write!(Empty);
impl_write!(Sink);
