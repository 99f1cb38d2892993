//! What a wait on an [`AsyncFd`] returns.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};

use wakeline_reactor::Snapshot;

use super::{AsyncFd, layer};
use crate::io::Ready;
use crate::net::readiness;

/// The state that a wait found, and the part of it that has not been cleared.
#[derive(Debug)]
pub(super) struct Found {
    seen: Snapshot,
    ready: Ready,
}

impl Found {
    pub(super) fn of(guard: layer::AsyncFdReadyGuard<'_, BorrowedFd<'static>>) -> Found {
        Found {
            seen: guard.snapshot(),
            ready: guard.ready(),
        }
    }
}

/// Says that an [`AsyncFd`] was ready. It stays so until the guard clears that.
#[derive(Debug)]
#[must_use = "the next wait returns at once unless `try_io` or `clear_ready` is called"]
pub struct AsyncFdReadyGuard<'a, T: AsRawFd>(pub(super) &'a AsyncFd<T>, pub(super) Found);

/// Like [`AsyncFdReadyGuard`], and it can change the wrapped value. So it is invariant in that:
///
/// ```compile_fail
/// use std::os::fd::BorrowedFd;
/// use tokio::io::unix::AsyncFdReadyMutGuard as Guard;
///
/// fn shorten<'a>(guard: Guard<'a, BorrowedFd<'static>>) -> Guard<'a, BorrowedFd<'a>> {
///     guard
/// }
/// ```
#[derive(Debug)]
#[must_use = "the next wait returns at once unless `try_io` or `clear_ready` is called"]
pub struct AsyncFdReadyMutGuard<'a, T: AsRawFd>(pub(super) &'a mut AsyncFd<T>, pub(super) Found);

/// The operation given to a guard's `try_io` would have blocked.
#[derive(Debug)]
pub struct TryIoError(());

macro_rules! clearing {
    ($($guard:ident),*) => {$(
        impl<T: AsRawFd> $guard<'_, T> {
            /// What the wait found, less what has been cleared since.
            pub fn ready(&self) -> Ready {
                self.1.ready
            }

            /// Makes the next wait last until a new event, unless one has come since this wait. A
            /// closed direction stays ready.
            pub fn clear_ready(&mut self) {
                self.clear_ready_matching(Ready::ALL);
            }

            /// Like [`clear_ready`](Self::clear_ready), for only the states in `ready`.
            pub fn clear_ready_matching(&mut self, ready: Ready) {
                let events = (self.1.ready & ready).events();
                readiness::clear(self.0.fd.source(), self.1.seen, events);
                self.1.ready = self.1.ready - ready;
            }

            /// Leaves the descriptor ready, as dropping the guard does.
            pub fn retain_ready(&mut self) {}

            fn settle<R>(&mut self, result: io::Result<R>) -> Result<io::Result<R>, TryIoError> {
                match result {
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                        self.clear_ready();
                        Err(TryIoError(()))
                    }
                    result => Ok(result),
                }
            }
        }
    )*};
}

clearing!(AsyncFdReadyGuard, AsyncFdReadyMutGuard);

impl<'a, T: AsRawFd> AsyncFdReadyGuard<'a, T> {
    /// Calls `f`. If that would block, clears the readiness, and the caller should wait again.
    pub fn try_io<R>(
        &mut self,
        f: impl FnOnce(&'a AsyncFd<T>) -> io::Result<R>,
    ) -> Result<io::Result<R>, TryIoError> {
        self.settle(f(self.0))
    }

    /// The wrapper that was ready.
    pub fn get_ref(&self) -> &'a AsyncFd<T> {
        self.0
    }

    /// The value that it wraps.
    pub fn get_inner(&self) -> &'a T {
        self.0.get_ref()
    }
}

impl<T: AsRawFd> AsyncFdReadyMutGuard<'_, T> {
    /// Calls `f`. If that would block, clears the readiness, and the caller should wait again.
    pub fn try_io<R>(
        &mut self,
        f: impl FnOnce(&mut AsyncFd<T>) -> io::Result<R>,
    ) -> Result<io::Result<R>, TryIoError> {
        let result = f(self.0);
        self.settle(result)
    }

    /// The wrapper that was ready.
    pub fn get_ref(&self) -> &AsyncFd<T> {
        self.0
    }

    /// The wrapper that was ready.
    pub fn get_mut(&mut self) -> &mut AsyncFd<T> {
        self.0
    }

    /// The value that it wraps.
    pub fn get_inner(&self) -> &T {
        self.0.get_ref()
    }

    /// The value that it wraps.
    pub fn get_inner_mut(&mut self) -> &mut T {
        self.0.get_mut()
    }
}
