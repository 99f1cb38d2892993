//! The time that timers follow. It is the system's monotonic clock, unless a test pauses it.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use wakeline_core::util::lock;
use wakeline_util::epoch;

use super::{END_OF_TIME, later, since_epoch, system_nanos, whole_millisecond};
use crate::current::with_entered;
use crate::driver::Driver;

/// The time on this thread's reactor, or the system's if it has none.
#[inline]
pub fn now() -> Instant {
    with_entered(|driver| driver.clock.instant()).unwrap_or_else(Instant::now)
}

/// The time that real-time alarms follow: the system's, except in a simulation.
#[inline]
pub fn real_now() -> Instant {
    let real = |driver: &Arc<Driver>| driver.clock.is_real_time().then(|| driver.clock.instant());
    with_entered(real).flatten().unwrap_or_else(Instant::now)
}

/// Stops this thread's clock, at its next whole millisecond. From then on it jumps to the next
/// deadline whenever no task is ready and no blocking job is under way.
///
/// # Panics
///
/// Outside a current-thread runtime, or if the clock is paused already.
#[track_caller]
pub fn pause() {
    let clock = &pausable().clock;
    assert!(!clock.is_paused(), "the clock is paused already");
    let now = whole_millisecond(clock.time());
    clock.was_paused.store(true, Relaxed);
    clock.paused_at.store(now, Release);
}

/// Lets a paused clock run on from where it stands.
///
/// # Panics
///
/// If this thread's clock is not paused.
#[track_caller]
pub fn resume() {
    let driver = paused();
    *lock(&driver.clock.resumed) = (driver.clock.time(), system_nanos());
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
    driver.clock.jump_to(later(driver.clock.time(), duration));
    driver.timers.fire(&driver.clock);
}

#[track_caller]
fn pausable() -> Arc<Driver> {
    let driver = with_entered(Arc::clone);
    assert!(
        !driver
            .as_ref()
            .is_some_and(|driver| driver.clock.is_driven()),
        "a simulation owns the clock: to let time pass, `sleep`"
    );
    let pausable = driver.filter(|driver| driver.clock.pausable.load(Relaxed));
    pausable.expect(
        "only a current-thread runtime can pause its clock: \
         use `flavor = \"current_thread\"` or `Builder::new_current_thread()`",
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
    was_paused: AtomicBool,
    /// This clock's time and the system's, when it last resumed.
    resumed: Mutex<(u64, u64)>,
    pausable: AtomicBool,
}

impl Clock {
    pub(crate) fn new() -> Self {
        // Fixes the epoch before any deadline is taken from this clock.
        epoch();
        Self {
            paused_at: AtomicU64::new(RUNNING),
            was_paused: AtomicBool::new(false),
            resumed: Mutex::default(),
            pausable: AtomicBool::new(false),
        }
    }

    /// Hands it to a backend: it stands at zero, and moves only when it is set.
    pub(crate) fn stop_at_zero(&self) {
        self.paused_at.store(0, Release);
    }

    /// Whether a backend moves it, which is the only way to stand still without a pause.
    fn is_driven(&self) -> bool {
        self.is_paused() && self.is_real_time()
    }

    pub(crate) fn allow_pausing(&self) {
        self.pausable.store(true, Relaxed);
    }

    #[inline]
    pub(crate) fn is_paused(&self) -> bool {
        self.paused_at.load(Acquire) != RUNNING
    }

    #[inline]
    pub(super) fn time(&self) -> u64 {
        match self.paused_at.load(Acquire) {
            RUNNING if self.is_real_time() => system_nanos(),
            RUNNING => self.time_after_resuming(),
            paused_at => paused_at,
        }
    }

    #[cold]
    fn time_after_resuming(&self) -> u64 {
        let (time, system) = *lock(&self.resumed);
        let since = Duration::from_nanos(system_nanos() - system);
        later(time, since).min(END_OF_TIME)
    }

    /// Whether no test has ever paused it. It then has the system's time, or its backend's.
    #[inline]
    pub(super) fn is_real_time(&self) -> bool {
        !self.was_paused.load(Relaxed)
    }

    #[inline]
    pub(crate) fn instant(&self) -> Instant {
        if !self.is_paused() && self.is_real_time() {
            return Instant::now();
        }
        epoch() + since_epoch(self.time())
    }

    /// Moves a paused clock, and never backwards. `RUNNING` is the maximum, so that stays.
    pub(crate) fn jump_to(&self, time: u64) {
        self.paused_at.fetch_max(time.min(END_OF_TIME), Release);
    }
}
