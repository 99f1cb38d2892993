//! Waiting on any descriptor that the system can poll.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_io::{AsyncRead, AsyncWrite};
use rustix::event::{PollFd, PollFlags, Timespec};
use wakeline_core::wait::Wait;
use wakeline_reactor::{Direction, Source};

use super::Interest;

/// Makes a pipe, terminal, netlink socket or any other pollable descriptor async.
///
/// The descriptor must already be non-blocking. If `&T` implements `Read` or `Write`, the wrapper
/// implements [`AsyncRead`] or [`AsyncWrite`]. Anything else goes through
/// [`async_io`](Self::async_io).
///
/// ```
/// use std::io::Write;
/// use std::os::unix::net::UnixStream;
/// use wakeline_io::io::{AsyncReadExt, unix::AsyncFd};
///
/// let (ours, mut theirs) = UnixStream::pair()?;
/// ours.set_nonblocking(true)?;
/// let mut ours = AsyncFd::new(ours)?;
///
/// theirs.write_all(b"ping")?;
/// let mut message = [0; 4];
/// futures::executor::block_on(ours.read_exact(&mut message))?;
/// assert_eq!(&message, b"ping");
/// # std::io::Result::Ok(())
/// ```
///
/// # Cancel safety
///
/// Every wait is cancel safe.
#[derive(Debug)]
pub struct AsyncFd<T: AsFd>(Source<T>);

impl<T: AsFd> AsyncFd<T> {
    /// Wraps `inner`.
    ///
    /// The descriptor is registered at its first wait, so that is where one that the system cannot
    /// poll reports its error.
    pub fn new(inner: T) -> io::Result<Self> {
        Ok(AsyncFd(Source::new(inner)))
    }

    /// The wrapped value.
    pub fn get_ref(&self) -> &T {
        self.0.get_ref()
    }

    /// Deregisters the descriptor and returns it.
    pub fn into_inner(self) -> T {
        self.0.into_inner()
    }

    /// Calls `operation` until it returns something other than `WouldBlock`, waiting for
    /// `interest`, which is one direction, in between. Any number of tasks may wait at once.
    pub async fn async_io<R>(
        &self,
        interest: Interest,
        operation: impl FnMut(&T) -> io::Result<R>,
    ) -> io::Result<R> {
        let direction = interest.direction()?;
        self.0.io(direction, label(direction), operation).await
    }

    /// Tries `operation` without waiting. After `WouldBlock`, the next wait for `interest` lasts
    /// until the descriptor is ready again.
    pub fn try_io<R>(
        &self,
        interest: Interest,
        operation: impl FnOnce(&T) -> io::Result<R>,
    ) -> io::Result<R> {
        self.0.try_io(interest.direction()?, operation)
    }

    /// Waits until a read is worth trying.
    pub async fn readable(&self) -> io::Result<AsyncFdReadyGuard<'_, T>> {
        self.ready(Direction::Read).await
    }

    /// Waits until a write is worth trying.
    pub async fn writable(&self) -> io::Result<AsyncFdReadyGuard<'_, T>> {
        self.ready(Direction::Write).await
    }

    /// Polls [`readable`](Self::readable). Only the latest caller is woken.
    pub fn poll_read_ready<'a>(
        &'a self,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<AsyncFdReadyGuard<'a, T>>> {
        self.poll_ready(cx, Direction::Read)
    }

    /// Polls [`writable`](Self::writable). Only the latest caller is woken.
    pub fn poll_write_ready<'a>(
        &'a self,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<AsyncFdReadyGuard<'a, T>>> {
        self.poll_ready(cx, Direction::Write)
    }

    async fn ready(&self, direction: Direction) -> io::Result<AsyncFdReadyGuard<'_, T>> {
        self.0.ready(direction, label(direction)).await?;
        Ok(AsyncFdReadyGuard {
            fd: self,
            direction,
        })
    }

    fn poll_ready(
        &self,
        cx: &mut Context<'_>,
        direction: Direction,
    ) -> Poll<io::Result<AsyncFdReadyGuard<'_, T>>> {
        let ready = self.0.poll_ready(cx, direction, label(direction));
        ready.map_ok(|()| AsyncFdReadyGuard {
            fd: self,
            direction,
        })
    }

    fn poll_io<R>(
        &self,
        cx: &mut Context<'_>,
        direction: Direction,
        operation: impl FnMut(&T) -> io::Result<R>,
    ) -> Poll<io::Result<R>> {
        self.0.poll_io(cx, direction, label(direction), operation)
    }
}

