//! In-memory streams, over those of `wakeline-io`.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::{ReadHalf, WriteHalf, split};
use crate::io::from_layer::impl_write;
use crate::io::{AsyncRead, ReadBuf};

/// Two connected streams in memory, to stand in for a socket in a test. Each direction holds up to
/// `max_buf_size` bytes, and a writer waits while it is full.
///
/// # Panics
///
/// If `max_buf_size` is zero.
///
/// ```
/// # use tokio::io::{AsyncReadExt, AsyncWriteExt};
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> std::io::Result<()> {
/// let (mut near, mut far) = tokio::io::duplex(16);
/// near.write_u32(404).await?;
/// assert_eq!(far.read_u32().await?, 404);
/// # Ok(()) }
/// ```
#[track_caller]
pub fn duplex(max_buf_size: usize) -> (DuplexStream, DuplexStream) {
    let (a, b) = wakeline_io::io::duplex(max_buf_size);
    (DuplexStream(a), DuplexStream(b))
}

/// A one-way pipe in memory, which holds up to `max_buf_size` bytes.
///
/// # Panics
///
/// If `max_buf_size` is zero.
#[deprecated(note = "dropping a half does not tell the other; use `duplex`")]
#[track_caller]
pub fn simplex(max_buf_size: usize) -> (ReadHalf<SimplexStream>, WriteHalf<SimplexStream>) {
    split(SimplexStream::new_unsplit(max_buf_size))
}

/// One end of a [`duplex()`]. Once it is dropped, the other reads to the end and cannot write.
#[derive(Debug)]
pub struct DuplexStream(wakeline_io::io::DuplexStream);

/// A stream that reads back what was written to it.
#[derive(Debug)]
pub struct SimplexStream(wakeline_io::io::DuplexStream);

impl SimplexStream {
    /// A stream that holds up to `max_buf_size` bytes.
    ///
    /// # Panics
    ///
    /// If `max_buf_size` is zero.
    #[track_caller]
    pub fn new_unsplit(max_buf_size: usize) -> SimplexStream {
        Self(wakeline_io::io::DuplexStream::loopback(max_buf_size))
    }
}

macro_rules! translate {
    ($($stream:ty),*) => {$(
        impl AsyncRead for $stream {
            fn poll_read(
                mut self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                buf: &mut ReadBuf<'_>,
            ) -> Poll<io::Result<()>> {
                self.0.poll_read_buf(cx, buf).map(|_| Ok(()))
            }
        }

        impl_write!($stream);
    )*};
}

translate!(DuplexStream, SimplexStream);
