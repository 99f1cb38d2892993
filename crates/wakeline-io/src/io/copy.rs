//! Copying from a reader to a writer.

use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_io::{AsyncBufRead, AsyncRead, AsyncWrite};
use futures_util::io::BufReader;
use pin_project_lite::pin_project;
use wakeline_core::budget;

/// Copies all of `reader` to `writer`, flushes, and returns the number of bytes.
///
/// It also flushes whenever the reader has to wait, since the next input may be the answer to bytes
/// that a buffering writer holds. It yields even if both are always ready.
///
/// # Cancel safety
///
/// Not cancel safe: bytes that were read and not yet written are lost.
pub fn copy<R, W>(reader: R, writer: &mut W) -> CopyBuf<'_, BufReader<R>, W>
where
    R: AsyncRead,
    W: AsyncWrite + Unpin + ?Sized,
{
    copy_buf(BufReader::new(reader), writer)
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
    CopyBuf {
        reader,
        writer,
        progress: Progress::default(),
    }
}

pin_project! {
    /// The future of [`copy`] and [`copy_buf`].
    #[derive(Debug)]
    #[must_use = "futures do nothing unless you `.await` or poll them"]
    pub struct CopyBuf<'a, R, W: ?Sized> {
        #[pin]
        reader: R,
        writer: &'a mut W,
        progress: Progress,
    }
}

impl<R: AsyncBufRead, W: AsyncWrite + Unpin + ?Sized> Future for CopyBuf<'_, R, W> {
    type Output = io::Result<u64>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<u64>> {
        let this = self.project();
        ready!(this.progress.poll_copy(cx, this.reader, this.writer))?;
        ready!(Pin::new(this.writer).poll_flush(cx))?;
        Poll::Ready(Ok(this.progress.copied))
    }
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
    let (mut a, mut b) = (BufReader::new(a), BufReader::new(b));
    let (mut from_a, mut from_b) = (Progress::default(), Progress::default());
    // They take turns to go first, or a direction that is always ready would use up every budget.
    let mut order = [true, false];
    poll_fn(|cx| {
        for a_to_b in order {
            let _ = match a_to_b {
                true => from_a.poll_copy_and_close(cx, &mut a, &mut b)?,
                false => from_b.poll_copy_and_close(cx, &mut b, &mut a)?,
            };
        }
        order.reverse();
        match from_a.closed && from_b.closed {
            true => Poll::Ready(Ok((from_a.copied, from_b.copied))),
            false => Poll::Pending,
        }
    })
    .await
}

/// How far one direction has got.
#[derive(Debug, Default)]
struct Progress {
    copied: u64,
    unflushed: bool,
    reader_ended: bool,
    closed: bool,
}

impl Progress {
    /// Ready once the reader has ended and the writer has accepted all of it.
    fn poll_copy(
        &mut self,
        cx: &mut Context<'_>,
        mut reader: Pin<&mut impl AsyncBufRead>,
        writer: &mut (impl AsyncWrite + Unpin),
    ) -> Poll<io::Result<()>> {
        let mut writer = Pin::new(writer);
        while !self.reader_ended {
            ready!(budget::poll_proceed(cx));
            match reader.as_mut().poll_fill_buf(cx)? {
                Poll::Ready([]) => self.reader_ended = true,
                Poll::Ready(bytes) => {
                    let len = ready!(writer.as_mut().poll_write(cx, bytes))?;
                    if len == 0 {
                        return Poll::Ready(Err(io::ErrorKind::WriteZero.into()));
                    }
                    reader.as_mut().consume(len);
                    self.copied += len as u64;
                    self.unflushed = true;
                }
                Poll::Pending => {
                    if self.unflushed {
                        ready!(writer.poll_flush(cx))?;
                        self.unflushed = false;
                    }
                    return Poll::Pending;
                }
            }
            budget::spend();
        }
        Poll::Ready(Ok(()))
    }

    fn poll_copy_and_close(
        &mut self,
        cx: &mut Context<'_>,
        reader: &mut (impl AsyncBufRead + Unpin),
        writer: &mut (impl AsyncWrite + Unpin),
    ) -> Poll<io::Result<()>> {
        if !self.closed {
            ready!(self.poll_copy(cx, Pin::new(reader), writer))?;
            if self.unflushed {
                ready!(Pin::new(&mut *writer).poll_flush(cx))?;
                self.unflushed = false;
            }
            ready!(Pin::new(writer).poll_close(cx))?;
            self.closed = true;
        }
        Poll::Ready(Ok(()))
    }
}
