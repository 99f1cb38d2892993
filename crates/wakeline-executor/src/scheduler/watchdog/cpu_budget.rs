//! Keeping a pool to about the cores that it was given.

use std::time::{Duration, Instant};

/// Reading every worker's clock is a system call each.
const INTERVAL: Duration = Duration::from_millis(10);
/// For each core, what a burst may use beyond the allowance before spares are withheld.
const BURST: Duration = Duration::from_millis(50);

/// A leaky bucket. CPU time fills it, and it drains at 1.25 times the cores.
pub(super) struct CpuBudget {
    cores: u32,
    excess: Duration,
    read_at: Instant,
    used: Duration,
}

impl CpuBudget {
    pub(super) fn new(cores: usize, now: Instant) -> Self {
        Self {
            cores: u32::try_from(cores).unwrap_or(u32::MAX),
            excess: Duration::ZERO,
            read_at: now,
            used: Duration::ZERO,
        }
    }

    /// `used` gives the CPU time of all the workers so far.
    pub(super) fn is_overspent(&mut self, now: Instant, used: impl FnOnce() -> Duration) -> bool {
        let burst = BURST * self.cores;
        let elapsed = now - self.read_at;
        if elapsed >= INTERVAL {
            let used = used().max(self.used);
            let allowed = elapsed * self.cores * 5 / 4;
            let excess = (self.excess + (used - self.used)).saturating_sub(allowed);
            // Polls that were under way can't be stopped, and must not be paid for for ever.
            self.excess = excess.min(200 * burst);
            self.used = used;
            self.read_at = now;
        }
        self.excess > burst
    }
}

#[cfg(all(test, not(wakeline_loom)))]
#[path = "../../../tests/unit/cpu_budget.rs"]
mod tests;
