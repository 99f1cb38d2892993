//! Registering a descriptor with epoll or kqueue.

use std::io;
use std::os::fd::AsRawFd;

use mio::unix::SourceFd;
use mio::{Interest, Registry, Token};

use super::{Direction, Events};

/// What a [`Source`](crate::Source) can wrap: `AsFd` on Unix, and `AsSocket` on Windows.
pub use std::os::fd::AsFd as Pollable;
pub(super) use std::os::fd::RawFd as Descriptor;

pub(super) fn descriptor(io: &impl Pollable) -> Descriptor {
    io.as_fd().as_raw_fd()
}

/// A descriptor's entry in a poller. The owner removes it before it closes the descriptor.
pub(super) struct Entry(Descriptor, Interest);

impl Entry {
    pub(super) fn new(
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
    pub(super) fn rearm(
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

    pub(super) fn remove(self, registry: &Registry) -> io::Result<()> {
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

    let wants = |direction: Direction| interest.intersects(direction.into());
    ALWAYS.unwrap_or(match (wants(Direction::Read), wants(Direction::Write)) {
        (true, true) => Interest::READABLE | Interest::WRITABLE,
        (false, true) => Interest::WRITABLE,
        (_, false) => Interest::READABLE,
    })
}