fn label(direction: Direction) -> Wait {
    match direction {
        Direction::Read => Wait::DESCRIPTOR_READ,
        Direction::Write => Wait::DESCRIPTOR_WRITE,
    }
}

/// Asks the system whether `fd` is ready, and fails with `WouldBlock` if it is not.
pub(crate) fn probe(fd: &impl AsFd, direction: Direction) -> io::Result<()> {
    let events = match direction {
        Direction::Read => PollFlags::IN,
        Direction::Write => PollFlags::OUT,
    };
    let at_once = Timespec::default();
    let ask = || rustix::event::poll(&mut [PollFd::new(fd, events)], Some(&at_once));
    match rustix::io::retry_on_intr(ask)? {
        0 => Err(io::ErrorKind::WouldBlock.into()),
        _ => Ok(()),
    }
}

impl<T: AsFd> AsFd for AsyncFd<T> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.get_ref().as_fd()
    }
}

impl<T: AsFd> AsRawFd for AsyncFd<T> {
    fn as_raw_fd(&self) -> RawFd {
        self.as_fd().as_raw_fd()
    }
}

impl<T: AsFd> AsyncRead for AsyncFd<T>
where
    for<'a> &'a T: Read,
{
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_io(cx, Direction::Read, |mut inner| inner.read(buf))
    }
}

/// Closing only flushes: the descriptor stays open until it is dropped.
impl<T: AsFd> AsyncWrite for AsyncFd<T>
where
    for<'a> &'a T: Write,
{
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_io(cx, Direction::Write, |mut inner| inner.write(buf))
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        // Most descriptors have nothing to flush, and must not wait for room to do it.
        match AsyncFd::get_ref(&self).flush() {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                self.poll_io(cx, Direction::Write, |mut inner| inner.flush())
            }
            result => Poll::Ready(result),
        }
    }

    fn poll_close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(cx)
    }
}

/// Says that an [`AsyncFd`] was ready. It stays so until an operation finds otherwise.
#[derive(Debug)]
#[must_use = "the next wait returns at once unless `try_io` or `clear_ready` is called"]
pub struct AsyncFdReadyGuard<'a, T: AsFd> {
    fd: &'a AsyncFd<T>,
    direction: Direction,
}

impl<'a, T: AsFd> AsyncFdReadyGuard<'a, T> {
    /// Tries `operation`. If that would block, the caller should wait again.
    pub fn try_io<R>(
        &mut self,
        operation: impl FnOnce(&'a AsyncFd<T>) -> io::Result<R>,
    ) -> Result<io::Result<R>, TryIoError> {
        match self.fd.0.try_io(self.direction, |_| operation(self.fd)) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Err(TryIoError(())),
            result => Ok(result),
        }
    }

    /// Reports that an operation made outside [`try_io`](Self::try_io) would have blocked.
    ///
    /// The system is asked to confirm it, so an event that came since is not lost.
    pub fn clear_ready(&mut self) {
        let direction = self.direction;
        // If the question fails the descriptor stays ready, which costs the caller one more try.
        let _ = self.try_io(|fd| probe(fd, direction));
    }

    /// Leaves the descriptor ready, as dropping the guard does.
    pub fn retain_ready(&mut self) {}

    /// The wrapper that was ready.
    pub fn get_ref(&self) -> &'a AsyncFd<T> {
        self.fd
    }

    /// The value that it wraps.
    pub fn get_inner(&self) -> &'a T {
        self.fd.get_ref()
    }
}

/// The operation given to [`AsyncFdReadyGuard::try_io`] would have blocked.
#[derive(Debug, thiserror::Error)]
#[error("the operation would block")]
pub struct TryIoError(());
