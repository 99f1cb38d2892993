//! Who holds each lock, semaphore and bounded channel, and who waits for it. wakeline-inspect reads
//! this to explain waits and to find deadlocks.
//!
//! A resource gets its record when it is first used during a
//! [`Recording`](wakeline_core::wait::handover::Recording). Until then each operation pays a load
//! or two.

mod holders;
mod name;
mod record;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use once_cell::race::OnceBox;
use wakeline_core::util::lock;
use wakeline_core::wait::handover::{self, Recording};

pub use holders::{Branch, Hold};
pub use name::{Kind, Name};
pub(crate) use name::{describe, describe_receive};
pub(crate) use record::Record;
pub use record::{Snapshot, Waiter};

/// The records of the resources that have been waited for and still exist.
static DIRECTORY: Mutex<BTreeMap<u64, Arc<Record>>> = Mutex::new(BTreeMap::new());

/// The resources that somebody waits for now.
pub fn contended() -> Vec<Snapshot> {
    let records: Vec<_> = lock(&DIRECTORY).values().cloned().collect();
    records.iter().filter_map(|it| it.snapshot()).collect()
}

/// Says that the current task sends a `T`, which could be or contain a guard.
#[inline]
pub(crate) fn note_send<T>() {
    if std::mem::needs_drop::<T>() {
        handover::note(None);
    }
}

/// The field in which a resource keeps its record.
pub(crate) struct Slot(OnceBox<Listed>);

/// Takes the record out of the directory when the resource is dropped.
struct Listed(Arc<Record>);

impl Slot {
    pub(crate) const fn new() -> Self {
        Self(OnceBox::new())
    }

    #[inline]
    pub(crate) fn get(&self) -> Option<&Arc<Record>> {
        self.0.get().map(|listed| &listed.0)
    }

    /// Whether there is a record, or a recording that calls for one.
    #[inline]
    pub(crate) fn is_recorded(&self) -> bool {
        self.0.get().is_some() || Recording::is_on()
    }

    /// The record, which is made now if a recording is under way.
    #[inline]
    pub(crate) fn get_or_start(&self, name: impl FnOnce() -> Name) -> Option<&Arc<Record>> {
        self.is_recorded().then(|| self.get_or_init(name))
    }

    #[cold]
    #[inline(never)]
    fn get_or_init(&self, name: impl FnOnce() -> Name) -> &Arc<Record> {
        let record = || Box::new(Listed(Arc::new(Record::new(name()))));
        &self.0.get_or_init(record).0
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        if let Some(number) = self.0.name().number {
            lock(&DIRECTORY).remove(&number);
        }
    }
}
