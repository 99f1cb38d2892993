//! Waits where the poller's own timeout is the finest that there is: nanoseconds for kqueue, and
//! the system's tick for IOCP.

use std::io;
use std::time::Duration;

pub(crate) struct PreciseWait;

impl PreciseWait {
    pub(crate) fn new(_: &mio::Registry) -> io::Result<Self> {
        Ok(Self)
    }

    /// Returns the timeout for the poller. macOS refuses one of more than a few years.
    pub(crate) fn arm(&mut self, left: Duration) -> Option<Duration> {
        Some(left.min(Duration::from_secs(24 * 60 * 60)))
    }
}
