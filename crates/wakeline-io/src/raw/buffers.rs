//! The buffers of a `BufReader` and a `BufWriter`.

use std::fmt;
use std::io::{self, IoSlice, SeekFrom};
use std::ops::Range;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_io::AsyncWrite;

use super::poll_write_some;

/// Bytes that were read ahead of their caller.
pub struct ReadBuffer {
    bytes: Box<[u8]>,
    unread: Range<usize>,
}

impl ReadBuffer {
    /// A buffer of `capacity` bytes, and of one at least: an empty one would look like the end of
    /// the stream.
    pub fn new(capacity: usize) -> Self {
        Self {
            bytes: vec![0; capacity.max(1)].into(),
            unread: 0..0,
        }
    }

    /// The bytes that have not been consumed.
    #[inline]
    pub fn unread(&self) -> &[u8] {
        &self.bytes[self.unread.clone()]
    }

    /// Whether a read of `len` bytes gains nothing from the buffer.
    #[inline]
    pub fn is_bypassed_by(&self, len: usize) -> bool {
        self.unread.is_empty() && len >= self.bytes.len()
    }

    /// The unread bytes, after a call of `read` if there were none.
    #[inline]
    pub fn poll_fill(
        &mut self,
        read: impl FnOnce(&mut [u8]) -> Poll<io::Result<usize>>,
    ) -> Poll<io::Result<&[u8]>> {
        if self.unread.is_empty() {
            self.unread = 0..ready!(read(&mut self.bytes))?;
        }
        Poll::Ready(Ok(self.unread()))
    }

    /// Discards up to `amount` unread bytes.
    #[inline]
    pub fn consume(&mut self, amount: usize) {
        self.unread.start += amount.min(self.unread.len());
    }

    /// Discards them all, as after a seek.
    pub fn clear(&mut self) {
        self.unread = 0..0;
    }

    /// The stream's way to `target`, given that it is ahead by the unread bytes. It takes a second
    /// move if one offset would overflow.
    pub fn moves_to(&self, target: SeekFrom) -> (SeekFrom, Option<SeekFrom>) {
        let SeekFrom::Current(offset) = target else {
            return (target, None);
        };
        let back = -(self.unread.len() as i64);
        match offset.checked_add(back) {
            Some(offset) => (SeekFrom::Current(offset), None),
            None => (SeekFrom::Current(back), Some(target)),
        }
    }
}

impl fmt::Debug for ReadBuffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.unread.len(), self.bytes.len())
    }
}

/// Bytes that were accepted ahead of their writer.
pub struct WriteBuffer {
    /// It never grows past the capacity that it was made with.
    bytes: Vec<u8>,
    /// How many of them the writer has taken.
    written: usize,
}

impl WriteBuffer {
    /// A buffer of `capacity` bytes.
    pub fn new(capacity: usize) -> Self {
        Self {
            bytes: Vec::with_capacity(capacity),
            written: 0,
        }
    }

    /// The bytes that the writer has yet to take.
    pub fn unwritten(&self) -> &[u8] {
        &self.bytes[self.written..]
    }

    /// Hands them all to `writer`, without flushing it.
    pub fn poll_drain(
        &mut self,
        cx: &mut Context<'_>,
        writer: &mut (impl AsyncWrite + Unpin),
    ) -> Poll<io::Result<()>> {
        let mut writer = Pin::new(writer);
        while let rest @ [_, ..] = self.unwritten() {
            self.written += ready!(poll_write_some(cx, |cx| writer
                .as_mut()
                .poll_write(cx, rest)))?;
        }
        self.bytes.clear();
        self.written = 0;
        Poll::Ready(Ok(()))
    }

    /// Buffers `buf`, or writes it after the buffer if it is too large for that.
    #[inline]
    pub fn poll_write(
        &mut self,
        cx: &mut Context<'_>,
        writer: &mut (impl AsyncWrite + Unpin),
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        if buf.len() > self.room() {
            ready!(self.poll_drain(cx, writer))?;
        }
        if buf.len() >= self.bytes.capacity() {
            return Pin::new(writer).poll_write(cx, buf);
        }
        self.bytes.extend_from_slice(buf);
        Poll::Ready(Ok(buf.len()))
    }

    /// The same for several slices. A writer that is not `vectored` takes one at a time, so the
    /// buffer is bypassed only for a large one.
    pub fn poll_write_vectored(
        &mut self,
        cx: &mut Context<'_>,
        writer: &mut (impl AsyncWrite + Unpin),
        bufs: &[IoSlice<'_>],
        vectored: bool,
    ) -> Poll<io::Result<usize>> {
        let mut lens = bufs.iter().map(|slice| slice.len());
        let len = if vectored {
            lens.fold(0, usize::saturating_add)
        } else {
            lens.find(|&len| len > 0).unwrap_or(0)
        };
        if len > self.room() {
            ready!(self.poll_drain(cx, writer))?;
        }
        if len >= self.bytes.capacity() {
            return Pin::new(writer).poll_write_vectored(cx, bufs);
        }
        let before = self.bytes.len();
        for slice in bufs {
            if slice.len() > self.room() {
                break;
            }
            self.bytes.extend_from_slice(slice);
        }
        Poll::Ready(Ok(self.bytes.len() - before))
    }

    #[inline]
    fn room(&self) -> usize {
        self.bytes.capacity() - self.bytes.len()
    }
}

impl fmt::Debug for WriteBuffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.unwritten().len(), self.bytes.capacity())
    }
}
