//! The recorder's clock. Reading the system's would be most of the cost of an event.

use std::sync::LazyLock;
use std::thread;
use std::time::{Duration, Instant};

/// The rate of the processor's counter is measured over at least this long.
const CALIBRATION: Duration = Duration::from_millis(20);

#[derive(Clone, Copy)]
pub(super) struct Clock {
    start: Instant,
    /// The processor's counter at `start`, if that is used.
    counter: Option<u64>,
}

impl Clock {
    /// The one clock of the process.
    pub(super) fn get() -> Self {
        static CLOCK: LazyLock<Clock> = LazyLock::new(|| Clock {
            counter: counter::is_reliable().then(counter::read),
            start: Instant::now(),
        });
        *CLOCK
    }

    /// A reading that is no older than anything which this thread has seen of another.
    #[inline]
    pub(super) fn ticks(&self) -> u64 {
        counter::fence();
        self.rough_ticks()
    }

    /// A cheaper one, which the processor may take some instructions early.
    #[inline]
    pub(super) fn rough_ticks(&self) -> u64 {
        match self.counter {
            Some(start) => counter::read().saturating_sub(start),
            None => self.start.elapsed().as_nanos() as u64,
        }
    }

    pub(super) fn nanos_per_tick() -> f64 {
        static RATE: LazyLock<f64> = LazyLock::new(|| {
            let clock = Clock::get();
            if clock.counter.is_none() {
                return 1.0;
            }
            thread::sleep(CALIBRATION.saturating_sub(clock.start.elapsed()));
            // Of several readings, the one during which this thread was held up least.
            let read = |_| (clock.ticks(), clock.start.elapsed(), clock.ticks());
            let best = (0..8)
                .map(read)
                .min_by_key(|(before, _, after)| after - before);
            best.map_or(1.0, |(_, time, ticks)| {
                time.as_nanos() as f64 / ticks as f64
            })
        });
        *RATE
    }
}

#[cfg(all(target_os = "linux", target_arch = "x86_64", not(miri)))]
#[allow(unsafe_code)]
mod counter {
    use std::arch::x86_64::{_mm_lfence, _rdtsc};

    /// The kernel uses the counter only if it runs at one rate, and agrees between cores.
    pub(super) fn is_reliable() -> bool {
        let source = "/sys/devices/system/clocksource/clocksource0/current_clocksource";
        std::fs::read_to_string(source).is_ok_and(|name| name.trim() == "tsc")
    }

    #[inline]
    pub(super) fn fence() {
        // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
        unsafe { _mm_lfence() }
    }

    #[inline]
    pub(super) fn read() -> u64 {
        // SAFETY: the same.
        unsafe { _rdtsc() }
    }
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64", not(miri))))]
mod counter {
    pub(super) fn is_reliable() -> bool {
        false
    }

    pub(super) fn fence() {}

    pub(super) fn read() -> u64 {
        0
    }
}
