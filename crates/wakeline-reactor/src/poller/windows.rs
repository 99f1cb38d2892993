//! Registering a socket with IOCP.
//!
//! mio registers only its own types, so one stands in for the socket. It shares the socket's
//! handle, because child processes would inherit a duplicate.
//!
//! # Invariants
//!
//! 1. A `Registration`, and so its `Entry`, is dropped before its socket is closed.
//! 2. The stand-in never closes the handle, and nothing is read or written through it.

#![allow(unsafe_code)]

use std::io;
use std::mem::ManuallyDrop;
use std::os::windows::io::{AsRawSocket, FromRawSocket, IntoRawSocket};

use mio::net::TcpStream;
use mio::{Registry, Token};

use super::Events;

/// What a poller can watch: `AsFd` on Unix, and `AsSocket` on Windows.
pub use std::os::windows::io::AsSocket as Pollable;
pub(crate) use std::os::windows::io::RawSocket as Descriptor;

/// The number by which the system knows `io`.
pub(crate) fn descriptor(io: &impl Pollable) -> Descriptor {
    io.as_socket().as_raw_socket()
}

/// A socket's entry in a poller.
pub(crate) struct Entry(ManuallyDrop<TcpStream>);

impl Entry {
    pub(crate) fn new(
        registry: &Registry,
        token: Token,
        descriptor: Descriptor,
        interest: Events,
    ) -> io::Result<Self> {
        // SAFETY: invariant 1: the socket is open. Invariant 2: it gets no second owner.
        let mut stand_in = ManuallyDrop::new(unsafe { TcpStream::from_raw_socket(descriptor) });
        registry.register(&mut *stand_in, token, interest.directions())?;
        Ok(Self(stand_in))
    }

    /// mio reports each direction once here, until it is asked again.
    pub(crate) fn rearm(
        &mut self,
        registry: &Registry,
        token: Token,
        interest: Events,
        others: impl Fn() -> Events,
    ) -> io::Result<()> {
        registry.reregister(&mut *self.0, token, (interest | others()).directions())
    }

    pub(crate) fn remove(mut self, registry: &Registry) -> io::Result<()> {
        let removed = registry.deregister(&mut *self.0);
        let _still_open = ManuallyDrop::into_inner(self.0).into_raw_socket();
        removed
    }
}
