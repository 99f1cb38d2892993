//! Waiting on any descriptor that the system can poll.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_io::{AsyncRead, AsyncWrite};
use rustix::event::{PollFd, PollFlags, Timespec};
use socket2::{SockRef, Type};
use wakeline_core::wait::Wait;
use wakeline_reactor::{Direction, Events, Snapshot, Source};

use super::{Interest, Ready};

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

    /// The descriptor's readiness, and its place in a reactor.
    pub fn source(&self) -> &Source<T> {
        &self.0
    }

    /// Deregisters the descriptor and returns it.
    pub fn into_inner(self) -> T {
        self.0.into_inner()
    }

    /// Calls `operation` until it returns something other than `WouldBlock`, waiting for
    /// `interest`, which has one direction, in between. Any number of tasks may wait at once.
    pub async fn async_io<R>(
        &self,
        interest: Interest,
        operation: impl FnMut(&T) -> io::Result<R>,
    ) -> io::Result<R> {
        let events = interest.of_operation()?;
        let label = label(interest.direction());
        self.0.io(events, label, operation).await
    }

    /// Tries `operation` without waiting. After `WouldBlock`, the next wait for `interest` lasts
    /// until the descriptor is ready again.
    pub fn try_io<R>(
        &self,
        interest: Interest,
        operation: impl FnOnce(&T) -> io::Result<R>,
    ) -> io::Result<R> {
        self.0.try_io(interest.of_operation()?, operation)
    }

    /// Waits until the descriptor is in one of the states that `interest` asks about.
    pub async fn ready(&self, interest: Interest) -> io::Result<AsyncFdReadyGuard<'_, T>> {
        let seen = self
            .0
            .event(interest.events(), label(interest.direction()))
            .await?;
        Ok(self.guard(seen, interest))
    }

    /// Waits until a read is worth trying.
    pub async fn readable(&self) -> io::Result<AsyncFdReadyGuard<'_, T>> {
        self.ready(Interest::READABLE).await
    }

    /// Waits until a write is worth trying.
    pub async fn writable(&self) -> io::Result<AsyncFdReadyGuard<'_, T>> {
        self.ready(Interest::WRITABLE).await
    }

    /// Polls [`readable`](Self::readable). Only the latest caller is woken.
    pub fn poll_read_ready<'a>(
        &'a self,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<AsyncFdReadyGuard<'a, T>>> {
        self.poll_ready(cx, Interest::READABLE)
    }

    /// Polls [`writable`](Self::writable). Only the latest caller is woken.
    pub fn poll_write_ready<'a>(
        &'a self,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<AsyncFdReadyGuard<'a, T>>> {
        self.poll_ready(cx, Interest::WRITABLE)
    }

    fn poll_ready(
        &self,
        cx: &mut Context<'_>,
        interest: Interest,
    ) -> Poll<io::Result<AsyncFdReadyGuard<'_, T>>> {
        let direction = interest.direction();
        let seen = self.0.poll_event(cx, direction, label(direction));
        seen.map_ok(|seen| self.guard(seen, interest))
    }

    fn guard(&self, seen: Snapshot, interest: Interest) -> AsyncFdReadyGuard<'_, T> {
        let ready = Ready::of(seen, interest);
        AsyncFdReadyGuard {
            fd: self,
            seen,
            ready,
            awaited: interest.events(),
        }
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

/// Asks the system which of the events hold for `fd` now.
fn poll_now(fd: &impl AsFd) -> io::Result<Events> {
    let mut polled = [PollFd::new(
        fd,
        PollFlags::IN | PollFlags::OUT | PollFlags::PRI,
    )];
    rustix::io::retry_on_intr(|| rustix::event::poll(&mut polled, Some(&Timespec::default())))?;
    let meanings = [
        (PollFlags::IN, Events::from(Direction::Read)),
        (PollFlags::OUT, Direction::Write.into()),
        (PollFlags::PRI, Events::PRIORITY),
        (PollFlags::ERR, Events::ERROR),
        (PollFlags::HUP, Events::CLOSED),
    ];
    let holds = |(flag, events)| polled[0].revents().contains(flag).then_some(events);
    Ok(meanings.into_iter().filter_map(holds).collect())
}

