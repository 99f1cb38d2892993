//! [`BufWriter`].

use std::fmt;
use std::io::{self, IoSlice, SeekFrom};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use pin_project_lite::pin_project;
use wakeline_io::raw::{DEFAULT_CAPACITY, WriteBuffer};

use super::ToLayer;
use crate::io::{AsyncBufRead, AsyncRead, AsyncSeek, AsyncWrite, forward};

pin_project! {
    /// Gathers many small writes into few large ones. Dropping it loses what was not flushed.
    ///
    /// ```
    /// use tokio::io::{AsyncWriteExt, BufWriter};
    ///
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> std::io::Result<()> {
    /// let mut log = BufWriter::new(Vec::new());
    /// log.write_all(b"started\n").await?;
    /// assert!(log.get_ref().is_empty());
    /// log.flush().await?;
    /// assert_eq!(log.get_ref(), b"started\n");
    /// # Ok(()) }
    /// ```
    pub struct BufWriter<W> {
        #[pin]
        pub(super) inner: W,
        pub(super) state: WriteState,
    }
}

pub(super) struct WriteState {
    buffer: WriteBuffer,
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
            buffer: WriteBuffer::new(cap),
            seek: None,
        };
        Self { inner, state }
    }

    wakeline_util::inner_accessors!(W);

    /// The bytes that the inner stream has yet to take.
    pub fn buffer(&self) -> &[u8] {
        self.state.buffer.unwritten()
    }

    /// Writes the buffer to the inner stream, without flushing that.
    fn poll_drain(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let this = self.project();
        this.state.buffer.poll_drain(cx, &mut ToLayer(this.inner))
    }
}

impl<W: AsyncWrite> AsyncWrite for BufWriter<W> {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        let this = self.project();
        this.state
            .buffer
            .poll_write(cx, &mut ToLayer(this.inner), buf)
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let this = self.project();
        let vectored = this.inner.is_write_vectored();
        let inner = &mut ToLayer(this.inner);
        this.state
            .buffer
            .poll_write_vectored(cx, inner, bufs, vectored)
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
        let completed = self.project().inner.poll_complete(cx);
        completed.map_ok(|position| position.saturating_add(buffered))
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
            .field("buffer", &self.state.buffer)
            .finish()
    }
}
