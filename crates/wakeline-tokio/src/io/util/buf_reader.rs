//! [`BufReader`].

use std::io::{self, SeekFrom};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{fmt, mem};

use pin_project_lite::pin_project;
use wakeline_io::raw::{DEFAULT_CAPACITY, ReadBuffer};

use super::ToLayer;
use crate::io::traits::put_prefix;
use crate::io::{AsyncBufRead, AsyncRead, AsyncSeek, AsyncWrite, ReadBuf, forward};

pin_project! {
    /// Serves many small reads from few large ones, and adds the methods of
    /// [`AsyncBufReadExt`](super::AsyncBufReadExt), such as `lines`.
    ///
    /// Bytes that it has read ahead are lost when it is dropped or unwrapped.
    ///
    /// ```
    /// use tokio::io::{AsyncReadExt, BufReader};
    ///
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> std::io::Result<()> {
    /// let mut reader = BufReader::new(&[1, 2, 3][..]);
    /// assert_eq!(reader.read_u8().await?, 1);
    /// assert_eq!(reader.buffer(), [2, 3]);
    /// # Ok(()) }
    /// ```
    pub struct BufReader<R> {
        #[pin]
        pub(super) inner: R,
        pub(super) state: ReadState,
    }
}

pub(super) struct ReadState {
    buffer: ReadBuffer,
    seek: SeekState,
}

#[derive(Clone, Copy, Default)]
enum SeekState {
    #[default]
    Idle,
    Requested(SeekFrom),
    /// The inner stream is seeking, and may have a further move to make after that.
    Started {
        then: Option<SeekFrom>,
    },
}

impl<R: AsyncRead> BufReader<R> {
    /// Wraps `inner` with a buffer of 8 KiB.
    pub fn new(inner: R) -> Self {
        Self::with_capacity(DEFAULT_CAPACITY, inner)
    }

    /// Wraps `inner` with a buffer of `capacity` bytes.
    ///
    /// # Panics
    ///
    /// If `capacity` is zero.
    #[track_caller]
    pub fn with_capacity(capacity: usize, inner: R) -> Self {
        assert!(
            capacity > 0,
            "capacity must be greater than zero: an empty buffer would look like the end of the stream"
        );
        let state = ReadState {
            buffer: ReadBuffer::new(capacity),
            seek: SeekState::Idle,
        };
        Self { inner, state }
    }

    wakeline_util::inner_accessors!(R);

    /// The bytes that are buffered. It reads nothing.
    pub fn buffer(&self) -> &[u8] {
        self.state.buffer.unread()
    }
}

impl<R: AsyncRead> AsyncRead for BufReader<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.state.buffer.is_bypassed_by(buf.remaining()) {
            return self.project().inner.poll_read(cx, buf);
        }
        let len = put_prefix(buf, ready!(self.as_mut().poll_fill_buf(cx))?);
        self.consume(len);
        Poll::Ready(Ok(()))
    }
}

impl<R: AsyncRead> AsyncBufRead for BufReader<R> {
    fn poll_fill_buf(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<&[u8]>> {
        let this = self.project();
        let mut inner = ToLayer(this.inner);
        let read = |buf: &mut [u8]| futures_io::AsyncRead::poll_read(Pin::new(&mut inner), cx, buf);
        this.state.buffer.poll_fill(read)
    }

    fn consume(self: Pin<&mut Self>, amt: usize) {
        self.project().state.buffer.consume(amt);
    }
}

/// Positions are those of the bytes that this reader has given out. A seek empties the buffer.
impl<R: AsyncRead + AsyncSeek> AsyncSeek for BufReader<R> {
    fn start_seek(self: Pin<&mut Self>, position: SeekFrom) -> io::Result<()> {
        self.project().state.seek = SeekState::Requested(position);
        Ok(())
    }

    fn poll_complete(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<u64>> {
        let this = self.project();
        let mut inner = this.inner;
        let state = this.state;
        loop {
            let completed = ready!(inner.as_mut().poll_complete(cx));
            let seek = mem::take(&mut state.seek);
            let position = completed?;
            let (next, then) = match seek {
                SeekState::Idle => {
                    let ahead = state.buffer.unread().len() as u64;
                    return Poll::Ready(Ok(position.saturating_sub(ahead)));
                }
                SeekState::Requested(target) => state.buffer.moves_to(target),
                SeekState::Started { then } => {
                    state.buffer.clear();
                    let Some(next) = then else {
                        return Poll::Ready(Ok(position));
                    };
                    (next, None)
                }
            };
            inner.as_mut().start_seek(next)?;
            state.seek = SeekState::Started { then };
        }
    }
}

impl<R: AsyncRead + AsyncWrite> AsyncWrite for BufReader<R> {
    forward!(
        AsyncWrite,
        |this| this.project().inner,
        this.inner.is_write_vectored()
    );
}

impl<R: fmt::Debug> fmt::Debug for BufReader<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BufReader")
            .field("reader", &self.inner)
            .field("buffer", &self.state.buffer)
            .finish()
    }
}
