//! [`AsyncReadExt`] and its futures.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::BufMut;
use wakeline_io::raw::{Read, ReadExact, ReadToEnd, ReadToString, read_into_chunk};

use super::{Chain, Take, ToLayer};
use crate::io::{AsyncRead, ReadBuf};

macro_rules! read_numbers {
    ($convert:ident, $order:literal; $($method:ident: $number:ident,)*) => {$(
        #[doc = concat!("Reads a ", $order, "-endian `", stringify!($number), "`, as")]
        /// [`read_exact`](Self::read_exact) reads its bytes.
        fn $method(&mut self) -> ReadExact<ToLayer<&mut Self>, [u8; size_of::<$number>()], $number>
        where
            Self: Unpin,
        {
            ReadExact::new(ToLayer(self), [0; size_of::<$number>()], |bytes| $number::$convert(*bytes))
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
    fn read<'a>(&'a mut self, buf: &'a mut [u8]) -> Read<'a, ToLayer<&'a mut Self>>
    where
        Self: Unpin,
    {
        Read::new(ToLayer(self), buf)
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
    fn read_exact<'a>(
        &'a mut self,
        buf: &'a mut [u8],
    ) -> ReadExact<ToLayer<&'a mut Self>, &'a mut [u8], usize>
    where
        Self: Unpin,
    {
        ReadExact::new(ToLayer(self), buf, |buf| buf.len())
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
        ReadToEnd::new(self, read_uninit, buf)
    }

    /// Appends the rest of the stream to `dst`, and returns its length. After an error, which it
    /// is if the bytes are not UTF-8, `dst` is as it was.
    fn read_to_string<'a>(&'a mut self, dst: &'a mut String) -> ReadToString<'a, Self>
    where
        Self: Unpin,
    {
        ReadToString::new(self, read_uninit, dst)
    }
}

impl<R: AsyncRead + ?Sized> AsyncReadExt for R {}

fn read_uninit<R: AsyncRead + Unpin + ?Sized>(
    reader: &mut R,
    cx: &mut Context<'_>,
    buf: &mut ReadBuf<'_>,
    _so_far: usize,
) -> Poll<io::Result<()>> {
    Pin::new(reader).poll_read(cx, buf)
}

/// The future of [`AsyncReadExt::read_buf`].
#[derive(Debug)]
#[must_use = "futures do nothing unless awaited"]
pub struct ReadIntoBuf<'a, R: ?Sized, B: ?Sized> {
    reader: &'a mut R,
    buf: &'a mut B,
}

impl<R: AsyncRead + Unpin + ?Sized, B: BufMut + ?Sized> Future for ReadIntoBuf<'_, R, B> {
    type Output = io::Result<usize>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<usize>> {
        let Self { reader, buf } = self.get_mut();
        if !buf.has_remaining_mut() {
            return Poll::Ready(Ok(0));
        }
        read_into_chunk(buf, |chunk| Pin::new(reader).poll_read(cx, chunk)).map_ok(|(len, ())| len)
    }
}
