//! Locks, atomics and an `Arc` that record which cache lines each thread writes.
//!
//! A crate's unit tests swap these in for std's. Two cores can't show how code scales to 64, but a
//! count of the lines that several threads write can.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Deref;
use std::sync::{self, LockResult};

pub use std::sync::{Condvar, MutexGuard};

pub use self::atomic::{AtomicBool, AtomicU64, AtomicUsize, fence};

const LINE: usize = 64;

/// What one thread did to each cache line.
#[derive(Debug, Default)]
pub struct Record(HashMap<usize, Counts>);

/// Locks taken, and writes made. A lock counts as a write too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Times that a mutex was locked.
    pub locks: u64,
    /// Stores, atomic updates, locks, and changes to a reference count.
    pub writes: u64,
}

thread_local!(static RECORD: RefCell<Option<Record>> = const { RefCell::new(None) });

/// Begins to record this thread's writes.
pub fn start() {
    RECORD.set(Some(Record::default()));
}

/// Ends the recording that this thread began.
pub fn finish() -> Record {
    RECORD.take().expect("this thread was recording")
}

/// What the threads did, in all, to lines that more than one of them wrote.
pub fn shared(records: &[Record]) -> Counts {
    let mut lines = HashMap::<usize, Vec<Counts>>::new();
    for (&line, &counts) in records.iter().flat_map(|record| &record.0) {
        lines.entry(line).or_default().push(counts);
    }
    let shared = || lines.values().filter(|threads| threads.len() > 1).flatten();
    Counts {
        locks: shared().map(|counts| counts.locks).sum(),
        writes: shared().map(|counts| counts.writes).sum(),
    }
}

fn note<T>(written: *const T, is_lock: bool) {
    let _thread_may_be_ending = RECORD.try_with(|record| {
        if let Some(Record(lines)) = &mut *record.borrow_mut() {
            let counts = lines.entry(written.addr() / LINE).or_default();
            counts.writes += 1;
            counts.locks += u64::from(is_lock);
        }
    });
}

/// As std's.
#[derive(Debug, Default)]
pub struct Mutex<T>(sync::Mutex<T>);

impl<T> Mutex<T> {
    /// As std's.
    pub const fn new(value: T) -> Self {
        Self(sync::Mutex::new(value))
    }

    /// As std's.
    pub fn lock(&self) -> LockResult<MutexGuard<'_, T>> {
        note(self, true);
        self.0.lock()
    }
}

/// As wakeline-util's.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(sync::PoisonError::into_inner)
}

/// As wakeline-util's.
#[derive(Debug)]
pub struct SpinLock<T>(Mutex<T>);

impl<T> SpinLock<T> {
    /// As wakeline-util's.
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    /// As wakeline-util's.
    pub fn lock(&self) -> MutexGuard<'_, T> {
        lock(&self.0)
    }
}

/// As std's.
#[derive(Debug)]
pub struct Arc<T>(sync::Arc<T>);

impl<T> Arc<T> {
    /// As std's.
    pub fn new(value: T) -> Self {
        Self(sync::Arc::new(value))
    }

    /// std keeps the two counts in front of the value.
    fn note_count(&self) {
        let counts = align_of::<T>().max(2 * size_of::<usize>());
        note(sync::Arc::as_ptr(&self.0).wrapping_byte_sub(counts), false);
    }
}

impl<T> Clone for Arc<T> {
    fn clone(&self) -> Self {
        self.note_count();
        Self(self.0.clone())
    }
}

impl<T> Drop for Arc<T> {
    fn drop(&mut self) {
        self.note_count();
    }
}

impl<T> Deref for Arc<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// As std's. They have no `Deref`, so that a write can't go unrecorded.
#[allow(missing_docs)]
pub mod atomic {
    use std::sync::atomic::{self, Ordering};

    pub use std::sync::atomic::fence;

    use super::note;

    macro_rules! atomic {
        ($name:ident($value:ty): $($update:ident)*) => {
            #[derive(Debug, Default)]
            pub struct $name(atomic::$name);

            impl $name {
                pub const fn new(value: $value) -> Self {
                    Self(atomic::$name::new(value))
                }

                pub fn load(&self, order: Ordering) -> $value {
                    self.0.load(order)
                }

                pub fn store(&self, value: $value, order: Ordering) {
                    note(self, false);
                    self.0.store(value, order);
                }

                pub fn compare_exchange(
                    &self,
                    current: $value,
                    new: $value,
                    success: Ordering,
                    failure: Ordering,
                ) -> Result<$value, $value> {
                    note(self, false);
                    self.0.compare_exchange(current, new, success, failure)
                }

                pub fn fetch_update(
                    &self,
                    set: Ordering,
                    fetch: Ordering,
                    change: impl FnMut($value) -> Option<$value>,
                ) -> Result<$value, $value> {
                    note(self, false);
                    self.0.fetch_update(set, fetch, change)
                }

                $(pub fn $update(&self, value: $value, order: Ordering) -> $value {
                    note(self, false);
                    self.0.$update(value, order)
                })*
            }
        };
    }

    atomic!(AtomicBool(bool): swap);
    atomic!(AtomicU8(u8): swap fetch_or fetch_and);
    atomic!(AtomicU64(u64): swap fetch_add fetch_max);
    atomic!(AtomicUsize(usize): swap fetch_add fetch_sub fetch_max fetch_or fetch_and);
}
