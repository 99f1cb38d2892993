//! A run of a broadcast channel's messages, which receivers read without the channel's lock.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::{PoisonError, TryLockError};

use crate::raw::primitives::{AtomicUsize, Mutex};

/// The slots of the messages numbered from `first` on. Each is filled once.
pub(super) struct Block<T> {
    first: u64,
    slots: Box<[Slot<T>]>,
}

pub(super) struct Slot<T> {
    /// The lock is what lets a `T` that is not `Sync` be cloned from several threads.
    value: Mutex<Option<T>>,
    /// The receivers that have yet to finish reading it. Each reads in order, so this never falls
    /// from an older message to a newer one.
    unread: AtomicUsize,
}

impl<T> Block<T> {
    pub(super) fn new(first: u64, len: usize) -> Self {
        let empty = |_| Slot {
            value: Mutex::new(None),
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
}

impl<T> Slot<T> {
    /// No receiver knows of the message yet, so this never waits.
    pub(super) fn fill(&self, value: T, receivers: usize) {
        *self.value.lock().unwrap_or_else(PoisonError::into_inner) = Some(value);
        self.unread.store(receivers, Relaxed);
    }

    pub(super) fn is_unread(&self) -> bool {
        self.unread.load(Acquire) > 0
    }

    /// Takes the value out. One that a receiver is cloning stays until its block is freed.
    pub(super) fn evict(&self) -> Option<T> {
        match self.value.try_lock() {
            Ok(mut value) => value.take(),
            Err(TryLockError::Poisoned(value)) => value.into_inner().take(),
            Err(TryLockError::WouldBlock) => None,
        }
    }

    /// Counts one receiver as done. The last gets the value, to drop.
    pub(super) fn release(&self) -> Option<T> {
        (self.unread.fetch_sub(1, AcqRel) == 1).then(|| self.evict())?
    }

    /// The value for one receiver, unless it has been evicted. The last needs no clone.
    pub(super) fn read(&self) -> Option<T>
    where
        T: Clone,
    {
        struct Release<'a, T>(&'a Slot<T>);

        impl<T> Drop for Release<'_, T> {
            fn drop(&mut self) {
                self.0.release();
            }
        }

        let mut _even_if_the_clone_panics = None;
        let mut value = self.value.lock().unwrap_or_else(PoisonError::into_inner);
        if self.unread.load(Acquire) == 1 {
            self.unread.store(0, Relaxed);
            return value.take();
        }
        _even_if_the_clone_panics = Some(Release(self));
        value.clone()
    }
}
