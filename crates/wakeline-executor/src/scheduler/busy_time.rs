//! How long a worker has been busy.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use wakeline_core::util::lock;

use crate::primitives::now;

/// It reads the clock at each park and unpark, not at each poll. It does so under the lock, so that
/// the total never goes down.
#[derive(Debug, Default)]
pub(crate) struct BusyTime(Mutex<(Duration, Option<Instant>)>);

impl BusyTime {
    /// Returns the time.
    pub(super) fn set_busy(&self, busy: bool) -> Instant {
        let (total, since) = &mut *lock(&self.0);
        let now = now();
        *total += since.map_or(Duration::ZERO, |since| now - since);
        *since = busy.then_some(now);
        now
    }

    pub(super) fn total(&self) -> Duration {
        let (total, since) = &*lock(&self.0);
        *total + since.map_or(Duration::ZERO, |since| now() - since)
    }
}
