//! [`split`] and its halves.

use futures_io::{AsyncRead, AsyncWrite};

use crate::raw::Half;

/// Splits `stream` into halves that take turns on it under a lock.
///
/// Sockets have `split` and `into_split` methods of their own, which need no lock.
pub fn split<T: AsyncRead + AsyncWrite>(stream: T) -> (ReadHalf<T>, WriteHalf<T>) {
    let (reader, writer) = Half::pair(stream);
    (ReadHalf(reader), WriteHalf(writer))
}

/// The reading half of a stream, from [`split()`].
#[derive(Debug)]
pub struct ReadHalf<T>(Half<T>);

/// The writing half of a stream, from [`split()`].
#[derive(Debug)]
pub struct WriteHalf<T>(Half<T>);

impl<T> ReadHalf<T> {
    /// Whether both are halves of one stream.
    pub fn is_pair_of(&self, other: &WriteHalf<T>) -> bool {
        self.0.is_pair_of(&other.0)
    }

    /// Gives the stream back.
    ///
    /// # Panics
    ///
    /// If `other` is a half of another stream.
    #[track_caller]
    pub fn unsplit(self, other: WriteHalf<T>) -> T
    where
        T: Unpin,
    {
        self.0.unsplit(other.0)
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
    forward!(AsyncWrite, |this| this.0.lock().as_mut());
}
