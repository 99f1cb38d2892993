//! How the two halves of a stream own it.

use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use wakeline_core::util::lock;

/// One of two owners of any stream, which take turns on it under a lock.
pub struct Half<T>(Arc<Mutex<Pin<Box<T>>>>);

impl<T> Half<T> {
    /// The two owners of `stream`.
    pub fn pair(stream: T) -> (Self, Self) {
        let shared = Arc::new(Mutex::new(Box::pin(stream)));
        (Half(shared.clone()), Half(shared))
    }

    /// The stream, for one poll.
    pub fn lock(&self) -> MutexGuard<'_, Pin<Box<T>>> {
        lock(&self.0)
    }

    /// Whether both own one stream.
    pub fn is_pair_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Gives the stream back.
    ///
    /// # Panics
    ///
    /// If `other` owns another stream.
    #[track_caller]
    pub fn unsplit(self, other: Self) -> T
    where
        T: Unpin,
    {
        assert!(
            self.is_pair_of(&other),
            "cannot unsplit halves of two different streams"
        );
        drop(other);
        let shared = Arc::into_inner(self.0).expect("a stream has two halves");
        *Pin::into_inner(shared.into_inner().unwrap_or_else(PoisonError::into_inner))
    }
}

impl<T> fmt::Debug for Half<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

/// The writing half's share of a socket, which needs no lock. Dropping it ends the sending
/// direction.
#[derive(Debug)]
pub struct OwnedWriter<S> {
    stream: Arc<S>,
    close: Option<fn(&S)>,
}

impl<S> OwnedWriter<S> {
    /// The shares of the reading and the writing half. `close` ends the sending direction.
    pub fn split(stream: S, close: fn(&S)) -> (Arc<S>, Self) {
        let stream = Arc::new(stream);
        let close = Some(close);
        (stream.clone(), Self { stream, close })
    }

    /// Gives the stream back if `reader` is its other share, and otherwise both shares.
    pub fn reunite(self, reader: Arc<S>) -> Result<S, (Arc<S>, Self)> {
        if !Arc::ptr_eq(&self.stream, &reader) {
            return Err((reader, self));
        }
        self.forget();
        Ok(Arc::into_inner(reader).expect("only the two halves share the stream"))
    }

    /// Drops this share and leaves the sending direction open.
    pub fn forget(mut self) {
        self.close = None;
    }
}

impl<S> std::ops::Deref for OwnedWriter<S> {
    type Target = S;

    fn deref(&self) -> &S {
        &self.stream
    }
}

impl<S> Drop for OwnedWriter<S> {
    fn drop(&mut self) {
        if let Some(close) = self.close {
            close(&self.stream);
        }
    }
}
