//! One word for a timestamp, which every task needs, and a box, which few do.
//!
//! # Invariants
//!
//! The `SAFETY` comments in this file cite these, and not those of the task.
//!
//! 1. The word is odd and holds the stamp, or it points to a `Boxed<T>` that this value owns.
//! 2. A box is published with `Release` and read with `Acquire`, and is freed only on drop. A stamp
//!    that raced with its creation would leak it; the task's claim keeps the two apart.

use alloc::boxed::Box;
use core::marker::PhantomData;
use core::ptr;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicPtr, AtomicUsize};

pub(crate) struct StampedBox<T> {
    word: AtomicPtr<Boxed<T>>,
    owns: PhantomData<Box<T>>,
}

struct Boxed<T> {
    stamp: AtomicUsize,
    value: T,
}

impl<T: Send + Sync> StampedBox<T> {
    #[inline]
    pub(crate) fn new() -> Self {
        Self {
            word: AtomicPtr::new(ptr::without_provenance_mut(1)),
            owns: PhantomData,
        }
    }

    /// The box, or else the stamp.
    #[inline]
    fn load(&self) -> Result<&Boxed<T>, usize> {
        let word = self.word.load(Acquire);
        if word.addr() & 1 == 1 {
            return Err(word.addr() >> 1);
        }
        // SAFETY: invariants 1 and 2: it is a box, which lives as long as `self`.
        Ok(unsafe { &*word })
    }

    #[inline]
    pub(crate) fn get(&self) -> Option<&T> {
        self.load().ok().map(|boxed| &boxed.value)
    }

    #[inline]
    pub(crate) fn get_or_init(&self, make: impl FnOnce() -> T) -> &T {
        self.get().unwrap_or_else(|| self.init(make()))
    }

    #[cold]
    fn init(&self, value: T) -> &T {
        let stamp = AtomicUsize::new(self.stamp());
        let ours = Box::into_raw(Box::new(Boxed { stamp, value }));
        let if_stamp = |word: *mut Boxed<T>| (word.addr() & 1 == 1).then_some(ours);
        let kept = match self.word.fetch_update(Release, Acquire, if_stamp) {
            Ok(_) => ours,
            Err(theirs) => {
                // SAFETY: it came from `into_raw` above, and was not published.
                drop(unsafe { Box::from_raw(ours) });
                theirs
            }
        };
        // SAFETY: invariants 1 and 2: it is a box, which lives as long as `self`.
        unsafe { &(*kept).value }
    }

    pub(crate) fn stamp(&self) -> usize {
        match self.load() {
            Ok(boxed) => boxed.stamp.load(Relaxed),
            Err(stamp) => stamp,
        }
    }

    /// The top bit of `stamp` is lost.
    #[inline]
    pub(crate) fn set_stamp(&self, stamp: usize) {
        match self.load() {
            Ok(boxed) => boxed.stamp.store(stamp, Relaxed),
            Err(_) => self
                .word
                .store(ptr::without_provenance_mut(stamp << 1 | 1), Relaxed),
        }
    }
}

impl<T> Drop for StampedBox<T> {
    #[inline]
    fn drop(&mut self) {
        let word = *self.word.get_mut();
        if word.addr() & 1 == 0 {
            // SAFETY: invariant 1: we own the box, and nothing borrows `self`.
            drop(unsafe { Box::from_raw(word) });
        }
    }
}
