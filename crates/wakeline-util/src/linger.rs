//! Whether a thread that is about to sleep should first watch for what it waits for.

use std::hint;
use std::time::{Duration, Instant};

/// About what it costs to put a thread to sleep and wake it, twice.
const LIMIT: Duration = Duration::from_micros(50);
/// Ends a spin under a clock that stands still, as a simulation's does. A look takes over 5 ns.
const MOST_LOOKS: u32 = 10_000;
/// A sleep also includes the time to wake up, and perhaps the other thread's.
const SHORT_SLEEP: Duration = Duration::from_micros(150);
/// The least and the most short sleeps in a row that are taken as evidence.
const LEAST_EVIDENCE: u16 = 4;
const MOST_EVIDENCE: u16 = 1024;

/// Spins in place of a sleep, while another thread keeps answering at once.
///
/// It starts after several short sleeps in a row, so a sparse load never spins. Each spin in vain
/// stops it and doubles the evidence that it asks for, so neither does a machine with no core to
/// spare.
#[derive(Clone, Copy, Debug)]
pub struct Linger {
    short_sleeps: u16,
    evidence: u16,
}

impl Linger {
    /// One that has seen no sleep yet.
    pub const fn new() -> Self {
        Self {
            short_sleeps: 0,
            evidence: LEAST_EVIDENCE,
        }
    }

    /// Whether [`until`](Self::until) would spin. A model's path must not depend on time.
    pub fn is_promising(&self) -> bool {
        self.short_sleeps >= self.evidence && !cfg!(wakeline_loom)
    }

    /// Returns true if `is_ready` became true in time, and false if the caller should sleep.
    pub fn until(&mut self, is_ready: impl FnMut() -> bool) -> bool {
        self.is_promising() && self.spin(is_ready, Instant::now)
    }

    fn spin(&mut self, mut is_ready: impl FnMut() -> bool, now: impl Fn() -> Instant) -> bool {
        let start = now();
        for _ in 0..MOST_LOOKS {
            if is_ready() {
                self.evidence = LEAST_EVIDENCE.max(self.evidence - 1);
                return true;
            }
            if now() - start > LIMIT {
                break;
            }
            hint::spin_loop();
        }
        self.short_sleeps = 0;
        self.evidence = MOST_EVIDENCE.min(2 * self.evidence);
        false
    }

    /// Hears of a sleep, with its length if it was ended by what a spin would have seen.
    pub fn on_sleep(&mut self, length: Option<Duration>) {
        self.short_sleeps = match length {
            Some(length) if length < SHORT_SLEEP => self.short_sleeps.saturating_add(1),
            _ => 0,
        };
    }
}

impl Default for Linger {
    fn default() -> Self {
        Self::new()
    }
}

#[cfg(all(test, not(wakeline_loom)))]
mod tests {
    use super::*;

    fn short_sleeps_until_it_spins(linger: &mut Linger) -> u16 {
        let mut sleeps = 0;
        while !linger.is_promising() {
            linger.on_sleep(Some(Duration::ZERO));
            sleeps += 1;
        }
        sleeps
    }

    #[test]
    fn a_sparse_load_never_spins_even_if_its_waits_come_in_threes() {
        let mut linger = Linger::new();
        for gap in [None, Some(Duration::from_millis(1))].repeat(50) {
            for length in [gap].into_iter().chain([Some(Duration::ZERO); 3]) {
                linger.on_sleep(length);
                assert!(!linger.until(|| unreachable!("it spun")));
            }
        }
    }

    #[test]
    fn a_spin_ends_although_the_clock_stands_still() {
        let (mut linger, frozen) = (Linger::new(), Instant::now());
        short_sleeps_until_it_spins(&mut linger);
        let mut looks = 0..1_000_000;
        assert!(!linger.spin(|| looks.next().is_none(), || frozen));
        assert!(!linger.is_promising());
    }

    #[test]
    fn spins_in_vain_become_rare_and_useful_ones_make_up_for_them() {
        let mut linger = Linger::new();
        for expected in [4, 8, 16, 32, 64, 128, 256, 512, 1024, 1024] {
            assert_eq!(short_sleeps_until_it_spins(&mut linger), expected);
            assert!(!linger.until(|| false));
        }
        short_sleeps_until_it_spins(&mut linger);
        assert!((0..1024).all(|_| linger.until(|| true)));
        assert!(!linger.until(|| false));
        assert_eq!(short_sleeps_until_it_spins(&mut linger), 8);
    }
}
