//! Waiting on any descriptor that the system can poll.
//!
//! # Invariants
//!
//! 1. Whoever makes an [`AsyncFd`] promises that the descriptor stays open while it exists. Only
//!    the descriptor's number is kept, and given to the poller or lent by `as_fd`.

#![allow(unsafe_code)]

mod guard;

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::task::{Context, Poll};
use std::{fmt, io};

use wakeline_core::wait::Wait;
use wakeline_io::io::unix as layer;

use super::Interest;
use crate::net::readiness::{self, Labels};
use guard::Found;
pub use guard::{AsyncFdReadyGuard, AsyncFdReadyMutGuard, TryIoError};

/// Does the waiting. What clears readiness differs: see [`readiness`].
type Waits = layer::AsyncFd<BorrowedFd<'static>>;

const LABELS: Labels = [Wait::DESCRIPTOR_READ, Wait::DESCRIPTOR_WRITE];

/// Waits for any non-blocking descriptor that the system can poll, and holds the value that owns
/// it.
///
/// Any number of tasks may wait in the `async` methods, which are cancel safe. The `poll_` methods
/// wake their latest caller in each direction. Readiness lasts until an operation says
/// `WouldBlock`, so read or write until one does.
///
/// ```
/// use std::io::{Read, Write};
/// use std::os::unix::net::UnixStream;
/// use tokio::io::{Interest, unix::AsyncFd};
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> std::io::Result<()> {
/// let (device, mut other_end) = UnixStream::pair()?;
/// device.set_nonblocking(true)?;
/// // SAFETY: a `UnixStream` owns its descriptor.
/// let device = unsafe { AsyncFd::register(device) }?;
///
/// other_end.write_all(b"!")?;
/// let mut byte = [0];
/// device.async_io(Interest::READABLE, |mut it| it.read(&mut byte)).await?;
/// assert_eq!(&byte, b"!");
/// # Ok(()) }
/// ```
pub struct AsyncFd<T: AsRawFd> {
    // Declared first, so that it leaves the poller before `inner` closes the descriptor.
    fd: Waits,
    inner: T,
}

impl<T: AsRawFd> AsyncFd<T> {
    /// Registers `inner` for reading and writing.
    ///
    /// # Safety
    ///
    /// `inner.as_raw_fd()` keeps returning one open descriptor for as long as this holds `inner`.
    ///
    /// # Panics
    ///
    /// Outside a runtime, and in one that was built without `enable_io`.
    #[track_caller]
    pub unsafe fn register(inner: T) -> Result<Self, AsyncFdRegisterError<T>> {
        Self::attach(inner, Interest::READABLE | Interest::WRITABLE)
    }

    /// Registers `inner` for `interest`. A wait for anything else registers that too.
    ///
    /// # Safety
    ///
    /// `inner.as_raw_fd()` keeps returning one open descriptor for as long as this holds `inner`.
    ///
    /// # Panics
    ///
    /// Outside a runtime, and in one that was built without `enable_io`.
    #[track_caller]
    pub unsafe fn register_with_interest(
        inner: T,
        interest: Interest,
    ) -> Result<Self, AsyncFdRegisterError<T>> {
        Self::attach(inner, interest)
    }

    /// Registers `inner` for reading and writing. Its descriptor must be non-blocking, and stay
    /// open for as long as this holds it.
    ///
    /// # Panics
    ///
    /// Outside a runtime, and in one that was built without `enable_io`.
    #[deprecated = "it cannot know that the descriptor stays open: use `AsyncFd::register`"]
    #[track_caller]
    pub fn new(inner: T) -> io::Result<Self> {
        Ok(Self::attach(
            inner,
            Interest::READABLE | Interest::WRITABLE,
        )?)
    }

    /// Registers `inner` for `interest`. Its descriptor must be non-blocking, and stay open for as
    /// long as this holds it.
    ///
    /// # Panics
    ///
    /// Outside a runtime, and in one that was built without `enable_io`.
    #[deprecated = "it cannot know that the descriptor stays open: use `AsyncFd::register_with_interest`"]
    #[track_caller]
    pub fn with_interest(inner: T, interest: Interest) -> io::Result<Self> {
        Ok(Self::attach(inner, interest)?)
    }

    /// Like [`new`](Self::new), with an error that hands `inner` back.
    ///
    /// # Panics
    ///
    /// Outside a runtime, and in one that was built without `enable_io`.
    #[deprecated = "it cannot know that the descriptor stays open: use `AsyncFd::register`"]
    #[track_caller]
    pub fn try_new(inner: T) -> Result<Self, AsyncFdRegisterError<T>> {
        Self::attach(inner, Interest::READABLE | Interest::WRITABLE)
    }

    /// Like [`with_interest`](Self::with_interest), with an error that hands `inner` back.
    ///
    /// # Panics
    ///
    /// Outside a runtime, and in one that was built without `enable_io`.
    #[deprecated = "it cannot know that the descriptor stays open: use `AsyncFd::register_with_interest`"]
    #[track_caller]
    pub fn try_with_interest(
        inner: T,
        interest: Interest,
    ) -> Result<Self, AsyncFdRegisterError<T>> {
        Self::attach(inner, interest)
    }

    #[track_caller]
    fn attach(inner: T, interest: Interest) -> Result<Self, AsyncFdRegisterError<T>> {
        crate::runtime::settings::require_io();
        let attached = match inner.as_raw_fd() {
            ..0 => Err(io::Error::from_raw_os_error(libc::EBADF)),
            fd => {
                // SAFETY: invariant 1.
                let fd = Waits::new(unsafe { BorrowedFd::borrow_raw(fd) });
                fd.and_then(|fd| fd.source().attach(interest.events()).map(|()| fd))
            }
        };
        match attached {
            Ok(fd) => Ok(AsyncFd { fd, inner }),
            Err(cause) => Err(AsyncFdRegisterError { inner, cause }),
        }
    }

    /// The wrapped value.
    pub fn get_ref(&self) -> &T {
        &self.inner
    }

    /// The wrapped value, which must keep its descriptor.
    pub fn get_mut(&mut self) -> &mut T {
        &mut self.inner
    }

    /// Leaves the poller, and returns the wrapped value.
    pub fn into_inner(self) -> T {
        self.inner
    }

    /// Waits for one of the states that `interest` asks about. Cancel safe.
    pub async fn ready(&self, interest: Interest) -> io::Result<AsyncFdReadyGuard<'_, T>> {
        let found = Found::of(self.fd.ready(interest).await?);
        Ok(AsyncFdReadyGuard(self, found))
    }

    /// Waits for `interest`, with a guard that can change the wrapped value. Cancel safe.
    pub async fn ready_mut(
        &mut self,
        interest: Interest,
    ) -> io::Result<AsyncFdReadyMutGuard<'_, T>> {
        let found = Found::of(self.fd.ready(interest).await?);
        Ok(AsyncFdReadyMutGuard(self, found))
    }

    /// Waits until a read is worth trying. Make it inside the guard's `try_io`. Cancel safe.
    pub async fn readable(&self) -> io::Result<AsyncFdReadyGuard<'_, T>> {
        self.ready(Interest::READABLE).await
    }

    /// Waits to read, with a guard that can change the wrapped value. Cancel safe.
    pub async fn readable_mut(&mut self) -> io::Result<AsyncFdReadyMutGuard<'_, T>> {
        self.ready_mut(Interest::READABLE).await
    }

    /// Waits until a write is worth trying. Make it inside the guard's `try_io`. Cancel safe.
    pub async fn writable(&self) -> io::Result<AsyncFdReadyGuard<'_, T>> {
        self.ready(Interest::WRITABLE).await
    }

    /// Waits to write, with a guard that can change the wrapped value. Cancel safe.
    pub async fn writable_mut(&mut self) -> io::Result<AsyncFdReadyMutGuard<'_, T>> {
        self.ready_mut(Interest::WRITABLE).await
    }

    /// One poll of [`readable`](Self::readable). Only the latest waker is woken.
    pub fn poll_read_ready<'a>(
        &'a self,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<AsyncFdReadyGuard<'a, T>>> {
        self.fd
            .poll_read_ready(cx)
            .map_ok(Found::of)
            .map_ok(|found| AsyncFdReadyGuard(self, found))
    }

    /// One poll of [`readable_mut`](Self::readable_mut). Only the latest waker is woken.
    pub fn poll_read_ready_mut<'a>(
        &'a mut self,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<AsyncFdReadyMutGuard<'a, T>>> {
        self.fd
            .poll_read_ready(cx)
            .map_ok(Found::of)
            .map_ok(|found| AsyncFdReadyMutGuard(self, found))
    }

    /// One poll of [`writable`](Self::writable). Only the latest waker is woken.
    pub fn poll_write_ready<'a>(
        &'a self,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<AsyncFdReadyGuard<'a, T>>> {
        self.fd
            .poll_write_ready(cx)
            .map_ok(Found::of)
            .map_ok(|found| AsyncFdReadyGuard(self, found))
    }

    /// One poll of [`writable_mut`](Self::writable_mut). Only the latest waker is woken.
    pub fn poll_write_ready_mut<'a>(
        &'a mut self,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<AsyncFdReadyMutGuard<'a, T>>> {
        self.fd
            .poll_write_ready(cx)
            .map_ok(Found::of)
            .map_ok(|found| AsyncFdReadyMutGuard(self, found))
    }

    /// Calls `f` whenever the descriptor is ready for `interest`, until it says anything but
    /// `WouldBlock`. Cancel safe.
    pub async fn async_io<R>(
        &self,
        interest: Interest,
        mut f: impl FnMut(&T) -> io::Result<R>,
    ) -> io::Result<R> {
        readiness::async_io(self.fd.source(), interest, LABELS, || f(&self.inner)).await
    }

    /// Like [`async_io`](Self::async_io), and `f` can change the wrapped value. Cancel safe.
    pub async fn async_io_mut<R>(
        &mut self,
        interest: Interest,
        mut f: impl FnMut(&mut T) -> io::Result<R>,
    ) -> io::Result<R> {
        readiness::async_io(self.fd.source(), interest, LABELS, || f(&mut self.inner)).await
    }

    /// Calls `f` if the descriptor is ready for `interest`, and otherwise fails with `WouldBlock`.
    pub fn try_io<R>(
        &self,
        interest: Interest,
        f: impl FnOnce(&T) -> io::Result<R>,
    ) -> io::Result<R> {
        readiness::try_io(self.fd.source(), interest, || f(&self.inner))
    }

    /// Like [`try_io`](Self::try_io), and `f` can change the wrapped value.
    pub fn try_io_mut<R>(
        &mut self,
        interest: Interest,
        f: impl FnOnce(&mut T) -> io::Result<R>,
    ) -> io::Result<R> {
        readiness::try_io(self.fd.source(), interest, || f(&mut self.inner))
    }
}

