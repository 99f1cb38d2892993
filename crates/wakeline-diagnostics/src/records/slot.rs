//! The fields that a resource gives to diagnosis.

use std::ptr;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use once_cell::race::OnceBox;
use wakeline_core::wait::Wait;
use wakeline_core::{TaskId, context};

use super::{Kind, Name, Record, Recording};

/// The field in which a resource keeps its record.
#[derive(Default)]
pub struct Slot(OnceBox<Owned>);

/// Takes the record out of the directory when the resource is dropped.
struct Owned(Arc<Record>);

impl Slot {
    /// A slot with no record.
    pub const fn new() -> Self {
        Self(OnceBox::new())
    }

    /// The record, if it has to hear of every step.
    #[inline]
    pub fn get(&self) -> Option<&Record> {
        self.any().filter(|record| record.is_kept())
    }

    /// Whether [`get_or_start`](Self::get_or_start) would return a record.
    #[inline]
    pub fn is_recorded(&self) -> bool {
        Recording::is_on() || self.get().is_some()
    }

    /// The record, which is started now if a monitor watches.
    #[inline]
    pub fn get_or_start(&self, name: impl FnOnce() -> Name) -> Option<&Record> {
        if Recording::is_on() {
            let record = self.get_or_init(name);
            record.keep();
            return Some(record);
        }
        self.get()
    }

    /// `kind`, about this resource if that has a number.
    #[inline]
    pub fn label(&self, kind: Wait) -> Wait {
        let number = self.any().and_then(|record| record.name().number);
        number.map_or(kind, |number| kind.about(number))
    }

    /// The record's name, or else `unrecorded`.
    pub fn name(&self, unrecorded: Name) -> Name {
        self.any().map_or(unrecorded, Record::name)
    }

    #[inline]
    fn any(&self) -> Option<&Record> {
        self.0.get().map(|owned| &*owned.0)
    }

    #[cold]
    #[inline(never)]
    fn get_or_init(&self, name: impl FnOnce() -> Name) -> &Record {
        let start = || Box::new(Owned(Record::new(name(), ptr::from_ref(self).addr())));
        &self.0.get_or_init(start).0
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        if let Some(number) = self.0.name().number {
            super::shard(number).remove(&number);
        }
    }
}

/// The task that has locked a mutex. The first waiter copies it into the mutex's record, where a
/// dump finds it even if no monitor watches.
#[derive(Debug, Default)]
pub struct Locker(AtomicU64);

impl Locker {
    /// That of a mutex which is not locked.
    pub const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    /// Says that the current task has locked the mutex that has this `slot`.
    #[inline]
    pub fn locked(&self, slot: &Slot) {
        self.set(slot, context::task_id().map_or(0, TaskId::as_u64));
    }

    /// Says that the mutex is about to be unlocked.
    #[inline]
    pub fn unlocked(&self, slot: &Slot) {
        self.set(slot, 0);
    }

    /// The subject for the label of a task that waits for the mutex.
    #[inline]
    pub fn contend(&self, slot: &Slot) -> u64 {
        let record = slot.any();
        let record = record.unwrap_or_else(|| slot.get_or_init(|| Name::of(Kind::Mutex)));
        record.seed_locker(|| self.0.load(Relaxed));
        record.list()
    }

    #[inline]
    fn set(&self, slot: &Slot, task: u64) {
        self.0.store(task, Relaxed);
        if let Some(record) = slot.any() {
            record.set_locker(task);
        }
    }
}

wakeline_util::opaque_debug!(Slot);
