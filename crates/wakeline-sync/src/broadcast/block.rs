//! A run of a broadcast channel's messages, which receivers read without the channel's lock.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, TryLockError, Weak};

use crate::raw::primitives::{AtomicUsize, Mutex, lock};

/// The slots of the messages numbered from `first` on. Clones share the slots.
///
/// A stalled receiver keeps the block that it last read from. So that such blocks don't add up, the
/// log [reuses](Spare) their slots, each of which therefore knows the number of its message.
pub(super) struct Block<T> {
    first: u64,
    slots: Arc<Box<[Slot<T>]>>,
}

/// The slots of a block that has left the log, for as long as some receiver keeps them.
pub(super) struct Spare<T>(Weak<Box<[Slot<T>]>>);

pub(super) struct Slot<T> {
    /// The lock is what lets a `T` that is not `Sync` be cloned from several threads.
    message: Mutex<Message<T>>,
    /// The receivers that have yet to read it. It changes only under that lock. Each reads in
    /// order, so this never falls from an older message to a newer one.
    unread: AtomicUsize,
}

struct Message<T> {
    number: u64,
    value: Option<T>,
}

/// The number in a slot that has yet to be filled.
const NO_MESSAGE: u64 = u64::MAX;

impl<T> Block<T> {
    pub(super) fn new(first: u64, len: usize) -> Self {
        let empty = |_| Slot {
            message: Mutex::new(Message {
                number: NO_MESSAGE,
                value: None,
            }),
            unread: AtomicUsize::new(0),
        };
        let slots = Arc::new((0..len).map(empty).collect());
        Self { first, slots }
    }

    pub(super) fn first(&self) -> u64 {
        self.first
    }

    #[inline]
    pub(super) fn slot(&self, number: u64) -> Option<&Slot<T>> {
        let index = usize::try_from(number.checked_sub(self.first)?).ok()?;
        self.slots.get(index)
    }

    /// Counts one receiver as done with those of `numbers` that are in this block. Yields the values
    /// that no other needs, to drop.
    pub(super) fn release(&self, numbers: Range<u64>) -> impl Iterator<Item = T> {
        (numbers.start.max(self.first)..numbers.end)
            .map_while(|number| Some(self.slot(number)?.visit(number, |_| None)))
            .flatten()
    }

    /// Its slots, if anybody but the caller has them.
    pub(super) fn spare(&self) -> Option<Spare<T>> {
        (Arc::strong_count(&self.slots) > 1).then(|| Spare(Arc::downgrade(&self.slots)))
    }

    /// Empties the slots into `values`. Returns false if a receiver is still cloning from one.
    pub(super) fn clear(&self, values: &mut Vec<T>) -> bool {
        self.slots.iter().all(|slot| {
            let cleared = slot.unless_busy(|message| {
                message.number = NO_MESSAGE;
                values.extend(message.value.take());
            });
            cleared.is_some()
        })
    }
}

impl<T> Clone for Block<T> {
    fn clone(&self) -> Self {
        Self {
            first: self.first,
            slots: self.slots.clone(),
        }
    }
}

impl<T> Spare<T> {
    pub(super) fn exists(&self) -> bool {
        self.0.strong_count() > 0
    }

    /// A block on these slots, which has to be [cleared](Block::clear) before it is filled.
    pub(super) fn renumber(&self, first: u64) -> Option<Block<T>> {
        self.0.upgrade().map(|slots| Block { first, slots })
    }
}

impl<T> Slot<T> {
    /// The slot is empty, so no receiver is cloning under its lock.
    pub(super) fn fill(&self, number: u64, value: T, receivers: usize) {
        let mut message = lock(&self.message);
        message.number = number;
        message.value = Some(value);
        self.unread.store(receivers, Relaxed);
    }

    pub(super) fn is_unread(&self) -> bool {
        self.unread.load(Acquire) > 0
    }

    /// Takes the value out. One that a receiver is cloning stays until its block is freed or reused.
    pub(super) fn evict(&self) -> Option<T> {
        self.unless_busy(|message| message.value.take())?
    }

    fn unless_busy<R>(&self, access: impl FnOnce(&mut Message<T>) -> R) -> Option<R> {
        let mut message = match self.message.try_lock() {
            Ok(message) => message,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => return None,
        };
        Some(access(&mut message))
    }

    /// Message `number` for one receiver, unless it has been evicted. The last needs no clone.
    #[inline]
    pub(super) fn read(&self, number: u64) -> Option<T>
    where
        T: Clone,
    {
        self.visit(number, Option::clone)
    }

    /// It may wait for another receiver's clone, so the caller must not hold the channel's lock.
    #[inline]
    fn visit(&self, number: u64, unless_last: impl FnOnce(&Option<T>) -> Option<T>) -> Option<T> {
        let mut message = lock(&self.message);
        if message.number != number {
            return None;
        }
        // First, in case the clone panics.
        let others = self.unread.load(Relaxed) - 1;
        self.unread.store(others, Release);
        match others {
            0 => message.value.take(),
            _ => unless_last(&message.value),
        }
    }
}
