//! [`AsyncReadExt`] and its futures.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::BufMut;

use super::uninit::{Appender, Exclusive, read_into_chunk};
use super::{Chain, Take, append_utf8, futures, retry_interrupted, scratch_for};
use crate::io::{AsyncRead, ReadBuf};

macro_rules! read_numbers {
    ($convert:ident, $order:literal; $($method:ident: $number:ident,)*) => {$(
        #[doc = concat!("Reads a ", $order, "-endian `", stringify!($number), "`, as")]
        /// [`read_exact`](Self::read_exact) reads its bytes.
        fn $method(&mut self) -> ReadNumber<&mut Self, $number, { size_of::<$number>() }>
        where
            Self: Unpin,
        {
            ReadNumber { reader: self, bytes: [0; size_of::<$number>()], filled: 0, convert: $number::$convert }
        }
    )*};
}

/// Async methods for every [`AsyncRead`].
///
/// # Cancel safety
///
/// [`read`](Self::read), [`read_buf`](Self::read_buf) and the reads of one byte are cancel safe. The
/// others may have taken bytes from the reader when they are dropped.
pub trait AsyncReadExt: AsyncRead {
    /// A reader that gives all of this one, and then all of `next`.
    fn chain<R: AsyncRead>(self, next: R) -> Chain<Self, R>
    where
        Self: Sized,
    {
        Chain::new(self, next)
    }

    /// A reader that ends after at most `limit` bytes of this one.
    fn take(self, limit: u64) -> Take<Self>
    where
        Self: Sized,
    {
        Take::new(self, limit)
    }

    /// Reads once, and returns how many bytes came. Zero is the end, unless `buf` is empty.
    fn read<'a>(&'a mut self, buf: &'a mut [u8]) -> Read<'a, Self>
    where
        Self: Unpin,
    {
        Read { reader: self, buf }
    }

    /// [`read`](Self::read) into the free space of `buf`, which it advances.
    fn read_buf<'a, B: BufMut + ?Sized>(&'a mut self, buf: &'a mut B) -> ReadIntoBuf<'a, Self, B>
    where
        Self: Unpin,
    {
        ReadIntoBuf { reader: self, buf }
    }

    /// Fills `buf` and returns its length, or fails with
    /// [`UnexpectedEof`](io::ErrorKind::UnexpectedEof).
    fn read_exact<'a>(&'a mut self, buf: &'a mut [u8]) -> ReadExact<'a, Self>
    where
        Self: Unpin,
    {
        ReadExact {
            reader: self,
            buf,
            filled: 0,
        }
    }

    read_numbers! {
        from_be_bytes, "big";
        read_u8: u8, read_i8: i8, read_u16: u16, read_i16: i16,
        read_u32: u32, read_i32: i32, read_u64: u64, read_i64: i64,
        read_u128: u128, read_i128: i128, read_f32: f32, read_f64: f64,
    }

    read_numbers! {
        from_le_bytes, "little";
        read_u16_le: u16, read_i16_le: i16, read_u32_le: u32, read_i32_le: i32,
        read_u64_le: u64, read_i64_le: i64, read_u128_le: u128, read_i128_le: i128,
        read_f32_le: f32, read_f64_le: f64,
    }

    /// Appends the rest of the stream to `buf`, and returns its length. What came before an error
    /// stays in `buf`.
    fn read_to_end<'a>(&'a mut self, buf: &'a mut Vec<u8>) -> ReadToEnd<'a, Self>
    where
        Self: Unpin,
    {
        ReadToEnd {
            reader: self,
            bytes: Appender::new(buf),
            total: 0,
        }
    }

    /// Appends the rest of the stream to `dst`, and returns its length. After an error, which it
    /// is if the bytes are not UTF-8, `dst` is as it was.
    fn read_to_string<'a>(&'a mut self, dst: &'a mut String) -> ReadToString<'a, Self>
    where
        Self: Unpin,
    {
        ReadToString {
            reader: self,
            bytes: Appender::new(scratch_for(dst)),
            total: 0,
            text: dst,
        }
    }
}

