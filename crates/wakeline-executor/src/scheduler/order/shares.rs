//! How the lanes share a worker's time.
//!
//! A more urgent lane goes first, until one below it has waited for [`PATIENCE`]. That one is then
//! *owed* a turn, and pays for what it uses. When all three are full, the express lane gets half of
//! the time, and each of the others a quarter.

use std::time::Duration;

use super::lanes::{Lane, Occupied};

/// In nanoseconds. It is long enough for a quick request to make all of its hops.
const PATIENCE: i64 = 2_000_000;
/// For each lane, how long the more urgent ones may run for each unit of its own time.
const PRICE: [i64; 3] = [0, 2, 3];

/// For each lane, how long it has waited for more urgent ones, less what it has paid.
#[derive(Default)]
pub(super) struct Shares([i64; 3]);

impl Shares {
    pub(super) fn choose(&self, occupied: Occupied) -> Option<Lane> {
        let mut lanes = Lane::ALL
            .into_iter()
            .filter(|&lane| occupied[lane as usize]);
        let owed = lanes
            .clone()
            .rfind(|&lane| self.0[lane as usize] >= PATIENCE);
        owed.or_else(|| lanes.next())
    }

    /// Says that `lane` has run for `time`, and which lanes have tasks now.
    pub(super) fn charge(&mut self, lane: Lane, time: Duration, occupied: Occupied) {
        let time = i64::from(u32::try_from(time.as_nanos()).unwrap_or(u32::MAX));
        let own = &mut self.0[lane as usize];
        let paid = *own - PRICE[lane as usize] * time;
        // Time that no other lane wanted runs up no debt.
        *own = if *own >= PATIENCE {
            paid
        } else {
            paid.max(0).min(*own)
        };
        for (waited, is_occupied) in self.0.iter_mut().zip(occupied).skip(lane as usize + 1) {
            // An empty lane's debt runs out, but it saves nothing up.
            *waited = (*waited + time).min(if is_occupied { i64::MAX / 2 } else { 0 });
        }
    }
}

#[cfg(all(test, not(wakeline_loom)))]
#[path = "../../../tests/unit/shares.rs"]
mod tests;
