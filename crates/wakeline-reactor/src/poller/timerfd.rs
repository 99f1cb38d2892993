//! Waits shorter than epoll's millisecond, through one timerfd.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::time::{Duration, Instant};

use mio::unix::SourceFd;
use mio::{Interest, Registry};
use rustix::time::{
    Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec, timerfd_create,
    timerfd_settime,
};

use super::table::OWN_TOKEN;

/// Two waits for one deadline read the clock at different moments, and so differ by about this.
const TOLERANCE: Duration = Duration::from_micros(2);

pub(crate) struct PreciseWait {
    timer: OwnedFd,
    /// The earliest that the timer can go off, as it was last set.
    armed: Option<Instant>,
}

impl PreciseWait {
    pub(crate) fn new(registry: &Registry) -> io::Result<Self> {
        let flags = TimerfdFlags::CLOEXEC | TimerfdFlags::NONBLOCK;
        let timer = timerfd_create(TimerfdClockId::Monotonic, flags)?;
        registry.register(
            &mut SourceFd(&timer.as_raw_fd()),
            OWN_TOKEN,
            Interest::READABLE,
        )?;
        Ok(Self { timer, armed: None })
    }

    /// Sees to it that the wait ends after `left`, and returns the timeout for the poller.
    ///
    /// Setting the timer is the most expensive system call of a turn. So one that is already set for an
    /// earlier time is left alone: a server that keeps putting off its timeouts then pays one idle
    /// turn for each timeout's length, and nothing for each request.
    ///
    /// The timer is never read. Setting it clears its count, and each expiry is a new edge.
    pub(crate) fn arm(&mut self, left: Duration) -> Option<Duration> {
        let now = Instant::now();
        if self
            .armed
            .is_some_and(|armed| now < armed && armed - now <= left + TOLERANCE)
        {
            return None;
        }
        let once = Itimerspec {
            it_interval: Timespec::default(),
            it_value: Timespec::try_from(left).expect("a wait lasts a year at most"),
        };
        timerfd_settime(&self.timer, TimerfdTimerFlags::empty(), &once)
            .expect("the reactor's own timerfd accepts a valid time");
        self.armed = Some(now + left);
        None
    }
}
