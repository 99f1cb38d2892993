//! [`split`] and its halves.

use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use wakeline_core::util::lock;

use crate::io::{AsyncRead, AsyncWrite, forward};

/// Splits `stream` into halves that can go to different tasks. Each poll of either takes a lock.
pub fn split<T: AsyncRead + AsyncWrite>(stream: T) -> (ReadHalf<T>, WriteHalf<T>) {
    let shared = Arc::new(Shared {
        is_write_vectored: stream.is_write_vectored(),
        stream: Mutex::new(Box::pin(stream)),
    });
    (ReadHalf(shared.clone()), WriteHalf(shared))
}

struct Shared<T> {
    stream: Mutex<Pin<Box<T>>>,
    /// Kept here, so that asking takes no lock.
    is_write_vectored: bool,
}

impl<T> Shared<T> {
    fn lock(&self) -> MutexGuard<'_, Pin<Box<T>>> {
        lock(&self.stream)
    }

    fn is_write_vectored(&self) -> bool {
        self.is_write_vectored
    }
}

/// The reading half of a stream, from [`split()`].
pub struct ReadHalf<T>(Arc<Shared<T>>);

/// The writing half of a stream, from [`split()`].
pub struct WriteHalf<T>(Arc<Shared<T>>);

impl<T> ReadHalf<T> {
    /// Whether both are halves of one stream.
    pub fn is_pair_of(&self, other: &WriteHalf<T>) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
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
        assert!(
            self.is_pair_of(&wr),
            "cannot unsplit halves of two different streams"
        );
        drop(wr);
        let shared = Arc::into_inner(self.0).expect("a stream has two halves");
        *Pin::into_inner((shared.stream.into_inner()).unwrap_or_else(PoisonError::into_inner))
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
    forward!(AsyncWrite, |this| this.0.lock().as_mut(), this.0);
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
