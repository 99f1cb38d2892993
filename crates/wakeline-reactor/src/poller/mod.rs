//! The wait in the kernel: epoll, kqueue or IOCP, through mio.

pub(crate) mod parking;
#[cfg_attr(target_os = "linux", path = "timerfd.rs")]
#[cfg_attr(not(target_os = "linux"), path = "timeout.rs")]
mod precise;

use std::io;
use std::time::Duration;

use mio::{Events, Poll, Registry, Token};

use precise::PreciseWait;

/// For the poller's own descriptors, whose events only end the wait. No source has it.
pub(crate) const OWN_TOKEN: Token = Token(usize::MAX);

/// Events beyond these stay with the kernel until the next turn.
const EVENTS_PER_TURN: usize = 1024;

#[derive(Clone, Copy)]
pub(crate) enum Wait {
    No,
    For(Duration),
    Forever,
}

pub(crate) struct Poller {
    poll: Poll,
    events: Events,
    precise: PreciseWait,
}

impl Poller {
    /// The poller, and the means to interrupt its wait from another thread.
    pub(crate) fn new() -> io::Result<(Self, mio::Waker)> {
        let poll = Poll::new()?;
        let interrupt = mio::Waker::new(poll.registry(), OWN_TOKEN)?;
        let precise = PreciseWait::new(poll.registry())?;
        let events = Events::with_capacity(EVENTS_PER_TURN);
        Ok((
            Self {
                poll,
                events,
                precise,
            },
            interrupt,
        ))
    }

    pub(crate) fn registry(&self) -> io::Result<Registry> {
        self.poll.registry().try_clone()
    }

    pub(crate) fn wait(&mut self, wait: Wait) {
        let timeout = match wait {
            Wait::No => Some(Duration::ZERO),
            Wait::For(left) if left.is_zero() => Some(left),
            Wait::For(left) => self.precise.arm(left),
            Wait::Forever => None,
        };
        match self.poll.poll(&mut self.events, timeout) {
            Ok(()) => {}
            Err(error) if error.kind() == io::ErrorKind::Interrupted => self.events.clear(),
            Err(error) => panic!("the reactor's own poller failed: {error}"),
        }
    }

    /// Hands over the events of the last wait, once.
    pub(crate) fn drain(&mut self, dispatch: impl FnOnce(&Events)) {
        dispatch(&self.events);
        self.events.clear();
    }
}
