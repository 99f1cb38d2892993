//! The time that timers follow. It is the system's monotonic clock, unless a test pauses it.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use wakeline_core::wait::epoch;

use super::{END_OF_TIME, system_nanos};
use crate::current::with_entered;
use crate::driver::Driver;

/// The time on this thread's reactor, or the system's if it has none.
#[inline]
pub fn now() -> Instant {
    with_entered(|driver| driver.clock.instant()).unwrap_or_else(Instant::now)
}

/// The time that real-time alarms follow: the system's, except in a simulation.
#[doc(hidden)]
#[inline]
pub fn real_now() -> Instant {
    crate::backend::current().map_or_else(Instant::now, |_| now())
}

/// Stops this thread's clock. From then on it jumps to the next deadline whenever no task is ready
/// and no blocking job is under way.
///
/// # Panics
///
/// Outside a current-thread wakeline runtime, or if the clock is paused already.
#[track_caller]
pub fn pause() {
    let clock = &pausable().clock;
    assert!(!clock.is_paused(), "the clock is paused already");
    clock.paused_at.store(clock.nanos(), Release);
}

/// Lets a paused clock run on from where it stands.
///
/// # Panics
///
/// If this thread's clock is not paused.
#[track_caller]
pub fn resume() {
    let driver = paused();
    let skew = driver.clock.nanos().wrapping_sub(system_nanos());
    driver.clock.skew.store(skew, Relaxed);
    driver.clock.paused_at.store(RUNNING, Release);
    driver.poller.unpark();
}

/// Moves a paused clock forward, and wakes the timers that this makes due.
///
/// # Panics
///
/// If this thread's clock is not paused.
#[track_caller]
pub fn advance(duration: Duration) {
    let driver = paused();
    let nanos = u64::try_from(duration.as_nanos()).unwrap_or(u64::MAX);
    driver
        .clock
        .jump_to(driver.clock.nanos().saturating_add(nanos));
    driver.timers.fire(&driver.clock);
}

#[track_caller]
fn pausable() -> Arc<Driver> {
    let is_simulated = crate::backend::current().is_some();
    assert!(
        !is_simulated,
        "a simulation owns the clock: to let time pass, `sleep`"
    );
    with_entered(Arc::clone)
        .filter(|driver| driver.clock.pausable.load(Relaxed))
        .expect(
            "only a current-thread wakeline runtime can pause its clock: \
         use `#[wakeline::test]` or `Builder::new_current_thread()`",
        )
}

#[track_caller]
fn paused() -> Arc<Driver> {
    let driver = pausable();
    assert!(
        driver.clock.is_paused(),
        "the clock is not paused: call `pause()` first"
    );
    driver
}

const RUNNING: u64 = u64::MAX;

pub(crate) struct Clock {
    paused_at: AtomicU64,
    /// What pauses have added to the system's time. It wraps if they have taken time away.
    skew: AtomicU64,
    pausable: AtomicBool,
}

impl Clock {
    pub(crate) fn new() -> Self {
        // Fixes the epoch before any deadline is taken from this clock.
        epoch();
        Self {
            paused_at: AtomicU64::new(RUNNING),
            skew: AtomicU64::new(0),
            pausable: AtomicBool::new(false),
        }
    }

    pub(crate) fn stop_at_zero(&self) {
        self.paused_at.store(0, Release);
    }

    pub(crate) fn allow_pausing(&self) {
        self.pausable.store(true, Relaxed);
    }

    #[inline]
    pub(crate) fn is_paused(&self) -> bool {
        self.paused_at.load(Acquire) != RUNNING
    }

    #[inline]
    pub(super) fn nanos(&self) -> u64 {
        match self.paused_at.load(Acquire) {
            RUNNING => system_nanos().wrapping_add(self.skew.load(Relaxed)),
            paused_at => paused_at,
        }
    }

    /// Whether it has never been paused.
    #[inline]
    pub(super) fn is_system_time(&self) -> bool {
        !self.is_paused() && self.skew.load(Relaxed) == 0
    }

    #[inline]
    pub(crate) fn instant(&self) -> Instant {
        if !self.is_system_time() {
            return epoch() + Duration::from_nanos(self.nanos());
        }
        Instant::now()
    }

    /// Moves a paused clock, and never backwards. `RUNNING` is the maximum, so that stays.
    pub(crate) fn jump_to(&self, nanos: u64) {
        self.paused_at.fetch_max(nanos.min(END_OF_TIME), Release);
    }
}
