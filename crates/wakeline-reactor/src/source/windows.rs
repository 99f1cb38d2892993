//! Registering a socket with IOCP.

use std::io;

use mio::{Interest, Registry, Token};

/// What a [`Source`](crate::Source) can wrap: `AsFd` on Unix, and `AsSocket` on Windows.
pub use std::os::windows::io::AsSocket as Pollable;

/// mio registers only its own types here, so a duplicate of the socket stands in for it. Nothing
/// is read or written through the duplicate, so its kind does not matter.
pub(super) struct Registration(mio::net::TcpStream);

impl Registration {
    pub(super) fn new(io: &impl Pollable, registry: &Registry, token: Token) -> io::Result<Self> {
        let mut socket = mio::net::TcpStream::from_std(io.as_socket().try_clone_to_owned()?.into());
        registry.register(&mut socket, token, Interest::READABLE | Interest::WRITABLE)?;
        Ok(Self(socket))
    }

    /// mio reports each direction once here, until it is asked again. Asking for a direction that
    /// nobody waits on would report it without end.
    pub(super) fn rearm(
        &mut self,
        registry: &Registry,
        token: Token,
        awaited: impl Fn() -> [bool; 2],
    ) -> io::Result<()> {
        let interest = match awaited() {
            [true, true] => Interest::READABLE | Interest::WRITABLE,
            [true, false] => Interest::READABLE,
            [false, true] => Interest::WRITABLE,
            [false, false] => return Ok(()),
        };
        registry.reregister(&mut self.0, token, interest)
    }

    pub(super) fn remove(&mut self, registry: &Registry) -> io::Result<()> {
        registry.deregister(&mut self.0)
    }
}
