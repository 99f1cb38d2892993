//! Which task holds a mutex.
//!
//! A mutex changes hands while its waiters sleep, so a label can't name the holder. It names the
//! mutex, by a number that the mutex gets when it is first contended, and a dump looks that up.

use alloc::collections::BTreeMap;
use alloc::sync::Arc;
use core::sync::atomic::Ordering::Relaxed;
use core::task::Waker;
use std::sync::{Mutex, MutexGuard, PoisonError};

use once_cell::race::OnceBox;

use super::Wait;
use crate::primitives::AtomicU64;
use crate::{TaskId, context};

/// Set beside the holder's id if its guard owns the mutex and so may be sent to another task.
const MAY_TRAVEL: u64 = 1 << 63;
/// In a listing that neither a holder nor a waiter has written yet.
const UNSET: u64 = u64::MAX;

type Directory = BTreeMap<u64, Arc<AtomicU64>>;

/// The mutexes that have been contended and still exist.
fn directory() -> MutexGuard<'static, Directory> {
    static DIRECTORY: Mutex<Directory> = Mutex::new(BTreeMap::new());
    DIRECTORY.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) struct Held {
    pub(super) task: TaskId,
    pub(super) may_travel: bool,
}

pub(super) fn look_up(mutex: u64) -> Option<Held> {
    let holder = directory().get(&mutex)?.load(Relaxed);
    let task = TaskId::from_u64(holder & !MAY_TRAVEL).filter(|_| holder != UNSET)?;
    Some(Held {
        task,
        may_travel: holder & MAY_TRAVEL != 0,
    })
}

/// A field for an async mutex, through which dumps and deadlock warnings see who holds it.
#[doc(hidden)]
#[derive(Debug, Default)]
pub struct Holder {
    /// The holder, for the first waiter to copy into the listing.
    uncontended: AtomicU64,
    listing: OnceBox<Listing>,
}

impl Holder {
    /// The holder of a mutex that is not locked.
    pub const fn new() -> Self {
        Self {
            uncontended: AtomicU64::new(0),
            listing: OnceBox::new(),
        }
    }

    /// Records that the current task took the lock, with a guard that borrows the mutex.
    #[inline]
    pub fn acquired(&self) {
        self.set(context::task_id().map_or(0, TaskId::as_u64));
    }

    /// Records that the current task took the lock, with a guard that it may hand to another.
    /// Dumps name the task, but no deadlock is inferred from it.
    #[inline]
    pub fn acquired_owned(&self) {
        self.set(context::task_id().map_or(0, TaskId::as_u64) | MAY_TRAVEL);
    }

    /// Records that the lock is about to be released.
    #[inline]
    pub fn released(&self) {
        self.set(0);
    }

    #[inline]
    fn set(&self, holder: u64) {
        self.uncontended.store(holder, Relaxed);
        if let Some(listing) = self.listing.get() {
            listing.holder.store(holder, Relaxed);
        }
    }

    /// Labels the current task as waiting for this mutex, with which it has left `waker`.
    #[inline]
    pub fn note_wait(&self, waker: &Waker) {
        let listing = self.listing.get_or_init(|| Listing::new().into());
        if listing.holder.load(Relaxed) == UNSET {
            // If this fails, a holder has seen the listing and written something newer.
            let holder = self.uncontended.load(Relaxed);
            let _ = listing
                .holder
                .compare_exchange(UNSET, holder, Relaxed, Relaxed);
        }
        super::note_for(waker, listing.label());
    }

    /// Takes that label back, because the waiting future was dropped.
    #[inline]
    pub fn retract_wait(&self) {
        if let Some(listing) = self.listing.get() {
            super::retract(listing.label());
        }
    }
}

/// A mutex's entry in the directory. It is apart from the mutex, which may move.
#[derive(Debug)]
struct Listing {
    number: u64,
    holder: Arc<AtomicU64>,
}

impl Listing {
    #[cold]
    fn new() -> Self {
        static ISSUED: AtomicU64 = AtomicU64::new(1);
        let number = ISSUED.fetch_add(1, Relaxed);
        let holder = Arc::new(AtomicU64::new(UNSET));
        directory().insert(number, holder.clone());
        Self { number, holder }
    }

    #[inline]
    fn label(&self) -> Wait {
        Wait::MUTEX.with_detail(self.number)
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        directory().remove(&self.number);
    }
}
