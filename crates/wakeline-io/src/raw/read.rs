//! The futures that read and seek.

use std::io::{self, IoSliceMut, SeekFrom};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_io::{AsyncRead, AsyncSeek};

use super::lines::{append_utf8, scratch_for};
use super::uninit::{Appender, Exclusive};
use super::{ReadBuf, retry_interrupted};

/// Reads once from an `R`, for a read to the end that has had the given number of bytes so far.
pub type ReadFn<R> = fn(&mut R, &mut Context<'_>, &mut ReadBuf<'_>, usize) -> Poll<io::Result<()>>;

futures! {
    /// Reads once.
    Read['a, R]['a, R] { reader: R, buf: &'a mut [u8] }
    where [R: AsyncRead + Unpin] -> usize = |this, cx| {
        Pin::new(&mut this.reader).poll_read(cx, this.buf)
    }

    /// Reads once, into several buffers.
    ReadVectored['a, 'b, R]['a, 'b, R] { pub(crate) reader: R, pub(crate) bufs: &'a mut [IoSliceMut<'b>] }
    where [R: AsyncRead + Unpin] -> usize = |this, cx| {
        Pin::new(&mut this.reader).poll_read_vectored(cx, this.bufs)
    }

    /// Fills the buffer `B`, and makes a `T` of it.
    ReadExact[R, B, T][R, B, T] { reader: R, buf: B, filled: usize, finish: fn(&B) -> T }
    where [R: AsyncRead + Unpin, B: AsMut<[u8]>] -> T = |this, cx| {
        let mut reader = Pin::new(&mut this.reader);
        while let rest @ [_, ..] = &mut this.buf.as_mut()[this.filled..] {
            match ready!(retry_interrupted(cx, |cx| reader.as_mut().poll_read(cx, rest)))? {
                // Programs that were written for tokio look for these words.
                0 => return Poll::Ready(Err(io::Error::new(io::ErrorKind::UnexpectedEof, "early eof"))),
                len => this.filled += len,
            }
        }
        Poll::Ready(Ok((this.finish)(&this.buf)))
    }

    /// Appends the rest of a stream to a vector.
    ReadToEnd['a, R: ?Sized]['a, R] { rest: Rest<'a, R, &'a mut Vec<u8>> }
    where [] -> usize = |this, cx| {
        this.rest.poll(cx)
    }

    /// Appends the rest of a stream to a string, which stays as it was unless that succeeds.
    ReadToString['a, R: ?Sized]['a, R] { rest: Rest<'a, R, Vec<u8>>, text: &'a mut String }
    where [] -> usize = |this, cx| {
        let len = ready!(this.rest.poll(cx))?;
        Poll::Ready(append_utf8(this.text, this.rest.bytes.take()).map(|()| len))
    }

    /// Moves a stream's position.
    Seek[S][S] { pub(crate) stream: S, pub(crate) target: SeekFrom }
    where [S: AsyncSeek + Unpin] -> u64 = |this, cx| {
        Pin::new(&mut this.stream).poll_seek(cx, this.target)
    }
}

impl<'a, R> Read<'a, R> {
    /// A read into `buf`.
    pub fn new(reader: R, buf: &'a mut [u8]) -> Self {
        Self { reader, buf }
    }
}

impl<R, B, T> ReadExact<R, B, T> {
    /// `finish` makes the output once `buf` is full.
    pub fn new(reader: R, buf: B, finish: fn(&B) -> T) -> Self {
        Self {
            reader,
            buf,
            filled: 0,
            finish,
        }
    }
}

impl<'a, R: ?Sized> ReadToEnd<'a, R> {
    /// Appends to `buf` with `read`.
    pub fn new(reader: &'a mut R, read: ReadFn<R>, buf: &'a mut Vec<u8>) -> Self {
        let rest = Rest::new(reader, read, buf);
        Self { rest }
    }
}

impl<'a, R: ?Sized> ReadToString<'a, R> {
    /// Appends to `text` with `read`.
    pub fn new(reader: &'a mut R, read: ReadFn<R>, text: &'a mut String) -> Self {
        let rest = Rest::new(reader, read, scratch_for(text));
        Self { rest, text }
    }
}

/// A read to the end, into the vector `V`.
#[derive(Debug)]
struct Rest<'a, R: ?Sized, V> {
    reader: &'a mut R,
    read: ReadFn<R>,
    bytes: Appender<V>,
    total: usize,
}

impl<'a, R: ?Sized, V: Exclusive> Rest<'a, R, V> {
    fn new(reader: &'a mut R, read: ReadFn<R>, vec: V) -> Self {
        Self {
            reader,
            read,
            bytes: Appender::new(vec),
            total: 0,
        }
    }

    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<usize>> {
        let read = self.read;
        loop {
            let append = |cx: &mut Context<'_>| {
                self.bytes
                    .poll_append(|buf| read(self.reader, cx, buf, self.total))
            };
            match ready!(retry_interrupted(cx, append))? {
                0 => return Poll::Ready(Ok(self.total)),
                len => self.total += len,
            }
        }
    }
}
