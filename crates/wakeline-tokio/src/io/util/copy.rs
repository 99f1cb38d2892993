//! Copying from a reader to a writer.

use std::future::poll_fn;
use std::io;

use wakeline_io::raw::{Transfer, transfer_both_ways};

use super::ToLayer;
use crate::io::{AsyncBufRead, AsyncRead, AsyncWrite};

/// Copies the rest of `reader` to `writer`, flushes that, and returns the number of bytes. It also
/// flushes whenever the reader has to wait. It does not shut the writer down.
///
/// Not cancel safe: bytes that were read and not yet written are lost.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> std::io::Result<()> {
/// let mut upload = &b"quarterly figures"[..];
/// let mut stored = Vec::new();
/// assert_eq!(tokio::io::copy(&mut upload, &mut stored).await?, 17);
/// assert_eq!(stored, b"quarterly figures");
/// # Ok(()) }
/// ```
pub async fn copy<'a, R, W>(reader: &'a mut R, writer: &'a mut W) -> io::Result<u64>
where
    R: AsyncRead + Unpin + ?Sized,
    W: AsyncWrite + Unpin + ?Sized,
{
    let mut transfer = Transfer::adaptive().reading_ahead();
    poll_fn(|cx| transfer.poll_copy(cx, &mut ToLayer(&mut *reader), &mut ToLayer(&mut *writer)))
        .await
}

/// Copies the rest of `reader` to `writer`, straight from the reader's own buffer. Then it flushes,
/// and returns the number of bytes.
///
/// If it is cancelled only the count is lost, since bytes leave the reader as they are written.
pub async fn copy_buf<'a, R, W>(reader: &'a mut R, writer: &'a mut W) -> io::Result<u64>
where
    R: AsyncBufRead + Unpin + ?Sized,
    W: AsyncWrite + Unpin + ?Sized,
{
    wakeline_io::io::copy_buf(ToLayer(reader), &mut ToLayer(writer)).await
}

/// Copies from `a` to `b` and from `b` to `a` until both have ended, as a proxy does, and returns
/// the two counts in that order.
///
/// When one side ends, the other is shut down and the opposite direction goes on. The first error
/// stops both.
///
/// Not cancel safe: bytes that were read and not yet written are lost.
///
/// ```
/// use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional, duplex};
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> std::io::Result<()> {
/// let (mut client, mut front) = duplex(64);
/// let (mut back, mut server) = duplex(64);
/// client.write_all(b"query").await?;
/// client.shutdown().await?;
/// server.write_u8(1).await?;
/// server.shutdown().await?;
///
/// assert_eq!(copy_bidirectional(&mut front, &mut back).await?, (5, 1));
/// assert_eq!(client.read_u8().await?, 1);
/// # Ok(()) }
/// ```
pub async fn copy_bidirectional<A, B>(a: &mut A, b: &mut B) -> io::Result<(u64, u64)>
where
    A: AsyncRead + AsyncWrite + Unpin + ?Sized,
    B: AsyncRead + AsyncWrite + Unpin + ?Sized,
{
    let transfer = || Transfer::adaptive().reading_ahead();
    transfer_both_ways(&mut ToLayer(a), &mut ToLayer(b), transfer(), transfer()).await
}

/// Copies both ways as [`copy_bidirectional`] does, with buffers of these sizes. Not cancel safe.
///
/// # Panics
///
/// If either size is zero.
pub async fn copy_bidirectional_with_sizes<A, B>(
    a: &mut A,
    b: &mut B,
    a_to_b_buf_size: usize,
    b_to_a_buf_size: usize,
) -> io::Result<(u64, u64)>
where
    A: AsyncRead + AsyncWrite + Unpin + ?Sized,
    B: AsyncRead + AsyncWrite + Unpin + ?Sized,
{
    assert!(
        a_to_b_buf_size > 0,
        "`a_to_b_buf_size` must be greater than 0"
    );
    assert!(
        b_to_a_buf_size > 0,
        "`b_to_a_buf_size` must be greater than 0"
    );
    let forth = Transfer::with_capacity(a_to_b_buf_size).reading_ahead();
    let back = Transfer::with_capacity(b_to_a_buf_size).reading_ahead();
    transfer_both_ways(&mut ToLayer(a), &mut ToLayer(b), forth, back).await
}
