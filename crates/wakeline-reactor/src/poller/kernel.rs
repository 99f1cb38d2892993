//! The system's poller, through mio.

use std::io;
use std::time::Duration;

pub(super) use mio::{Registry, Token};

use super::Events;
use super::precise::PreciseWait;
use super::table::OWN_TOKEN;

/// Events beyond these stay with the kernel until the next wait.
const EVENTS_PER_WAIT: usize = 1024;

/// What the thread that waits has to itself.
pub(super) struct Kernel {
    poll: mio::Poll,
    events: mio::Events,
    precise: PreciseWait,
}

/// Ends the current wait, or else the next.
pub(super) struct Interrupt(mio::Waker);

impl Kernel {
    pub(super) fn open() -> io::Result<(Self, Registry, Interrupt)> {
        let poll = mio::Poll::new()?;
        let registry = poll.registry().try_clone()?;
        let interrupt = Interrupt(mio::Waker::new(poll.registry(), OWN_TOKEN)?);
        let kernel = Self {
            events: mio::Events::with_capacity(EVENTS_PER_WAIT),
            precise: PreciseWait::new(poll.registry())?,
            poll,
        };
        Ok((kernel, registry, interrupt))
    }

    pub(super) fn wait(&mut self, timeout: Option<Duration>) {
        let timeout = match timeout {
            Some(left) if !left.is_zero() => self.precise.arm(left),
            zero_or_none => zero_or_none,
        };
        match self.poll.poll(&mut self.events, timeout) {
            Ok(()) => {}
            Err(error) if error.kind() == io::ErrorKind::Interrupted => self.events.clear(),
            Err(error) => panic!("the reactor's own poller failed: {error}"),
        }
    }

    /// Hands over what the last wait has found.
    #[inline]
    pub(super) fn drain(&mut self, mut report: impl FnMut(Token, Events)) {
        for event in &self.events {
            report(event.token(), Events::of(event));
        }
        self.events.clear();
    }
}

impl Interrupt {
    pub(super) fn send(&self) {
        let woken = self.0.wake();
        woken.expect("the poller's own wake-up descriptor accepts a write");
    }
}
