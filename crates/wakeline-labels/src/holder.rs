//! Which task holds a mutex.
//!
//! A mutex changes hands while its waiters sleep, so a label can't name the holder. It names the
//! mutex, by a number that the mutex gets when it is first contended, and a dump looks that up.

use alloc::collections::BTreeMap;
use alloc::sync::Arc;
use core::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard};

use once_cell::race::OnceBox;

use crate::{AtomicU64, TaskId, Wait, lock};

/// Set beside the holder's id if its guard owns the mutex and so may be sent to another task.
const MAY_TRAVEL: u64 = 1 << 63;
/// In a listing that neither a holder nor a waiter has written yet.
const UNSET: u64 = u64::MAX;

/// Workers that make and drop contended mutexes seldom meet at one of this many locks.
const SHARDS: usize = 64;

type Directory = BTreeMap<u64, Arc<AtomicU64>>;

#[repr(align(128))]
struct Shard(Mutex<Directory>);

/// Of the mutexes that have been contended and still exist, the shard for this number.
fn directory(mutex: u64) -> MutexGuard<'static, Directory> {
    static DIRECTORY: [Shard; SHARDS] = [const { Shard(Mutex::new(BTreeMap::new())) }; SHARDS];
    lock(&DIRECTORY[mutex as usize % SHARDS].0)
}

pub(crate) struct Held {
    pub(crate) task: TaskId,
    pub(crate) may_travel: bool,
}

pub(crate) fn look_up(mutex: u64) -> Option<Held> {
    let holder = directory(mutex).get(&mutex)?.load(Relaxed);
    let task = TaskId::from_u64(holder & !MAY_TRAVEL).filter(|_| holder != UNSET)?;
    Some(Held {
        task,
        may_travel: holder & MAY_TRAVEL != 0,
    })
}

/// The holder of one mutex.
#[derive(Debug, Default)]
pub struct HolderCell {
    /// The holder, for the first waiter to copy into the listing.
    uncontended: AtomicU64,
    listing: OnceBox<Listing>,
}

impl HolderCell {
    /// A cell with no holder.
    pub const fn new() -> Self {
        Self {
            uncontended: AtomicU64::new(0),
            listing: OnceBox::new(),
        }
    }

    /// Sets the holder. `may_travel` says that it can hand its guard to another task.
    #[inline]
    pub fn set(&self, task: Option<TaskId>, may_travel: bool) {
        let holder = task.map_or(0, TaskId::as_u64) | if may_travel { MAY_TRAVEL } else { 0 };
        self.uncontended.store(holder, Relaxed);
        if let Some(listing) = self.listing.get() {
            listing.holder.store(holder, Relaxed);
        }
    }

    /// The label for a task that is about to wait for the mutex.
    #[inline]
    pub fn contend(&self) -> Wait {
        let listing = self.listing.get_or_init(|| Listing::new().into());
        if listing.holder.load(Relaxed) == UNSET {
            // If this fails, a holder has seen the listing and written something newer.
            let holder = self.uncontended.load(Relaxed);
            let _ = (listing.holder).compare_exchange(UNSET, holder, Relaxed, Relaxed);
        }
        listing.label()
    }

    /// That label, if any task has waited.
    #[inline]
    pub fn label(&self) -> Option<Wait> {
        self.listing.get().map(Listing::label)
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
        directory(number).insert(number, holder.clone());
        Self { number, holder }
    }

    #[inline]
    fn label(&self) -> Wait {
        Wait::MUTEX.with_detail(self.number)
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        directory(self.number).remove(&self.number);
    }
}
