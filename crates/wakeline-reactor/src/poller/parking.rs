//! Whether a thread is in the poller, so that an unpark makes a system call only when it has to.

use std::sync::atomic::Ordering::AcqRel;

use wakeline_util::primitives::AtomicU8;

const AWAKE: u8 = 0;
/// A thread is in the poller, or about to be, so an unpark has to interrupt it.
const PARKED: u8 = 1;
/// The next turn must not wait.
const UNPARKED: u8 = 2;

/// Every change is a swap, so the parking thread sees what was done before each unpark.
pub(crate) struct Parking(AtomicU8);

impl Parking {
    pub(crate) fn new() -> Self {
        Self(AtomicU8::new(AWAKE))
    }

    /// Calls `poll`, and tells it whether it may block. It may not if an unpark came first.
    #[inline]
    pub(crate) fn park(&self, poll: impl FnOnce(bool)) {
        poll(self.0.swap(PARKED, AcqRel) != UNPARKED);
        self.0.swap(AWAKE, AcqRel);
    }

    /// Ends the current park, by calling `interrupt`, or else keeps the next from blocking.
    #[inline]
    pub(crate) fn unpark(&self, interrupt: impl FnOnce()) {
        if self.0.swap(UNPARKED, AcqRel) == PARKED {
            interrupt();
        }
    }

    /// Consumes an unpark, if one came since the last park. For the thread that parks.
    pub(crate) fn take_unpark(&self) -> bool {
        self.0.swap(AWAKE, AcqRel) == UNPARKED
    }
}

/// A lost unpark shows as a deadlock.
#[cfg(all(test, wakeline_loom))]
mod loom_models {
    use std::sync::Arc;
    use std::sync::atomic::Ordering::Relaxed;

    use loom::sync::atomic::AtomicUsize;
    use wakeline_testkit::models::{Signal, model, spawn};

    use super::Parking;

    /// Threads that each publish work with no ordering of their own, and unpark. `look` runs before
    /// each park, and says whether to skip it.
    fn unparks_reach(producers: usize, look: fn(&Parking) -> bool) {
        model(3, move || {
            let shared = Arc::new((Parking::new(), Signal::default(), AtomicUsize::new(0)));
            for shared in vec![shared.clone(); producers] {
                spawn(move || {
                    let (parking, interrupt, work) = &*shared;
                    work.fetch_add(1, Relaxed);
                    parking.unpark(|| interrupt.raise());
                });
            }
            let (parking, interrupt, work) = &*shared;
            while work.load(Relaxed) < producers {
                if !look(parking) {
                    parking.park(|may_block| may_block.then(|| interrupt.wait()).unwrap_or(()));
                }
            }
        });
    }

    #[test]
    fn no_unpark_is_lost() {
        unparks_reach(2, |_| false);
    }

    #[test]
    fn an_unpark_that_a_paused_clock_consumes_is_reported() {
        unparks_reach(2, Parking::take_unpark);
    }
}
