//! Readers and writers that never have to wait. Each call spends a unit of the task's budget, so
//! that a loop over one yields.

use std::io::{self, BufRead, IoSlice, IoSliceMut, Read, Seek, SeekFrom, Write};
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_io::{AsyncBufRead, AsyncRead, AsyncSeek, AsyncWrite};
use wakeline_core::budget;

fn poll_now<T>(cx: &mut Context<'_>, call: impl FnOnce() -> T) -> Poll<T> {
    budget::poll_with(cx, |_| Poll::Ready(call()))
}

/// A reader that is always at its end, made by [`empty`].
#[derive(Debug)]
pub struct Empty(());

/// Returns a reader that is always at its end.
pub fn empty() -> Empty {
    Empty(())
}

impl AsyncRead for Empty {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        _: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        poll_now(cx, || Ok(0))
    }
}

impl AsyncBufRead for Empty {
    fn poll_fill_buf(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<&[u8]>> {
        poll_now(cx, || Ok(&[][..]))
    }

    fn consume(self: Pin<&mut Self>, _: usize) {}
}

/// An endless reader of one byte, made by [`repeat`].
#[derive(Debug)]
pub struct Repeat(io::Repeat);

/// Returns a reader that gives `byte` without end.
pub fn repeat(byte: u8) -> Repeat {
    Repeat(io::repeat(byte))
}

impl AsyncRead for Repeat {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        poll_now(cx, || self.0.read(buf))
    }

    fn poll_read_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &mut [IoSliceMut<'_>],
    ) -> Poll<io::Result<usize>> {
        poll_now(cx, || self.0.read_vectored(bufs))
    }
}

/// A writer that discards everything, made by [`sink`].
#[derive(Debug)]
pub struct Sink(());

/// Returns a writer that discards everything.
pub fn sink() -> Sink {
    Sink(())
}

impl AsyncWrite for Sink {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        poll_now(cx, || Ok(buf.len()))
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        poll_now(cx, || io::sink().write_vectored(bufs))
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        poll_now(cx, || Ok(()))
    }

    fn poll_close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(cx)
    }
}

/// Bytes in memory with a position: the async form of [`std::io::Cursor`].
#[derive(Clone, Debug, Default)]
pub struct Cursor<T>(io::Cursor<T>);

impl<T> Cursor<T> {
    /// A cursor at the start of `inner`.
    pub fn new(inner: T) -> Self {
        Cursor(io::Cursor::new(inner))
    }

    /// Returns the bytes.
    pub fn into_inner(self) -> T {
        self.0.into_inner()
    }

    /// The bytes.
    pub fn get_ref(&self) -> &T {
        self.0.get_ref()
    }

    /// The bytes. Changing them does not move the position.
    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut()
    }

    /// The position, in bytes from the start.
    pub fn position(&self) -> u64 {
        self.0.position()
    }

    /// Moves the position.
    pub fn set_position(&mut self, position: u64) {
        self.0.set_position(position);
    }
}

impl<T: AsRef<[u8]> + Unpin> AsyncRead for Cursor<T> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        poll_now(cx, || self.0.read(buf))
    }

    fn poll_read_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &mut [IoSliceMut<'_>],
    ) -> Poll<io::Result<usize>> {
        poll_now(cx, || self.0.read_vectored(bufs))
    }
}

impl<T: AsRef<[u8]> + Unpin> AsyncBufRead for Cursor<T> {
    fn poll_fill_buf(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<&[u8]>> {
        poll_now(cx, || self.get_mut().0.fill_buf())
    }

    fn consume(mut self: Pin<&mut Self>, amount: usize) {
        self.0.consume(amount);
    }
}

impl<T: AsRef<[u8]> + Unpin> AsyncSeek for Cursor<T> {
    fn poll_seek(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        target: SeekFrom,
    ) -> Poll<io::Result<u64>> {
        poll_now(cx, || self.0.seek(target))
    }
}

impl<T: Unpin> AsyncWrite for Cursor<T>
where
    io::Cursor<T>: Write,
{
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        poll_now(cx, || self.0.write(buf))
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        poll_now(cx, || self.0.write_vectored(bufs))
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        poll_now(cx, || Ok(()))
    }

    fn poll_close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(cx)
    }
}
