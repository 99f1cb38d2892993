//! [`BufWriter`].

use std::fmt;
use std::io::{self, IoSlice, SeekFrom};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use pin_project_lite::pin_project;

use super::{DEFAULT_CAPACITY, inner_accessors, write_some};
use crate::io::{AsyncBufRead, AsyncRead, AsyncSeek, AsyncWrite, forward};

pin_project! {
    /// Gathers many small writes into few large ones. Dropping it loses what was not flushed.
    pub struct BufWriter<W> {
        #[pin]
        pub(super) inner: W,
        pub(super) state: WriteState,
    }
}

pub(super) struct WriteState {
    /// It never grows past the capacity that it was made with.
    bytes: Vec<u8>,
    /// How many of them the inner stream has taken.
    written: usize,
    /// A seek that waits for the buffer to drain.
    seek: Option<SeekFrom>,
}

impl<W: AsyncWrite> BufWriter<W> {
    /// Wraps `inner` with a buffer of 8 KiB.
    pub fn new(inner: W) -> Self {
        Self::with_capacity(DEFAULT_CAPACITY, inner)
    }

    /// Wraps `inner` with a buffer of `cap` bytes.
    pub fn with_capacity(cap: usize, inner: W) -> Self {
        let state = WriteState {
            bytes: Vec::with_capacity(cap),
            written: 0,
            seek: None,
        };
        Self { inner, state }
    }

    inner_accessors!(W);

    /// The bytes that the inner stream has yet to take.
    pub fn buffer(&self) -> &[u8] {
        &self.state.bytes[self.state.written..]
    }

    /// Writes the buffer to the inner stream, without flushing that.
    fn poll_drain(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let this = self.project();
        let (mut inner, state) = (this.inner, this.state);
        while let rest @ [_, ..] = &state.bytes[state.written..] {
            state.written += ready!(write_some(cx, |cx| inner.as_mut().poll_write(cx, rest)))?;
        }
        state.bytes.clear();
        state.written = 0;
        Poll::Ready(Ok(()))
    }

    /// Drains the buffer if `len` more bytes don't fit. Returns whether they should then bypass it.
    fn poll_make_room(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        len: usize,
    ) -> Poll<io::Result<bool>> {
        if len > self.state.room() {
            ready!(self.as_mut().poll_drain(cx))?;
        }
        Poll::Ready(Ok(len >= self.state.bytes.capacity()))
    }
}

impl WriteState {
    fn room(&self) -> usize {
        self.bytes.capacity() - self.bytes.len()
    }

    /// Buffers whole slices for as long as they fit, and returns how many bytes that was.
    fn push(&mut self, slices: &[IoSlice<'_>]) -> usize {
        let before = self.bytes.len();
        for slice in slices {
            if slice.len() > self.room() {
                break;
            }
            self.bytes.extend_from_slice(slice);
        }
        self.bytes.len() - before
    }
}

impl<W: AsyncWrite> AsyncWrite for BufWriter<W> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        if ready!(self.as_mut().poll_make_room(cx, buf.len()))? {
            return self.project().inner.poll_write(cx, buf);
        }
        self.project().state.bytes.extend_from_slice(buf);
        Poll::Ready(Ok(buf.len()))
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let mut lens = bufs.iter().map(|slice| slice.len());
        // An inner stream that takes one slice at a time is worth bypassing only for a large one.
        let len = match self.inner.is_write_vectored() {
            true => lens.fold(0, usize::saturating_add),
            false => lens.find(|&len| len > 0).unwrap_or(0),
        };
        if ready!(self.as_mut().poll_make_room(cx, len))? {
            return self.project().inner.poll_write_vectored(cx, bufs);
        }
        Poll::Ready(Ok(self.project().state.push(bufs)))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.as_mut().poll_drain(cx))?;
        self.project().inner.poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.as_mut().poll_drain(cx))?;
        self.project().inner.poll_shutdown(cx)
    }
}

/// A seek writes the buffer out first.
impl<W: AsyncWrite + AsyncSeek> AsyncSeek for BufWriter<W> {
    fn start_seek(self: Pin<&mut Self>, position: SeekFrom) -> io::Result<()> {
        self.project().state.seek = Some(position);
        Ok(())
    }

    fn poll_complete(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<u64>> {
        if let Some(position) = self.state.seek {
            let settled = match ready!(self.as_mut().poll_drain(cx)) {
                Ok(()) => ready!(self.as_mut().project().inner.poll_complete(cx)),
                Err(error) => Err(error),
            };
            let this = self.as_mut().project();
            this.state.seek = None;
            settled?;
            this.inner.start_seek(position)?;
        }
        let buffered = self.buffer().len() as u64;
        (self.project().inner.poll_complete(cx))
            .map_ok(|position| position.saturating_add(buffered))
    }
}

impl<W: AsyncWrite + AsyncRead> AsyncRead for BufWriter<W> {
    forward!(AsyncRead, |this| this.project().inner);
}

impl<W: AsyncWrite + AsyncBufRead> AsyncBufRead for BufWriter<W> {
    forward!(AsyncBufRead, |this| this.project().inner);
}

impl<W: fmt::Debug> fmt::Debug for BufWriter<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BufWriter")
            .field("writer", &self.inner)
            .field("buffered", &(self.state.bytes.len() - self.state.written))
            .field("capacity", &self.state.bytes.capacity())
            .finish()
    }
}
