//! Registering a descriptor with epoll or kqueue.

use std::io;
use std::os::fd::AsRawFd;

use mio::unix::SourceFd;
use mio::{Interest, Registry, Token};

/// What a [`Source`](crate::Source) can wrap: `AsFd` on Unix, and `AsSocket` on Windows.
pub use std::os::fd::AsFd as Pollable;

/// Urgent data cuts a TCP read short, so on Linux we ask to hear of it.
#[cfg(target_os = "linux")]
const INTEREST: Interest = Interest::READABLE
    .add(Interest::WRITABLE)
    .add(Interest::PRIORITY);
#[cfg(not(target_os = "linux"))]
const INTEREST: Interest = Interest::READABLE.add(Interest::WRITABLE);

/// The owner removes it before it closes the descriptor.
pub(super) struct Registration(std::os::fd::RawFd);

impl Registration {
    pub(super) fn new(io: &impl Pollable, registry: &Registry, token: Token) -> io::Result<Self> {
        let descriptor = io.as_fd().as_raw_fd();
        registry.register(&mut SourceFd(&descriptor), token, INTEREST)?;
        Ok(Self(descriptor))
    }

    /// Edge-triggered events need no re-arming.
    #[inline]
    pub(super) fn rearm(
        &mut self,
        _: &Registry,
        _: Token,
        _: impl Fn() -> [bool; 2],
    ) -> io::Result<()> {
        Ok(())
    }

    pub(super) fn remove(&mut self, registry: &Registry) -> io::Result<()> {
        registry.deregister(&mut SourceFd(&self.0))
    }
}
