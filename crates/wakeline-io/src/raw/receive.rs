//! The system calls that read into a [`ReadBuf`], without zeroing it first.
//!
//! # Invariants
//!
//! 1. socket2 and rustix write only initialised bytes to the memory that they are given.
//! 2. The length that a call returns is of bytes that it wrote, at the start of that memory.

#![allow(unsafe_code)]

use std::io;
use std::mem::MaybeUninit;

use socket2::{MaybeUninitSlice, RecvFlags, SockAddr, Socket};

use super::ReadBuf;

impl ReadBuf<'_> {
    /// `read(2)`.
    #[cfg(unix)]
    pub(crate) fn read(&mut self, fd: impl std::os::fd::AsFd) -> io::Result<usize> {
        let call = |room: &mut [MaybeUninit<u8>]| Ok((rustix::io::read(fd, room)?.0.len(), ()));
        Ok(self.fill_by(call)?.0)
    }

    /// `recv(2)`. Windows fails a datagram that does not fit, and only the vectored call lets
    /// socket2 report it as cut short instead.
    #[inline]
    pub(crate) fn recv(&mut self, socket: &Socket, peek: bool) -> io::Result<usize> {
        let (len, ()) = self.fill_by(|room| {
            if !cfg!(windows) {
                return Ok((socket.recv_with_flags(room, flags(peek))?, ()));
            }
            let bufs = &mut [MaybeUninitSlice::new(room)];
            let (len, flags) = socket.recv_vectored_with_flags(bufs, flags(peek))?;
            Ok((received(len, flags, room), ()))
        })?;
        Ok(len)
    }

    /// `recvfrom(2)`, likewise.
    pub(crate) fn recv_from(
        &mut self,
        socket: &Socket,
        peek: bool,
    ) -> io::Result<(usize, SockAddr)> {
        self.fill_by(|room| {
            if !cfg!(windows) {
                return socket.recv_from_with_flags(room, flags(peek));
            }
            let bufs = &mut [MaybeUninitSlice::new(room)];
            let (len, flags, sender) = socket.recv_from_vectored_with_flags(bufs, flags(peek))?;
            Ok((received(len, flags, room), sender))
        })
    }

    /// `call` is one of those above, which keep the invariants.
    #[inline]
    fn fill_by<T>(
        &mut self,
        call: impl FnOnce(&mut [MaybeUninit<u8>]) -> io::Result<(usize, T)>,
    ) -> io::Result<(usize, T)> {
        // SAFETY: invariant 1.
        let (len, rest) = call(unsafe { self.unfilled_mut() })?;
        // SAFETY: invariant 2.
        unsafe { self.assume_init(len) };
        self.advance(len);
        Ok((len, rest))
    }
}

/// Winsock fills the buffer from a datagram that it cuts short, but need not report a length.
fn received(len: usize, flags: RecvFlags, room: &[MaybeUninit<u8>]) -> usize {
    if flags.is_truncated() {
        room.len()
    } else {
        len
    }
}

/// Never `MSG_TRUNC`, with which the system reports more than it wrote.
#[inline]
fn flags(peek: bool) -> i32 {
    #[cfg(unix)]
    use libc::MSG_PEEK;
    #[cfg(windows)]
    use windows_sys::Win32::Networking::WinSock::MSG_PEEK;

    if peek { MSG_PEEK } else { 0 }
}
