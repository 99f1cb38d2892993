//! A run of a broadcast channel's messages, which receivers read without the channel's lock.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use wakeline_util::SpinLock;

use crate::raw::primitives::AtomicUsize;

/// The slots of the messages numbered from `first` on. Each is filled once.
pub(super) struct Block<T> {
    first: u64,
    slots: Box<[Slot<T>]>,
}

pub(super) struct Slot<T> {
    /// The lock is what lets a `T` that is not `Sync` be cloned from several threads.
    value: SpinLock<Option<T>>,
    /// The receivers that have yet to read it. It changes only under that lock. Each reads in
    /// order, so this never falls from an older message to a newer one.
    unread: AtomicUsize,
}

impl<T> Block<T> {
    pub(super) fn new(first: u64, len: usize) -> Self {
        let empty = |_| Slot {
            value: SpinLock::new(None),
            unread: AtomicUsize::new(0),
        };
        let slots = (0..len).map(empty).collect();
        Self { first, slots }
    }

    pub(super) fn first(&self) -> u64 {
        self.first
    }

    #[inline]
    pub(super) fn slot(&self, number: u64) -> Option<&Slot<T>> {
        (self.slots).get(usize::try_from(number.checked_sub(self.first)?).ok()?)
    }

    /// The slots of those of `numbers` that are in this block.
    pub(super) fn slots(&self, numbers: Range<u64>) -> impl Iterator<Item = &Slot<T>> {
        (numbers.start.max(self.first)..numbers.end).map_while(|number| self.slot(number))
    }
}

impl<T> Slot<T> {
    /// No receiver knows of the message yet, so this never waits.
    pub(super) fn fill(&self, value: T, receivers: usize) {
        let mut slot = self.value.lock();
        *slot = Some(value);
        self.unread.store(receivers, Relaxed);
    }

    pub(super) fn is_unread(&self) -> bool {
        self.unread.load(Acquire) > 0
    }

    /// Takes the value out. One that a receiver is cloning stays until its block is freed.
    pub(super) fn evict(&self) -> Option<T> {
        self.value.try_lock()?.take()
    }

    /// Counts one receiver as done. The last gets the value, to drop.
    pub(super) fn release(&self) -> Option<T> {
        self.visit(|_| None)
    }

    /// The value for one receiver, unless it has been evicted. The last needs no clone.
    #[inline]
    pub(super) fn read(&self) -> Option<T>
    where
        T: Clone,
    {
        self.visit(Option::clone)
    }

    /// It may wait for another receiver's clone, so the caller must not hold the channel's lock.
    #[inline]
    fn visit(&self, unless_last: impl FnOnce(&Option<T>) -> Option<T>) -> Option<T> {
        let mut value = self.value.lock();
        // First, in case the clone panics.
        let others = self.unread.load(Relaxed) - 1;
        self.unread.store(others, Release);
        match others {
            0 => value.take(),
            _ => unless_last(&value),
        }
    }
}
