//! [`split`] and its halves.

use std::fmt;

use wakeline_io::raw::Half;

use crate::io::{AsyncRead, AsyncWrite, forward};

/// Splits `stream` into halves that can go to different tasks. Each poll of either takes a lock,
/// which a socket's own `split` and `into_split` avoid.
///
/// ```
/// # use tokio::io::{AsyncReadExt, AsyncWriteExt};
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> std::io::Result<()> {
/// # let (stream, mut peer) = tokio::io::duplex(16);
/// let (mut reader, mut writer) = tokio::io::split(stream);
/// tokio::spawn(async move { tokio::io::copy(&mut reader, &mut writer).await });
///
/// peer.write_u8(5).await?;
/// assert_eq!(peer.read_u8().await?, 5);
/// # Ok(()) }
/// ```
pub fn split<T: AsyncRead + AsyncWrite>(stream: T) -> (ReadHalf<T>, WriteHalf<T>) {
    let is_vectored = stream.is_write_vectored();
    let (reader, half) = Half::pair(stream);
    (ReadHalf(reader), WriteHalf { half, is_vectored })
}

/// The reading half of a stream, from [`split()`].
pub struct ReadHalf<T>(Half<T>);

/// The writing half of a stream, from [`split()`].
pub struct WriteHalf<T> {
    half: Half<T>,
    /// Kept here, so that asking takes no lock.
    is_vectored: bool,
}

impl<T> ReadHalf<T> {
    /// Whether both are halves of one stream.
    pub fn is_pair_of(&self, other: &WriteHalf<T>) -> bool {
        self.0.is_pair_of(&other.half)
    }

    /// Gives the stream back.
    ///
    /// # Panics
    ///
    /// If `wr` is a half of another stream.
    #[track_caller]
    pub fn unsplit(self, wr: WriteHalf<T>) -> T
    where
        T: Unpin,
    {
        self.0.unsplit(wr.half)
    }
}

impl<T> WriteHalf<T> {
    /// Whether both are halves of one stream.
    pub fn is_pair_of(&self, other: &ReadHalf<T>) -> bool {
        other.is_pair_of(self)
    }
}

impl<T: AsyncRead> AsyncRead for ReadHalf<T> {
    forward!(AsyncRead, |this| this.0.lock().as_mut());
}

impl<T: AsyncWrite> AsyncWrite for WriteHalf<T> {
    forward!(
        AsyncWrite,
        |this| this.half.lock().as_mut(),
        this.is_vectored
    );
}

impl<T> fmt::Debug for ReadHalf<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ReadHalf").finish_non_exhaustive()
    }
}

impl<T> fmt::Debug for WriteHalf<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WriteHalf").finish_non_exhaustive()
    }
}
