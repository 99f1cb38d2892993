//! The table of who holds each lock, semaphore and channel, and who waits for it.
//!
//! A resource keeps a [`Slot`], and tells the [`Record`] in it of each step. It has one only if it
//! is used while some [`Monitor`](crate::Monitor) of the process watches. Until then each operation
//! pays a load or two. The one exception is that a mutex always knows its [`Locker`].

mod calls;
mod ends;
mod holders;
mod image;
mod name;
mod record;
mod slot;

use std::collections::BTreeMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard};

use wakeline_core::TaskId;
use wakeline_core::util::lock;

pub use calls::Call;
pub use ends::note_end_of_channel;
pub(crate) use ends::spinners;
pub(crate) use holders::{Branch, Certainty, Hold};
pub use name::{Kind, Name, describe, describe_receive};
pub use record::Record;
pub(crate) use record::{Backlog, Snapshot};
pub use slot::{Locker, Slot};

/// Workers that make and drop contended mutexes seldom meet at one of this many locks.
const SHARDS: usize = 64;

#[repr(align(128))]
struct Shard(Mutex<BTreeMap<u64, Arc<Record>>>);

/// By number, the records of the resources that have been waited for or have had a backlog.
static DIRECTORY: [Shard; SHARDS] = [const { Shard(Mutex::new(BTreeMap::new())) }; SHARDS];
static RECORDINGS: AtomicUsize = AtomicUsize::new(0);

fn shard(number: u64) -> MutexGuard<'static, BTreeMap<u64, Arc<Record>>> {
    lock(&DIRECTORY[number as usize % SHARDS].0)
}

fn listed() -> Vec<Arc<Record>> {
    let records = |shard: &Shard| Vec::from_iter(lock(&shard.0).values().cloned());
    DIRECTORY.iter().flat_map(records).collect()
}

/// The resources that somebody waits for now.
pub(crate) fn contended() -> Vec<Snapshot> {
    listed().iter().filter_map(|it| it.snapshot()).collect()
}

/// The channels that have many messages queued.
pub(crate) fn backlogs() -> Vec<Backlog> {
    listed().iter().filter_map(|it| it.backlog()).collect()
}

/// The task that has locked the mutex with this number.
pub(crate) fn locker(mutex: u64) -> Option<TaskId> {
    shard(mutex).get(&mutex)?.locker()
}

/// While one exists, records are kept throughout the process.
pub(crate) struct Recording(());

impl Recording {
    pub(crate) fn start() -> Self {
        RECORDINGS.fetch_add(1, Relaxed);
        Self(())
    }

    #[inline]
    fn is_on() -> bool {
        RECORDINGS.load(Relaxed) != 0
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        RECORDINGS.fetch_sub(1, Relaxed);
    }
}
