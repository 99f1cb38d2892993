//! Copying in both directions at once, as a proxy does.

use std::io;

use futures_io::{AsyncRead, AsyncWrite};
use futures_util::future::try_join;
use futures_util::io::{AsyncReadExt, AsyncWriteExt};

/// Copies from `a` to `b` and from `b` to `a` until both have ended, and returns the two counts
/// in that order.
///
/// When one side ends, the other is closed for writing and the opposite direction goes on. The
/// first error stops both.
///
/// # Cancel safety
///
/// Not cancel safe: bytes that were read and not yet written are lost.
pub async fn copy_bidirectional<A, B>(a: &mut A, b: &mut B) -> io::Result<(u64, u64)>
where
    A: AsyncRead + AsyncWrite + Unpin + ?Sized,
    B: AsyncRead + AsyncWrite + Unpin + ?Sized,
{
    let (from_a, to_a) = a.split();
    let (from_b, to_b) = b.split();
    try_join(forward(from_a, to_b), forward(from_b, to_a)).await
}

async fn forward(
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
) -> io::Result<u64> {
    let mut buffer = vec![0; 8 * 1024];
    let mut total = 0;
    loop {
        let len = from.read(&mut buffer).await?;
        if len == 0 {
            to.close().await?;
            return Ok(total);
        }
        to.write_all(&buffer[..len]).await?;
        // `copy` flushes only at the end. Here the next read may depend on the peer's answer to
        // these bytes, which a buffering writer such as TLS would hold back.
        to.flush().await?;
        total += len as u64;
    }
}
