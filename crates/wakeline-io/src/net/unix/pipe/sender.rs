//! The writing end of a pipe.

use std::fs::File;
use std::io::{self, IoSlice, Write};
use std::os::fd::OwnedFd;
use std::pin::Pin;
use std::task::{Context, Poll};

use wakeline_core::wait::Wait;
use wakeline_reactor::{Direction, Source};

use super::{prepare, set_nonblocking};
use crate::descriptor::lend_descriptor;
use crate::io::{Interest, Ready};
use crate::net::socket::raw::window;

/// The writing end of a pipe. Closing or dropping it ends the receiver's input.
///
/// As with std's pipes, a write that has no receiver raises `SIGPIPE`, which a Rust program
/// ignores unless it has asked otherwise.
#[derive(Debug)]
pub struct Sender {
    source: Source<File>,
    is_closed: bool,
}

lend_descriptor!(Sender, |this| this.source.get_ref());

impl Sender {
    /// Takes over a file, which must be a pipe that is open for writing, and makes it non-blocking.
    pub fn from_file(file: File) -> io::Result<Sender> {
        Self::from_owned_fd(file.into())
    }

    /// Like [`from_file`](Self::from_file), for a descriptor.
    pub fn from_owned_fd(owned_fd: OwnedFd) -> io::Result<Sender> {
        Self::from_file_unchecked(prepare(owned_fd, Direction::Write)?)
    }

    /// Takes over a file as it is. It has to be non-blocking already.
    pub fn from_file_unchecked(file: File) -> io::Result<Sender> {
        let source = Source::new(file);
        let is_closed = false;
        Ok(Sender { source, is_closed })
    }

    /// Like [`from_file_unchecked`](Self::from_file_unchecked), for a descriptor.
    pub fn from_owned_fd_unchecked(owned_fd: OwnedFd) -> io::Result<Sender> {
        Self::from_file_unchecked(owned_fd.into())
    }

    /// Returns the descriptor, in blocking mode.
    pub fn into_blocking_fd(self) -> io::Result<OwnedFd> {
        set_nonblocking(self.source.into_inner(), false).map(Into::into)
    }

    /// Returns the descriptor, which is still non-blocking.
    pub fn into_nonblocking_fd(self) -> io::Result<OwnedFd> {
        Ok(self.source.into_inner().into())
    }

    /// Waits until the pipe is in one of the states that `interest` asks about. Cancel safe.
    pub async fn ready(&self, interest: Interest) -> io::Result<Ready> {
        let seen = self
            .source
            .event(interest.events(), Wait::DESCRIPTOR_WRITE)
            .await?;
        Ok(Ready::of(seen, interest))
    }

    /// Waits until a write is worth trying. Cancel safe.
    pub async fn writable(&self) -> io::Result<()> {
        self.source
            .ready(Direction::Write, Wait::DESCRIPTOR_WRITE)
            .await
    }

    /// Polls [`writable`](Self::writable).
    pub fn poll_write_ready(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.source
            .poll_ready(cx, Direction::Write, Wait::DESCRIPTOR_WRITE)
    }

    /// Tries a write of the caller's own. It must return `WouldBlock` only if the pipe did.
    pub fn try_io<R>(&self, operation: impl FnOnce() -> io::Result<R>) -> io::Result<R> {
        self.check_open()?;
        self.source.try_io(Direction::Write, |_| operation())
    }

    /// The pipe's readiness, and its place in a reactor.
    pub fn source(&self) -> &Source<File> {
        &self.source
    }

    /// Writes what there is room for, or fails with `WouldBlock`.
    pub fn try_write(&self, buf: &[u8]) -> io::Result<usize> {
        self.try_io(|| self.source.get_ref().write(buf))
    }

    /// Like [`try_write`](Self::try_write), from several buffers.
    pub fn try_write_vectored(&self, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
        self.try_io(|| self.source.get_ref().write_vectored(&bufs[window(bufs)]))
    }

    fn check_open(&self) -> io::Result<()> {
        if self.is_closed {
            return Err(io::Error::from_raw_os_error(libc::EPIPE));
        }
        Ok(())
    }

    fn poll_io(
        &self,
        cx: &mut Context<'_>,
        mut write: impl FnMut(&File) -> io::Result<usize>,
    ) -> Poll<io::Result<usize>> {
        let write = |file: &File| self.check_open().and_then(|()| write(file));
        self.source
            .poll_io(cx, Direction::Write, Wait::DESCRIPTOR_WRITE, write)
    }
}

impl futures_io::AsyncWrite for Sender {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_io(cx, |mut file| file.write(buf))
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.poll_io(cx, |mut file| file.write_vectored(&bufs[window(bufs)]))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    /// A pipe ends only when its descriptor is closed, and `as_fd` must still have one to lend. So
    /// the descriptor is exchanged for one of `/dev/null`.
    fn poll_close(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        let closed = wakeline_reactor::Notifier::default();
        closed.notify(Direction::Write.into());
        self.source = Source::with_notifier(File::open("/dev/null")?, &closed);
        self.is_closed = true;
        Poll::Ready(Ok(()))
    }
}
