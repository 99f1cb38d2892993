//! [`BufReader`].

use std::io::{self, SeekFrom};
use std::ops::Range;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{fmt, mem};

use pin_project_lite::pin_project;

use super::{DEFAULT_CAPACITY, inner_accessors};
use crate::io::{AsyncBufRead, AsyncRead, AsyncSeek, AsyncWrite, ReadBuf, forward};

pin_project! {
    /// Serves many small reads from few large ones.
    pub struct BufReader<R> {
        #[pin]
        pub(super) inner: R,
        pub(super) state: ReadState,
    }
}

pub(super) struct ReadState {
    bytes: Box<[u8]>,
    unread: Range<usize>,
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
            "an empty read buffer would look like the end of the stream"
        );
        let state = ReadState {
            bytes: vec![0; capacity].into(),
            unread: 0..0,
            seek: SeekState::Idle,
        };
        Self { inner, state }
    }

    inner_accessors!(R);

    /// The bytes that are buffered. It reads nothing.
    pub fn buffer(&self) -> &[u8] {
        &self.state.bytes[self.state.unread.clone()]
    }
}

impl<R: AsyncRead> AsyncRead for BufReader<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.state.unread.is_empty() && buf.remaining() >= self.state.bytes.len() {
            return self.project().inner.poll_read(cx, buf);
        }
        let len = buf.put_prefix(ready!(self.as_mut().poll_fill_buf(cx))?);
        self.consume(len);
        Poll::Ready(Ok(()))
    }
}

impl<R: AsyncRead> AsyncBufRead for BufReader<R> {
    fn poll_fill_buf(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<&[u8]>> {
        let this = self.project();
        if this.state.unread.is_empty() {
            let mut buf = ReadBuf::new(&mut this.state.bytes);
            ready!(this.inner.poll_read(cx, &mut buf))?;
            this.state.unread = 0..buf.filled().len();
        }
        Poll::Ready(Ok(&this.state.bytes[this.state.unread.clone()]))
    }

    fn consume(self: Pin<&mut Self>, amt: usize) {
        let unread = &mut self.project().state.unread;
        unread.start += amt.min(unread.len());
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
        let (mut inner, state) = (this.inner, this.state);
        loop {
            let completed = ready!(inner.as_mut().poll_complete(cx));
            let (seek, position) = (mem::take(&mut state.seek), completed?);
            let (next, then) = match seek {
                SeekState::Idle => {
                    return Poll::Ready(Ok(position.saturating_sub(state.unread.len() as u64)));
                }
                SeekState::Requested(target) => without_buffered(target, state.unread.len()),
                SeekState::Started { then } => {
                    state.unread = 0..0;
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

/// The inner stream's way to `target`, given that it is `buffered` bytes ahead. It takes two moves
/// if one offset would overflow.
fn without_buffered(target: SeekFrom, buffered: usize) -> (SeekFrom, Option<SeekFrom>) {
    let (SeekFrom::Current(offset), back) = (target, -(buffered as i64)) else {
        return (target, None);
    };
    match offset.checked_add(back) {
        Some(offset) => (SeekFrom::Current(offset), None),
        None => (SeekFrom::Current(back), Some(target)),
    }
}

impl<R: AsyncRead + AsyncWrite> AsyncWrite for BufReader<R> {
    forward!(AsyncWrite, |this| this.project().inner, this.inner);
}

impl<R: fmt::Debug> fmt::Debug for BufReader<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BufReader")
            .field("reader", &self.inner)
            .field("buffered", &self.state.unread.len())
            .field("capacity", &self.state.bytes.len())
            .finish()
    }
}
