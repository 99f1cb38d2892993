//! Whether a task that is woken into an empty local queue should wake a sleeping worker.
//!
//! Usually not: its waker is about to wait for the answer, and the two tasks are quickest on one
//! thread. But a task that unlocks a mutex and then computes leaves the next holder waiting behind
//! it, and a chain of those would run one at a time on any number of workers. So workers time how
//! long a poll goes on after such a wake, and wake a sleeper for as long as that is slow.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// A longer wait is worth the few microseconds that it costs to wake a thread.
#[cfg(not(wakeline_loom))]
const SLOW: Duration = Duration::from_micros(20);
/// A model has to take the same path however long it takes.
#[cfg(wakeline_loom)]
const SLOW: Duration = Duration::MAX;
/// One slow wait wakes sleepers until this many have been quick.
const QUICK_TO_STOP: u32 = 32;
/// The wakes between two that are timed, since two clock reads cost more than a wake and its poll.
const UNTIMED: u32 = 126;

/// A parent often goes on working beside its child, so a spawn counts as a lone wake only in a long
/// run of them. A chain of tasks that each spawn the next is then three times as quick.
pub(super) const SPAWNS_THAT_ALWAYS_WAKE: u32 = 8;

/// An executor's verdict: the quick waits that are still needed to stop waking sleepers.
#[derive(Default)]
pub(crate) struct LoneWakes(AtomicU32);

/// One worker's measurement.
#[derive(Default)]
pub(super) struct WakeTimer {
    untimed_left: u32,
    started: Option<Instant>,
}

impl LoneWakes {
    #[inline]
    pub(super) fn are_slow(&self) -> bool {
        self.0.load(Relaxed) > 0
    }
}

impl WakeTimer {
    /// At a lone wake. While they are `slow`, each is timed.
    #[inline]
    pub(super) fn start(&mut self, slow: bool) {
        if slow || self.untimed_left == 0 {
            self.read_clock();
        } else {
            self.untimed_left -= 1;
        }
    }

    #[cold]
    fn read_clock(&mut self) {
        self.untimed_left = UNTIMED;
        self.started.get_or_insert_with(Instant::now);
    }

    /// Times the next lone wake, because the work may have changed.
    pub(super) fn reset(&mut self) {
        self.untimed_left = 0;
    }

    #[inline]
    pub(super) fn is_running(&self) -> bool {
        self.started.is_some()
    }

    /// After a poll.
    pub(super) fn stop(&mut self, verdict: &LoneWakes) {
        match self.started.take() {
            Some(started) if started.elapsed() > SLOW => verdict.0.store(QUICK_TO_STOP, Relaxed),
            Some(_) => _ = (verdict.0).fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)),
            None => {}
        }
    }
}
