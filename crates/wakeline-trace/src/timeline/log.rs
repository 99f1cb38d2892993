//! A fixed array that one thread appends to, with plain stores, while others read it.
//!
//! # Invariants
//!
//! 1. A log has one `Appender`, which alone writes a slot or `len`.
//! 2. A slot is written once, before a `Release` store makes `len` cover it. Readers touch only the
//!    slots below a `len` that they have loaded with `Acquire`.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::slice;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// With `extra`, which is shared as usual.
pub(super) struct Log<T, X> {
    slots: Box<[UnsafeCell<MaybeUninit<T>>]>,
    len: AtomicUsize,
    pub(super) extra: X,
}

// SAFETY: invariant 2: a slot that two threads can reach is only read.
unsafe impl<T: Send + Sync, X: Sync> Sync for Log<T, X> {}

pub(super) struct Appender<T, X>(Arc<Log<T, X>>);

impl<T: Copy, X> Appender<T, X> {
    pub(super) fn new(capacity: usize, extra: X) -> Self {
        let slots = (0..capacity).map(|_| UnsafeCell::new(MaybeUninit::uninit()));
        Self(Arc::new(Log {
            slots: slots.collect(),
            len: AtomicUsize::new(0),
            extra,
        }))
    }

    #[inline]
    pub(super) fn log(&self) -> &Arc<Log<T, X>> {
        &self.0
    }

    /// Panics if the log is full.
    #[inline]
    pub(super) fn push(&mut self, value: T) {
        let len = self.0.len.load(Relaxed);
        // SAFETY: invariants 1 and 2: no reader can reach this slot yet, and `self` is exclusive.
        unsafe { self.0.slots[len].get().write(MaybeUninit::new(value)) };
        self.0.len.store(len + 1, Release);
    }
}

impl<T, X> Log<T, X> {
    #[inline]
    pub(super) fn is_full(&self) -> bool {
        self.len.load(Relaxed) == self.slots.len()
    }

    #[inline]
    pub(super) fn values(&self) -> &[T] {
        // SAFETY: invariant 2: these slots are written, and never again. Both wrappers are transparent.
        unsafe { slice::from_raw_parts(self.slots.as_ptr().cast(), self.len.load(Acquire)) }
    }
}

#[test]
fn a_reader_sees_whole_values_in_order_while_they_are_appended() {
    let mut appender = Appender::new(200, ());
    let log = appender.log().clone();
    let writer = std::thread::spawn(move || (0..200).for_each(|it| appender.push([it; 4])));
    while !log.is_full() {
        assert!(
            log.values()
                .iter()
                .zip(0..)
                .all(|(value, it)| *value == [it; 4])
        );
        std::thread::yield_now();
    }
    writer.join().unwrap();
    assert_eq!(log.values().len(), 200);
}
