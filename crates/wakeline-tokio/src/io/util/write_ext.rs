//! [`AsyncWriteExt`] and its futures.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Buf;
use wakeline_io::raw::{Close, Flush, Write, WriteAll, WriteVectored, poll_write_some};

use super::ToLayer;
use crate::io::AsyncWrite;

/// The most chunks of a [`Buf`] that one write offers.
const MAX_SLICES: usize = 64;

macro_rules! write_numbers {
    ($convert:ident, $summary:literal; $($method:ident: $number:ident,)*) => {$(
        #[doc = $summary]
        ///
        /// Cancel safe only for a number of one byte: a part of a longer one may have been written.
        fn $method(&mut self, n: $number) -> WriteAll<ToLayer<&mut Self>, [u8; size_of::<$number>()]>
        where
            Self: Unpin,
        {
            WriteAll::new(ToLayer(self), n.$convert())
        }
    )*};
}

/// Async methods for every [`AsyncWrite`].
///
/// # Cancel safety
///
/// A method that writes once is cancel safe, and so is [`write_all_buf`](Self::write_all_buf),
/// whose buffer shows how far it got. The others may have written a part when they are dropped.
pub trait AsyncWriteExt: AsyncWrite {
    /// Writes once, and returns how much of `src` was taken, which may be only a part. To send it
    /// all, use [`write_all`](Self::write_all).
    ///
    /// Cancel safe: if the future is dropped, nothing was written.
    fn write<'a>(&'a mut self, src: &'a [u8]) -> Write<'a, ToLayer<&'a mut Self>>
    where
        Self: Unpin,
    {
        Write::new(ToLayer(self), src)
    }

    /// Writes once from the slices, in order, and returns how many bytes were taken. Cancel safe.
    fn write_vectored<'a, 'b>(
        &'a mut self,
        bufs: &'a [IoSlice<'b>],
    ) -> WriteVectored<'a, 'b, ToLayer<&'a mut Self>>
    where
        Self: Unpin,
    {
        WriteVectored::new(ToLayer(self), bufs)
    }

    /// Writes once from `src`, advances it, and returns how many bytes were taken. Cancel safe.
    fn write_buf<'a, B: Buf>(&'a mut self, src: &'a mut B) -> WriteBuf<'a, Self, B>
    where
        Self: Sized + Unpin,
    {
        WriteBuf {
            writer: self,
            buf: src,
        }
    }

    /// Writes all of `src`, advancing it on the way.
    ///
    /// Cancel safe: `src` holds what is left, and another call carries on from there.
    fn write_all_buf<'a, B: Buf>(&'a mut self, src: &'a mut B) -> WriteAllBuf<'a, Self, B>
    where
        Self: Sized + Unpin,
    {
        WriteAllBuf {
            writer: self,
            buf: src,
        }
    }

    /// Writes all of `src`. It fails with [`WriteZero`](io::ErrorKind::WriteZero) if the writer
    /// takes no more. A writer that buffers still needs a [`flush`](Self::flush).
    ///
    /// Not cancel safe: an unknown part may have been written.
    /// [`write_all_buf`](Self::write_all_buf) keeps count.
    ///
    /// ```
    /// # use tokio::io::AsyncWriteExt;
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> std::io::Result<()> {
    /// let mut wire = Vec::new();
    /// wire.write_u16(2).await?;
    /// wire.write_all(b"ok").await?;
    /// assert_eq!(wire, b"\0\x02ok");
    /// # Ok(()) }
    /// ```
    fn write_all<'a>(&'a mut self, src: &'a [u8]) -> WriteAll<ToLayer<&'a mut Self>, &'a [u8]>
    where
        Self: Unpin,
    {
        WriteAll::new(ToLayer(self), src)
    }

    write_numbers! {
        to_be_bytes, "Writes `n`, most significant byte first.";
        write_u8: u8, write_i8: i8, write_u16: u16, write_i16: i16,
        write_u32: u32, write_i32: i32, write_u64: u64, write_i64: i64,
        write_u128: u128, write_i128: i128, write_f32: f32, write_f64: f64,
    }

    write_numbers! {
        to_le_bytes, "Writes `n`, least significant byte first.";
        write_u16_le: u16, write_i16_le: i16, write_u32_le: u32, write_i32_le: i32,
        write_u64_le: u64, write_i64_le: i64, write_u128_le: u128, write_i128_le: i128,
        write_f32_le: f32, write_f64_le: f64,
    }

    /// Waits until every byte written so far has been passed on, and reports a write that failed
    /// meanwhile.
    ///
    /// Cancel safe: what was not passed on stays buffered.
    fn flush(&mut self) -> Flush<ToLayer<&mut Self>>
    where
        Self: Unpin,
    {
        Flush::new(ToLayer(self))
    }

    /// Flushes, and then tells the other end that no more bytes will come. A socket can still be
    /// read afterwards.
    ///
    /// If it is cancelled, call it again to finish.
    fn shutdown(&mut self) -> Close<ToLayer<&mut Self>>
    where
        Self: Unpin,
    {
        Close::new(ToLayer(self))
    }
}

impl<W: AsyncWrite + ?Sized> AsyncWriteExt for W {}

/// The future of [`AsyncWriteExt::write_buf`].
#[derive(Debug)]
#[must_use = "futures do nothing unless awaited"]
pub struct WriteBuf<'a, W, B> {
    writer: &'a mut W,
    buf: &'a mut B,
}

impl<W: AsyncWrite + Unpin, B: Buf> Future for WriteBuf<'_, W, B> {
    type Output = io::Result<usize>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<usize>> {
        let Self { writer, buf } = self.get_mut();
        if !buf.has_remaining() {
            return Poll::Ready(Ok(0));
        }
        poll_write_buf(writer, cx, buf)
    }
}

/// The future of [`AsyncWriteExt::write_all_buf`].
#[derive(Debug)]
#[must_use = "futures do nothing unless awaited"]
pub struct WriteAllBuf<'a, W, B> {
    writer: &'a mut W,
    buf: &'a mut B,
}

impl<W: AsyncWrite + Unpin, B: Buf> Future for WriteAllBuf<'_, W, B> {
    type Output = io::Result<()>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let Self { writer, buf } = self.get_mut();
        while buf.has_remaining() {
            ready!(poll_write_some(cx, |cx| poll_write_buf(writer, cx, buf)))?;
        }
        Poll::Ready(Ok(()))
    }
}

fn poll_write_buf(
    writer: &mut (impl AsyncWrite + Unpin),
    cx: &mut Context<'_>,
    buf: &mut impl Buf,
) -> Poll<io::Result<usize>> {
    let written = if writer.is_write_vectored() {
        let mut slices = [IoSlice::new(&[]); MAX_SLICES];
        let count = buf.chunks_vectored(&mut slices);
        ready!(Pin::new(writer).poll_write_vectored(cx, &slices[..count]))?
    } else {
        ready!(Pin::new(writer).poll_write(cx, buf.chunk()))?
    };
    buf.advance(written);
    Poll::Ready(Ok(written))
}
