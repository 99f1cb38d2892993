//! Clocks and gauges.

use std::time::{Duration, Instant};
use std::{hint, thread};

use cpu_time::{ProcessTime, ThreadTime};

use crate::series::Series;

/// A pass of a few milliseconds can fall wholly within one disturbance.
const SHORTEST_SAMPLE: Duration = Duration::from_millis(100);

pub(crate) fn nanos_each(total: Duration, items: usize) -> f64 {
    total.as_nanos() as f64 / items as f64
}

pub(crate) fn nanos_since(start: Instant) -> f64 {
    start.elapsed().as_nanos() as f64
}

pub(crate) fn resident_bytes() -> f64 {
    let usage = memory_stats::memory_stats().expect("the system reports memory use");
    usage.physical_mem as f64
}

/// Confines this thread, and on Linux those that it starts, to one core.
///
/// What a loopback message costs depends on whether it wakes another core, which varies by run.
pub(crate) fn pin_to_one_core() {
    if let Some(&core) = core_affinity::get_core_ids().unwrap_or_default().last() {
        core_affinity::set_for_current(core);
    }
}

/// Arithmetic that the compiler can neither skip nor shorten.
#[inline(never)]
pub(crate) fn compute(seed: u64, steps: usize) -> u64 {
    (0..steps).fold(hint::black_box(seed), |state, _| {
        (state ^ (state >> 29)).wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1
    })
}

/// The processor time that the process spends on `ours`, while a thread runs `far_end`.
pub(crate) fn cpu_without(far_end: impl FnOnce() + Send, ours: impl FnOnce()) -> Duration {
    let start = ProcessTime::now();
    let excluded = thread::scope(|scope| {
        let far_end = scope.spawn(|| {
            let start = ThreadTime::now();
            far_end();
            start.elapsed()
        });
        ours();
        far_end.join().expect("the far end succeeds")
    });
    start.elapsed() - excluded
}

/// Runs `pass` once to warm caches, the heap and lazy threads, and returns the median of
/// the passes that follow.
pub(crate) fn warmed(mut pass: impl FnMut() -> f64) -> f64 {
    pass();
    let start = Instant::now();
    let mut costs = vec![pass()];
    while start.elapsed() < SHORTEST_SAMPLE {
        costs.push(pass());
    }
    Series::new(costs).median()
}
