//! tokio's timers fire on whole milliseconds, which tests of a paused clock can see and rely on.

use super::{Duration, Instant};

const TICK_NANOS: u128 = 1_000_000;

/// The moments at which timers may fire: any, unless the clock is paused.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ticks {
    #[cfg(feature = "test-util")]
    first: Option<Instant>,
}

impl Ticks {
    /// Those of this thread's runtime.
    #[inline]
    pub(super) fn current() -> Self {
        Self {
            #[cfg(feature = "test-util")]
            first: crate::runtime::settings::current(|settings| settings.paused_at.get()).flatten(),
        }
    }

    #[inline]
    pub(super) fn first(self) -> Option<Instant> {
        #[cfg(feature = "test-util")]
        return self.first;
        #[cfg(not(feature = "test-util"))]
        None
    }

    /// How much later than `deadline` its timer fires.
    #[inline]
    pub(super) fn delay(self, deadline: Instant) -> Duration {
        let nanos = self
            .first()
            .map_or(0, |first| (deadline - first).as_nanos());
        Duration::from_nanos((nanos.next_multiple_of(TICK_NANOS) - nanos) as u64)
    }
}
