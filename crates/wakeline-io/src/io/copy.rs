//! Copying from a reader to a writer.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_io::{AsyncBufRead, AsyncRead, AsyncWrite};
use pin_project_lite::pin_project;

use crate::raw::{CopyBuf, Transfer, transfer_both_ways};

/// Copies all of `reader` to `writer`, flushes, and returns the number of bytes.
///
/// It also flushes whenever the reader has to wait, since the next input may be the answer to bytes
/// that a buffering writer holds. It yields even if both are always ready. Its buffer has 64 KiB
/// under heavy traffic, and 8 KiB while the reader waits.
///
/// # Cancel safety
///
/// Not cancel safe: bytes that were read and not yet written are lost.
pub fn copy<R, W>(reader: R, writer: &mut W) -> Copy<'_, R, W>
where
    R: AsyncRead,
    W: AsyncWrite + Unpin + ?Sized,
{
    Copy {
        reader,
        writer,
        transfer: Transfer::adaptive(),
    }
}

pin_project! {
    /// The future of [`copy`].
    #[derive(Debug)]
    #[must_use = "futures do nothing unless awaited"]
    pub struct Copy<'a, R, W: ?Sized> {
        #[pin]
        reader: R,
        writer: &'a mut W,
        transfer: Transfer,
    }
}

impl<R: AsyncRead, W: AsyncWrite + Unpin + ?Sized> Future for Copy<'_, R, W> {
    type Output = io::Result<u64>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<u64>> {
        let mut this = self.project();
        this.transfer.poll_copy(cx, &mut this.reader, this.writer)
    }
}

/// Like [`copy`], but writes straight from the reader's own buffer.
///
/// # Cancel safety
///
/// If the reader is only borrowed, no bytes are lost: what was not written is still in it.
pub fn copy_buf<R, W>(reader: R, writer: &mut W) -> CopyBuf<'_, R, W>
where
    R: AsyncBufRead,
    W: AsyncWrite + Unpin + ?Sized,
{
    CopyBuf::new(reader, writer)
}

/// Copies from `a` to `b` and from `b` to `a` until both have ended, and returns the two counts
/// in that order.
///
/// When one side ends, the other is closed for writing and the opposite direction goes on. The
/// first error stops both. Each direction flushes and yields as [`copy`] does.
///
/// # Cancel safety
///
/// Not cancel safe: bytes that were read and not yet written are lost.
pub async fn copy_bidirectional<A, B>(a: &mut A, b: &mut B) -> io::Result<(u64, u64)>
where
    A: AsyncRead + AsyncWrite + Unpin + ?Sized,
    B: AsyncRead + AsyncWrite + Unpin + ?Sized,
{
    transfer_both_ways(a, b, Transfer::adaptive(), Transfer::adaptive()).await
}
