//! Connecting, reading and writing.

use std::io::{self, ErrorKind, IoSlice, IoSliceMut};
use std::net::Shutdown;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};

use wakeline_core::wait::Wait;
use wakeline_reactor::Direction::{Read, Write};
use wakeline_reactor::Pollable;

use super::{RawSocket, Socket};
use crate::raw::ReadBuf;

impl<T: Pollable> Socket<T> {
    /// Waits for the end of a handshake, as `connect(2)` says to: the socket turns writable, and
    /// `SO_ERROR` has the outcome. The peer's address proves nothing: Windows gives it during the
    /// handshake, and Linux withholds it while TCP Fast Open waits for the first write.
    pub(in crate::net) fn poll_connected(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.source.poll_ready(cx, Write, self.label(Wait::CONNECT)))?;
        Poll::Ready(self.raw().take_error()?.map_or(Ok(()), Err))
    }

    /// Lets a read that does not fill its buffer count as having emptied the socket.
    pub(in crate::net) fn trusting_short_reads(self, trusted: bool) -> Self {
        self.short_read_drains
            .store(trusted && self.raw().endpoint().is_none(), Relaxed);
        self
    }

    /// Reads from a stream.
    #[inline]
    pub fn poll_read(
        &self,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<usize>> {
        // No read is shorter than a capacity of zero.
        let drains = self.short_read_drains.load(Relaxed);
        let capacity = if drains { buf.remaining() } else { 0 };
        let read = |raw: &RawSocket<T>| raw.recv(buf, false);
        self.source
            .poll_transfer(cx, Read, self.label(Wait::SOCKET_READ), capacity, read)
    }

    /// Reads from a stream, or fails with `WouldBlock`.
    pub fn try_read(&self, buf: &mut ReadBuf<'_>) -> io::Result<usize> {
        self.source.try_io(Read, |raw| raw.recv(buf, false))
    }

    /// Reads from a stream, and leaves the bytes in it.
    pub fn poll_peek(
        &self,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<usize>> {
        self.source
            .poll_io(cx, Read, self.label(Wait::SOCKET_READ), |raw| {
                raw.recv(buf, true)
            })
    }

    pub(in crate::net) async fn peek(&self, buf: &mut ReadBuf<'_>) -> io::Result<usize> {
        self.source
            .io(Read, self.label(Wait::SOCKET_READ), |raw| {
                raw.recv(buf, true)
            })
            .await
    }

    /// The system takes a limited number of buffers, so a short one says nothing about the socket.
    pub(in crate::net) fn poll_read_vectored(
        &self,
        cx: &mut Context<'_>,
        bufs: &mut [IoSliceMut<'_>],
    ) -> Poll<io::Result<usize>> {
        self.source
            .poll_io(cx, Read, self.label(Wait::SOCKET_READ), |raw| {
                raw.recv_vectored(bufs)
            })
    }

    pub(in crate::net) fn try_read_vectored(
        &self,
        bufs: &mut [IoSliceMut<'_>],
    ) -> io::Result<usize> {
        self.source.try_io(Read, |raw| raw.recv_vectored(bufs))
    }

    /// Writes to a stream, or sends a datagram to the connected peer.
    #[inline]
    pub fn poll_write(&self, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
        self.source
            .poll_io(cx, Write, self.label(Wait::SOCKET_WRITE), |raw| {
                raw.send(buf)
            })
    }

    pub(in crate::net) fn try_write(&self, buf: &[u8]) -> io::Result<usize> {
        self.source.try_io(Write, |raw| raw.send(buf))
    }

    /// Writes to a stream from several buffers.
    pub fn poll_write_vectored(
        &self,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.source
            .poll_io(cx, Write, self.label(Wait::SOCKET_WRITE), |raw| {
                raw.send_vectored(bufs)
            })
    }

    pub(in crate::net) fn try_write_vectored(&self, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
        self.source.try_io(Write, |raw| raw.send_vectored(bufs))
    }

    /// Ends the sending direction of a stream. Reading goes on.
    pub fn close_write(&self) -> io::Result<()> {
        match self.shutdown(Shutdown::Write) {
            // The connection has already ended in both directions, which is more than was asked.
            Err(error) if error.kind() == ErrorKind::NotConnected => Ok(()),
            result => result,
        }
    }
}
