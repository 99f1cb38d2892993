//! Reading into memory that may be uninitialised, without zeroing it first.
//!
//! # Invariants
//!
//! 1. Only initialised bytes are written to a [`Buffer`], so one that was made from a `&mut [u8]`
//!    leaves it initialised. socket2 and rustix promise the same of their calls.
//! 2. The first `filled` bytes are initialised: they were copied there, or the system said that it
//!    wrote them.

#![allow(unsafe_code)]

use std::io;
use std::mem::MaybeUninit;
use std::net::SocketAddr;

use socket2::{SockAddr, Socket};
use wakeline_reactor::backend::Endpoint;

/// The memory for one read, and how much of it that read has filled.
#[derive(Debug)]
pub struct Buffer<'a> {
    bytes: &'a mut [MaybeUninit<u8>],
    filled: usize,
}

impl<'a> From<&'a mut [MaybeUninit<u8>]> for Buffer<'a> {
    #[inline]
    fn from(bytes: &'a mut [MaybeUninit<u8>]) -> Self {
        Buffer { bytes, filled: 0 }
    }
}

impl<'a> From<&'a mut [u8]> for Buffer<'a> {
    #[inline]
    fn from(bytes: &'a mut [u8]) -> Self {
        // SAFETY: the layouts are the same, and by invariant 1 no byte becomes uninitialised.
        Self::from(unsafe { &mut *(bytes as *mut [u8] as *mut [MaybeUninit<u8>]) })
    }
}

impl<'a> Buffer<'a> {
    /// The bytes that were read, which are the start of the memory.
    #[inline]
    pub fn into_filled(self) -> &'a mut [u8] {
        let filled = &mut self.bytes[..self.filled];
        // SAFETY: invariant 2.
        unsafe { &mut *(filled as *mut [MaybeUninit<u8>] as *mut [u8]) }
    }

    #[inline]
    pub(crate) fn capacity(&self) -> usize {
        self.bytes.len()
    }

    /// Receives from a backend's socket.
    pub(crate) fn recv_simulated(
        &mut self,
        socket: &dyn Endpoint,
        peek: bool,
    ) -> io::Result<(usize, Option<SocketAddr>)> {
        self.filled = 0;
        let sender = socket.recv(self.capacity(), peek, &mut |bytes| {
            // SAFETY: the layouts are the same, and the slice is only read.
            let bytes = unsafe { &*(bytes as *const [u8] as *const [MaybeUninit<u8>]) };
            self.bytes[self.filled..][..bytes.len()].copy_from_slice(bytes);
            self.filled += bytes.len();
        })?;
        Ok((self.filled, sender))
    }

    /// `read(2)`.
    #[cfg(unix)]
    pub fn read(&mut self, fd: impl std::os::fd::AsFd) -> io::Result<usize> {
        self.filled = rustix::io::read(fd, &mut *self.bytes)?.0.len();
        Ok(self.filled)
    }

    /// `recv(2)`. Windows fails a datagram that does not fit, and only the vectored call lets
    /// socket2 report it as cut short instead.
    #[inline]
    pub(crate) fn recv(&mut self, socket: &Socket, peek: bool) -> io::Result<usize> {
        self.filled = if cfg!(windows) {
            let bufs = &mut [socket2::MaybeUninitSlice::new(self.bytes)];
            let (len, flags) = socket.recv_vectored_with_flags(bufs, flags(peek))?;
            self.received(len, flags)
        } else {
            socket.recv_with_flags(self.bytes, flags(peek))?
        };
        Ok(self.filled)
    }

    /// `recvfrom(2)`, likewise.
    pub(crate) fn recv_from(
        &mut self,
        socket: &Socket,
        peek: bool,
    ) -> io::Result<(usize, SockAddr)> {
        let (len, sender) = if cfg!(windows) {
            let bufs = &mut [socket2::MaybeUninitSlice::new(self.bytes)];
            let (len, flags, sender) = socket.recv_from_vectored_with_flags(bufs, flags(peek))?;
            (self.received(len, flags), sender)
        } else {
            socket.recv_from_with_flags(self.bytes, flags(peek))?
        };
        self.filled = len;
        Ok((len, sender))
    }

    /// Winsock fills the buffer from a datagram that it cuts short, but need not report a length.
    fn received(&self, len: usize, flags: socket2::RecvFlags) -> usize {
        match flags.is_truncated() {
            true => self.bytes.len(),
            false => len,
        }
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
