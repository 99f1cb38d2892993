//! Registering a descriptor with epoll or kqueue.

use std::io;
use std::os::fd::AsRawFd;

use mio::unix::SourceFd;
use mio::{Interest, Registry, Token};

use super::Events;

/// What a poller can watch: `AsFd` on Unix, and `AsSocket` on Windows.
pub use std::os::fd::AsFd as Pollable;
pub(crate) use std::os::fd::RawFd as Descriptor;

/// The number by which the system knows `io`.
pub(crate) fn descriptor(io: &impl Pollable) -> Descriptor {
    io.as_fd().as_raw_fd()
}

/// A descriptor's entry in a poller. The owner removes it before it closes the descriptor.
pub(crate) struct Entry(Descriptor, Interest);

impl Entry {
    pub(crate) fn new(
        registry: &Registry,
        token: Token,
        descriptor: Descriptor,
        interest: Events,
    ) -> io::Result<Self> {
        let interest = filters(interest);
        registry.register(&mut SourceFd(&descriptor), token, interest)?;
        Ok(Self(descriptor, interest))
    }

    /// Edge-triggered events need no re-arming, only a filter for each new direction.
    #[inline]
    pub(crate) fn rearm(
        &mut self,
        registry: &Registry,
        token: Token,
        interest: Events,
        _others: impl Fn() -> Events,
    ) -> io::Result<()> {
        let wider = self.1 | filters(interest);
        if wider != self.1 {
            registry.reregister(&mut SourceFd(&self.0), token, wider)?;
            self.1 = wider;
        }
        Ok(())
    }

    pub(crate) fn remove(self, registry: &Registry) -> io::Result<()> {
        registry.deregister(&mut SourceFd(&self.0))
    }
}

/// epoll takes every interest for any descriptor, so one registration does. kqueue refuses a filter
/// that the descriptor lacks, such as writing on a device that only reads.
#[inline]
fn filters(interest: Events) -> Interest {
    #[cfg(any(target_os = "linux", target_os = "android"))]
    const ALWAYS: Option<Interest> =
        Some((Interest::READABLE.add(Interest::WRITABLE)).add(Interest::PRIORITY));
    #[cfg(not(any(target_os = "linux", target_os = "android")))]
    const ALWAYS: Option<Interest> = None;

    ALWAYS.unwrap_or(interest.directions())
}