/// Asks the system whether `fd` is ready, and fails with `WouldBlock` if it is not.
#[cfg(all(target_os = "linux", any(feature = "fs", feature = "process")))]
pub(crate) fn probe(fd: &impl AsFd, direction: Direction) -> io::Result<()> {
    if poll_now(fd)?.intersects(direction.into()) {
        Ok(())
    } else {
        Err(io::ErrorKind::WouldBlock.into())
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

    fn poll_read_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &mut [io::IoSliceMut<'_>],
    ) -> Poll<io::Result<usize>> {
        self.poll_io(cx, Direction::Read, |mut inner| inner.read_vectored(bufs))
    }
}

/// Closing flushes, and ends the sending direction of a connection. Any other descriptor's reader
/// sees the end only when the wrapper is dropped.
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

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.poll_io(cx, Direction::Write, |mut inner| inner.write_vectored(bufs))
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

    fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.as_mut().poll_flush(cx))?;
        let socket = SockRef::from(AsyncFd::get_ref(&self));
        if socket.r#type().is_ok_and(|kind| kind != Type::DGRAM) {
            match socket.shutdown(Shutdown::Write) {
                Err(error) if error.kind() != io::ErrorKind::NotConnected => {
                    return Poll::Ready(Err(error));
                }
                _ => self.0.notify(Direction::Write.into()),
            }
        }
        Poll::Ready(Ok(()))
    }
}

/// Says that an [`AsyncFd`] was ready. It stays so until an operation finds otherwise.
///
/// The guard cannot outlive its wrapper:
///
/// ```compile_fail
/// use std::fs::File;
/// use wakeline_io::io::unix::AsyncFdReadyGuard;
///
/// fn extend<'a>(guard: AsyncFdReadyGuard<'a, File>) -> AsyncFdReadyGuard<'static, File> {
///     guard
/// }
/// ```
#[derive(Debug)]
#[must_use = "the next wait returns at once unless `try_io` or `clear_ready` is called"]
pub struct AsyncFdReadyGuard<'a, T: AsFd> {
    fd: &'a AsyncFd<T>,
    seen: Snapshot,
    ready: Ready,
    awaited: Events,
}

impl<'a, T: AsFd> AsyncFdReadyGuard<'a, T> {
    /// Tries `operation`. If that would block, the caller should wait again.
    pub fn try_io<R>(
        &mut self,
        operation: impl FnOnce(&'a AsyncFd<T>) -> io::Result<R>,
    ) -> Result<io::Result<R>, TryIoError> {
        match self.fd.0.try_io(self.awaited, |_| operation(self.fd)) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Err(TryIoError(())),
            result => Ok(result),
        }
    }

    /// Reports that an operation made outside [`try_io`](Self::try_io) would have blocked.
    ///
    /// The system is asked to confirm it, so an event that came since is not lost.
    pub fn clear_ready(&mut self) {
        self.clear(self.awaited);
    }

    /// Like [`clear_ready`](Self::clear_ready), for only the states in `ready`.
    pub fn clear_ready_matching(&mut self, ready: Ready) {
        self.clear(self.awaited & ready.events());
    }

    /// An error that nobody collects, such as an entry in the error queue, keeps `poll` returning.
    /// So each state is cleared unless the system reports that very state.
    fn clear(&mut self, events: Events) {
        let seen = self.fd.0.snapshot();
        // If the question fails the descriptor stays ready, which costs the caller one more try.
        if let Ok(holding) = poll_now(self.fd) {
            self.fd.0.clear(seen, events - holding);
        }
    }

    /// What the wait found.
    pub fn ready(&self) -> Ready {
        self.ready
    }

    /// The state in which the wait found the [`source`](AsyncFd::source).
    pub fn snapshot(&self) -> Snapshot {
        self.seen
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
