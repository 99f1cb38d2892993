//! Pinned storage for up to 64 children.
//!
//! # Invariants
//!
//! 1. The slots are a boxed slice, so they never move.
//! 2. A future leaves its slot only by being dropped in place: when `None` is assigned over it, or
//!    with its block. No reference to it leaves this module unpinned.
//! 3. No shared reference to the slots is made, not even for their length. It would count as a read,
//!    and invalidate a suspended future's `&mut` to its own state.

use std::pin::Pin;
use std::task::Poll;
use std::{iter, mem};

use super::wakers::Wakers;

pub(super) struct Block<F> {
    /// Each future, after its position among all that were ever added to the collection.
    slots: Box<[Option<(u64, F)>]>,
    /// The length of `slots`: see invariant 3.
    capacity: usize,
    /// A bit per slot in use.
    occupied: u64,
    pub(super) wakers: Wakers,
}

impl<F> Block<F> {
    pub(super) fn new(capacity: usize, wakers: Wakers) -> Self {
        Self {
            slots: iter::repeat_with(|| None).take(capacity).collect(),
            capacity,
            occupied: 0,
            wakers,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.occupied == 0
    }

    pub(super) fn is_full(&self) -> bool {
        self.occupied.trailing_ones() as usize == self.capacity
    }

    /// Stores `future` in the first vacant slot, and returns which that is.
    pub(super) fn insert(&mut self, position: u64, future: F) -> usize {
        let slot = self.occupied.trailing_ones() as usize;
        self.slots[slot] = Some((position, future));
        self.occupied |= 1 << slot;
        slot
    }

    /// Polls the future in `slot`, if there is one. If it finishes or panics, `vacated` is called
    /// and the future is dropped.
    #[inline]
    pub(super) fn poll(
        &mut self,
        slot: usize,
        vacated: impl FnMut(),
    ) -> Option<Poll<(u64, F::Output)>>
    where
        F: Future,
    {
        if self.occupied & (1 << slot) == 0 {
            return None;
        }
        let removal = Removal {
            block: self,
            slot,
            vacated,
        };
        let (position, future) = removal.block.slots[slot].as_mut()?;
        // SAFETY: invariants 1 and 2: the future stays at this address until it is dropped.
        let future = unsafe { Pin::new_unchecked(future) };
        let poll = removal.block.wakers.lend(slot, |cx| future.poll(cx));
        let poll = poll.map(|output| (*position, output));
        if poll.is_pending() {
            mem::forget(removal);
        }
        Some(poll)
    }
}

/// Vacates a slot when dropped.
struct Removal<'a, F, V: FnMut()> {
    block: &'a mut Block<F>,
    slot: usize,
    vacated: V,
}

impl<F, V: FnMut()> Drop for Removal<'_, F, V> {
    fn drop(&mut self) {
        // The counts go first: if the destructor panics, the assignment still empties the slot.
        self.block.occupied &= !(1 << self.slot);
        (self.vacated)();
        self.block.slots[self.slot] = None;
    }
}
