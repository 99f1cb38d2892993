//! Whether a thread is in the poller, so that an unpark makes a system call only when it has to.

use std::sync::atomic::Ordering::AcqRel;

use crate::primitives::AtomicU8;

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