impl<R: AsyncRead + ?Sized> AsyncReadExt for R {}

futures! {
    Read['a, R: ?Sized]['a, R] { reader: &'a mut R, buf: &'a mut [u8] }
    where [R: AsyncRead + Unpin] -> usize = |this, cx| {
        poll_read_slice(this.reader, cx, this.buf)
    }

    ReadIntoBuf['a, R: ?Sized, B: ?Sized]['a, R, B] { reader: &'a mut R, buf: &'a mut B }
    where [R: AsyncRead + Unpin, B: BufMut] -> usize = |this, cx| {
        match this.buf.has_remaining_mut() {
            true => read_into_chunk(Pin::new(&mut *this.reader), cx, this.buf),
            false => Poll::Ready(Ok(0)),
        }
    }

    ReadExact['a, R: ?Sized]['a, R] { reader: &'a mut R, buf: &'a mut [u8], filled: usize }
    where [R: AsyncRead + Unpin] -> usize = |this, cx| {
        poll_fill(this.reader, cx, this.buf, &mut this.filled).map_ok(|()| this.filled)
    }

    ReadNumber[R, N, const LEN: usize][R, N, LEN] {
        reader: R,
        bytes: [u8; LEN],
        filled: usize,
        convert: fn([u8; LEN]) -> N,
    }
    where [R: AsyncRead + Unpin] -> N = |this, cx| {
        ready!(poll_fill(&mut this.reader, cx, &mut this.bytes, &mut this.filled))?;
        Poll::Ready(Ok((this.convert)(this.bytes)))
    }

    ReadToEnd['a, R: ?Sized]['a, R] {
        reader: &'a mut R,
        bytes: Appender<&'a mut Vec<u8>>,
        total: usize,
    }
    where [R: AsyncRead + Unpin] -> usize = |this, cx| {
        poll_to_end(this.reader, cx, &mut this.bytes, &mut this.total).map_ok(|()| this.total)
    }

    ReadToString['a, R: ?Sized]['a, R] {
        reader: &'a mut R,
        bytes: Appender<Vec<u8>>,
        total: usize,
        text: &'a mut String,
    }
    where [R: AsyncRead + Unpin] -> usize = |this, cx| {
        ready!(poll_to_end(this.reader, cx, &mut this.bytes, &mut this.total))?;
        Poll::Ready(append_utf8(this.text, this.bytes.take()).map(|()| this.total))
    }
}

/// Reads once into `buf`, and returns how many bytes came.
pub(super) fn poll_read_slice<R: AsyncRead + Unpin + ?Sized>(
    reader: &mut R,
    cx: &mut Context<'_>,
    buf: &mut [u8],
) -> Poll<io::Result<usize>> {
    let mut buf = ReadBuf::new(buf);
    (Pin::new(reader).poll_read(cx, &mut buf)).map_ok(|()| buf.filled().len())
}

fn poll_fill<R: AsyncRead + Unpin + ?Sized>(
    reader: &mut R,
    cx: &mut Context<'_>,
    buf: &mut [u8],
    filled: &mut usize,
) -> Poll<io::Result<()>> {
    while *filled < buf.len() {
        let rest = &mut buf[*filled..];
        match ready!(retry_interrupted(cx, |cx| poll_read_slice(
            reader, cx, rest
        )))? {
            0 => {
                let message = format!("the stream ended after {filled} of {} bytes", buf.len());
                return Poll::Ready(Err(io::Error::new(io::ErrorKind::UnexpectedEof, message)));
            }
            len => *filled += len,
        }
    }
    Poll::Ready(Ok(()))
}

fn poll_to_end<R: AsyncRead + Unpin + ?Sized>(
    reader: &mut R,
    cx: &mut Context<'_>,
    bytes: &mut Appender<impl Exclusive>,
    total: &mut usize,
) -> Poll<io::Result<()>> {
    loop {
        let append = |cx: &mut Context<'_>| bytes.poll_append(Pin::new(&mut *reader), cx);
        match ready!(retry_interrupted(cx, append))? {
            0 => return Poll::Ready(Ok(())),
            len => *total += len,
        }
    }
}
