//! The reading end of a pipe.

use std::fs::File;
use std::io::{self, IoSliceMut, Read};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::pin::Pin;
use std::task::{Context, Poll};

use wakeline_core::wait::Wait;
use wakeline_reactor::{Direction, Source};

use super::{prepare, set_nonblocking};
use crate::descriptor::lend_descriptor;
use crate::io::{Interest, Ready};
use crate::net::socket::raw::window;
use crate::raw::ReadBuf;

/// The reading end of a pipe.
///
/// Linux reports a FIFO that has had no sender yet as ended, but sends no event for it. So a read
/// waits for the first event, and a receiver may be opened before its sender.
#[derive(Debug)]
pub struct Receiver(Source<File>);

lend_descriptor!(Receiver, |this| this.0.get_ref());

impl Receiver {
    /// Takes over a file, which must be a pipe that is open for reading, and makes it non-blocking.
    pub fn from_file(file: File) -> io::Result<Receiver> {
        Self::from_owned_fd(file.into())
    }

    /// Like [`from_file`](Self::from_file), for a descriptor.
    pub fn from_owned_fd(owned_fd: OwnedFd) -> io::Result<Receiver> {
        Self::from_file_unchecked(prepare(owned_fd, Direction::Read)?)
    }

    /// Takes over a file as it is. It has to be non-blocking already.
    pub fn from_file_unchecked(file: File) -> io::Result<Receiver> {
        let source = Source::new(file);
        source.clear(source.snapshot(), Direction::Read.into());
        Ok(Receiver(source))
    }

    /// Like [`from_file_unchecked`](Self::from_file_unchecked), for a descriptor.
    pub fn from_owned_fd_unchecked(owned_fd: OwnedFd) -> io::Result<Receiver> {
        Self::from_file_unchecked(owned_fd.into())
    }

    /// Returns the descriptor, in blocking mode.
    pub fn into_blocking_fd(self) -> io::Result<OwnedFd> {
        set_nonblocking(self.0.into_inner(), false).map(Into::into)
    }

    /// Returns the descriptor, which is still non-blocking.
    pub fn into_nonblocking_fd(self) -> io::Result<OwnedFd> {
        Ok(self.0.into_inner().into())
    }

    /// Waits until the pipe is in one of the states that `interest` asks about. Cancel safe.
    pub async fn ready(&self, interest: Interest) -> io::Result<Ready> {
        let seen = self
            .0
            .event(interest.events(), Wait::DESCRIPTOR_READ)
            .await?;
        Ok(Ready::of(seen, interest))
    }

    /// Waits until a read is worth trying. Cancel safe.
    pub async fn readable(&self) -> io::Result<()> {
        self.0.ready(Direction::Read, Wait::DESCRIPTOR_READ).await
    }

    /// Polls [`readable`](Self::readable).
    pub fn poll_read_ready(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.0
            .poll_ready(cx, Direction::Read, Wait::DESCRIPTOR_READ)
    }

    /// Tries a read of the caller's own. It must return `WouldBlock` only if the pipe did.
    pub fn try_io<R>(&self, operation: impl FnOnce() -> io::Result<R>) -> io::Result<R> {
        self.0.try_io(Direction::Read, |_| operation())
    }

    /// The pipe's readiness, and its place in a reactor.
    pub fn source(&self) -> &Source<File> {
        &self.0
    }

    /// Reads what has arrived, or fails with `WouldBlock`, as it does until
    /// [`readable`](Self::readable) has returned. `Ok(0)` says that the senders have gone.
    pub fn try_read(&self, buf: &mut [u8]) -> io::Result<usize> {
        self.try_read_with(|mut file| file.read(buf))
    }

    /// Like [`try_read`](Self::try_read), into several buffers.
    pub fn try_read_vectored(&self, bufs: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
        let window = window(bufs);
        self.try_read_with(|mut file| file.read_vectored(&mut bufs[window]))
    }

    /// Polls a read into memory that need not be initialised, and returns the part that it filled.
    pub fn poll_read_uninit<'a>(
        &self,
        cx: &mut Context<'_>,
        buf: &'a mut [MaybeUninit<u8>],
    ) -> Poll<io::Result<&'a mut [u8]>> {
        let mut buf = ReadBuf::uninit(buf);
        self.poll_read_buf(cx, &mut buf)
            .map_ok(|_| buf.into_filled())
    }

    /// Like [`try_read`](Self::try_read), and advances `buf`.
    pub fn try_read_buf(&self, buf: &mut ReadBuf<'_>) -> io::Result<usize> {
        self.try_read_with(|file| buf.read(file))
    }

    /// Polls a read that advances `buf`, and returns how many bytes came.
    pub fn poll_read_buf(
        &self,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<usize>> {
        self.poll_read_with(cx, |file| buf.read(file))
    }

    /// Like a waiting read, it is not tried before the first event.
    fn try_read_with<R>(&self, read: impl FnOnce(&File) -> io::Result<R>) -> io::Result<R> {
        let events = self.0.snapshot().events();
        if !events.intersects(Direction::Read.into()) {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        self.0.try_io(Direction::Read, read)
    }

    fn poll_read_with(
        &self,
        cx: &mut Context<'_>,
        read: impl FnMut(&File) -> io::Result<usize>,
    ) -> Poll<io::Result<usize>> {
        self.0
            .poll_io(cx, Direction::Read, Wait::DESCRIPTOR_READ, read)
    }
}

impl futures_io::AsyncRead for Receiver {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_read_with(cx, |mut file| file.read(buf))
    }

    fn poll_read_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &mut [IoSliceMut<'_>],
    ) -> Poll<io::Result<usize>> {
        let window = window(bufs);
        self.poll_read_with(cx, |mut file| file.read_vectored(&mut bufs[window.clone()]))
    }
}
