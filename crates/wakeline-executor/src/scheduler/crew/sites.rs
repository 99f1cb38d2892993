//! The places in the source whose tasks have lately been found stuck in a poll.
//!
//! A server's tasks may each live for one request, too briefly to have a record of their own. The
//! next few that are spawned at the same place are therefore suspected from the start.

use std::panic::Location;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};

/// How many tasks one stuck poll puts under suspicion. If they are all innocent, their errands cost
/// less than that poll has.
const SUSPECTS: u32 = 16;
/// A prime, since the addresses are aligned. A site displaces another with the same slot.
const SLOTS: usize = 17;

/// It is a hint: a race can make it wrong about one task, which costs only time.
#[derive(Default)]
pub(crate) struct Sites([Site; SLOTS]);

#[derive(Default)]
struct Site {
    address: AtomicUsize,
    suspects_left: AtomicU32,
}

impl Sites {
    fn slot(&self, location: &Location<'_>) -> (&Site, usize) {
        let address = ptr::from_ref(location).addr();
        (&self.0[address % SLOTS], address)
    }

    pub(crate) fn blame(&self, location: &Location<'_>) {
        let (site, address) = self.slot(location);
        site.address.store(address, Relaxed);
        site.suspects_left.store(SUSPECTS, Relaxed);
    }

    /// Whether to suspect a task that is being spawned at `location`.
    #[inline]
    pub(crate) fn suspects_next(&self, location: &Location<'_>) -> bool {
        let (site, address) = self.slot(location);
        let take_one = |left: u32| left.checked_sub(1);
        site.address.load(Relaxed) == address
            && site
                .suspects_left
                .fetch_update(Relaxed, Relaxed, take_one)
                .is_ok()
    }
}