impl<T: AsRawFd> AsRawFd for AsyncFd<T> {
    fn as_raw_fd(&self) -> RawFd {
        self.inner.as_raw_fd()
    }
}

impl<T: AsRawFd> AsFd for AsyncFd<T> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        *self.fd.get_ref()
    }
}

impl<T: AsRawFd + fmt::Debug> fmt::Debug for AsyncFd<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AsyncFd")
            .field("inner", &self.inner)
            .finish()
    }
}

/// A descriptor could not be registered. The error holds the value that owns it.
pub struct AsyncFdRegisterError<T> {
    inner: T,
    cause: io::Error,
}

#[doc(hidden)]
#[deprecated = "it is now called `AsyncFdRegisterError`"]
pub type AsyncFdTryNewError<T> = AsyncFdRegisterError<T>;

impl<T> AsyncFdRegisterError<T> {
    /// The value, and the system's error.
    pub fn into_parts(self) -> (T, io::Error) {
        (self.inner, self.cause)
    }
}

impl<T> fmt::Display for AsyncFdRegisterError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.cause, f)
    }
}

impl<T> fmt::Debug for AsyncFdRegisterError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.cause, f)
    }
}

impl<T> std::error::Error for AsyncFdRegisterError<T> {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&self.cause)
    }
}

impl<T> From<AsyncFdRegisterError<T>> for io::Error {
    fn from(error: AsyncFdRegisterError<T>) -> io::Error {
        error.cause
    }
}
