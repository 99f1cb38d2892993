//! [`AsyncReadExt`] and its futures.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::BufMut;
use wakeline_io::raw::{Read, ReadExact, ReadToEnd, ReadToString, read_into_chunk};

use super::{Chain, Take, ToLayer};
use crate::io::{AsyncRead, ReadBuf};

macro_rules! read_numbers {
    ($convert:ident, $summary:literal; $($method:ident: $number:ident,)*) => {$(
        #[doc = $summary]
        ///
        /// It fails with `UnexpectedEof` if the stream ends first. Cancel safe only for a number of
        /// one byte: the first bytes of a longer one are lost.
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

    /// A reader that ends after at most `limit` bytes of this one. It bounds what a peer can make
    /// you buffer.
    ///
    /// ```
    /// # use tokio::io::AsyncReadExt;
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> std::io::Result<()> {
    /// let endless = tokio::io::repeat(b'z');
    /// let mut body = String::new();
    /// endless.take(3).read_to_string(&mut body).await?;
    /// assert_eq!(body, "zzz");
    /// # Ok(()) }
    /// ```
    fn take(self, limit: u64) -> Take<Self>
    where
        Self: Sized,
    {
        Take::new(self, limit)
    }

    /// Waits for bytes, copies some to the start of `buf`, and returns how many. That may be fewer
    /// than fit. Zero is the end of the stream, unless `buf` is empty.
    ///
    /// Cancel safe: if the future is dropped, nothing was read.
    ///
    /// ```
    /// # use tokio::io::AsyncReadExt;
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> std::io::Result<()> {
    /// let mut input = &b"seven b"[..];
    /// let mut chunk = [0; 4];
    /// assert_eq!(input.read(&mut chunk).await?, 4);
    /// assert_eq!(input.read(&mut chunk).await?, 3);
    /// assert_eq!(input.read(&mut chunk).await?, 0);
    /// # Ok(()) }
    /// ```
    fn read<'a>(&'a mut self, buf: &'a mut [u8]) -> Read<'a, ToLayer<&'a mut Self>>
    where
        Self: Unpin,
    {
        Read::new(ToLayer(self), buf)
    }

    /// Reads once into the free space of `buf`, advances it, and returns how many bytes came. Zero
    /// is the end of the stream, unless `buf` is full and cannot grow.
    ///
    /// Cancel safe: if the future is dropped, nothing was read.
    ///
    /// ```
    /// # use tokio::io::AsyncReadExt;
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> std::io::Result<()> {
    /// let mut frame = b"head:".to_vec();
    /// (&b"tail"[..]).read_buf(&mut frame).await?;
    /// assert_eq!(frame, b"head:tail");
    /// # Ok(()) }
    /// ```
    fn read_buf<'a, B: BufMut + ?Sized>(&'a mut self, buf: &'a mut B) -> ReadIntoBuf<'a, Self, B>
    where
        Self: Unpin,
    {
        ReadIntoBuf { reader: self, buf }
    }

    /// Fills `buf` and returns its length, or fails with
    /// [`UnexpectedEof`](io::ErrorKind::UnexpectedEof) if the stream ends first.
    ///
    /// Not cancel safe: some bytes may be in `buf`, and their count is lost.
    ///
    /// ```
    /// # use tokio::io::AsyncReadExt;
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> std::io::Result<()> {
    /// let mut image = &b"GIF89a.."[..];
    /// let mut magic = [0; 6];
    /// image.read_exact(&mut magic).await?;
    /// assert_eq!(&magic, b"GIF89a");
    /// assert!(image.read_exact(&mut magic).await.is_err());
    /// # Ok(()) }
    /// ```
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
        from_be_bytes, "Reads one number, most significant byte first.";
        read_u8: u8, read_i8: i8, read_u16: u16, read_i16: i16,
        read_u32: u32, read_i32: i32, read_u64: u64, read_i64: i64,
        read_u128: u128, read_i128: i128, read_f32: f32, read_f64: f64,
    }

    read_numbers! {
        from_le_bytes, "Reads one number, least significant byte first.";
        read_u16_le: u16, read_i16_le: i16, read_u32_le: u32, read_i32_le: i32,
        read_u64_le: u64, read_i64_le: i64, read_u128_le: u128, read_i128_le: i128,
        read_f32_le: f32, read_f64_le: f64,
    }

    /// Appends the rest of the stream to `buf`, and returns how many bytes that was. It has no
    /// limit, so put [`take`](Self::take) before it for a peer that you don't trust.
    ///
    /// After an error or a cancellation, what was read so far is in `buf`.
    ///
    /// ```
    /// # use tokio::io::AsyncReadExt;
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> std::io::Result<()> {
    /// let mut bytes = vec![1];
    /// assert_eq!((&[2, 3][..]).read_to_end(&mut bytes).await?, 2);
    /// assert_eq!(bytes, [1, 2, 3]);
    /// # Ok(()) }
    /// ```
    fn read_to_end<'a>(&'a mut self, buf: &'a mut Vec<u8>) -> ReadToEnd<'a, Self>
    where
        Self: Unpin,
    {
        ReadToEnd::new(self, read_uninit, buf)
    }

    /// Appends the rest of the stream to `dst`, and returns how many bytes that was. It fails with
    /// `InvalidData` if they are not UTF-8. After any error, `dst` is as it was.
    ///
    /// Not cancel safe: what was read so far is lost.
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
