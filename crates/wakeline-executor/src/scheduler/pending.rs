//! The pending map: owns the tasks that have been suspended, for shutdown and for dumps.
//!
//! A task enters at its first `Pending` and leaves soon after it ends, so one that is done in one poll
//! never comes here. A wake never looks a task up: the waker points at it.

use std::num::NonZeroU32;

use crossbeam_utils::CachePadded;
use slab::Slab;
use wakeline_core::Task;

use crate::primitives::{Mutex, lock};

/// A shard keeps room for this many tasks however few there are.
const MIN_CAPACITY: usize = 1024;
/// A visit lets go of the lock after this many entries, so that it holds no worker up.
const VISIT_BATCH: usize = 1024;

/// A worker removes this many ended tasks at once, so that the cache misses overlap.
pub(super) const REMOVAL_BATCH: usize = 16;

/// One shard a worker, so that workers seldom meet at a lock.
pub(crate) struct PendingMap {
    shards: Box<[CachePadded<Mutex<Slab<Task>>>]>,
    /// A task's key is its index in a shard, above this many bits for the shard, plus one.
    shard_bits: u32,
}

impl PendingMap {
    pub(super) fn new(shards: usize) -> Self {
        Self {
            shards: (0..shards).map(|_| CachePadded::default()).collect(),
            shard_bits: shards.next_power_of_two().ilog2(),
        }
    }

    pub(super) fn insert(&self, shard: usize, task: &Task) {
        let index = lock(&self.shards[shard]).insert(task.clone());
        let key = u32::try_from((index << self.shard_bits | shard) + 1);
        task.set_private_key::<super::shared::Scheduler>(
            key.ok()
                .and_then(NonZeroU32::new)
                .expect("a task's key fits in 32 bits"),
        );
    }

    /// Takes out up to `REMOVAL_BATCH` tasks that have ended. They have no future or output for the
    /// map to drop, so no user code runs here.
    pub(super) fn remove(&self, keys: &[NonZeroU32]) {
        let shard_of = |key: &NonZeroU32| (key.get() as usize - 1) & ((1 << self.shard_bits) - 1);
        for run in keys.chunk_by(|a, b| shard_of(a) == shard_of(b)) {
            let mut removed = [const { None }; REMOVAL_BATCH];
            let mut shard = lock(&self.shards[shard_of(&run[0])]);
            for (key, place) in run.iter().zip(&mut removed) {
                *place = Some(shard.remove((key.get() as usize - 1) >> self.shard_bits));
            }
            drop(shard);
        }
    }

    /// Gives memory back after a burst, once the shard is nearly empty. Only free entries at the
    /// end can go, so it is worth the scan only if the last one is free.
    pub(super) fn release_spare(&self, shard: usize) {
        let mut shard = lock(&self.shards[shard]);
        let capacity = shard.capacity();
        if capacity > MIN_CAPACITY && shard.len() < capacity / 64 && !shard.contains(capacity - 1) {
            shard.shrink_to_fit();
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.shards.iter().all(|shard| lock(shard).is_empty())
    }

    /// Calls `visit`, with no lock held, for each task that is in the map throughout.
    pub(crate) fn for_each(&self, mut visit: impl FnMut(Task)) {
        let mut batch = Vec::new();
        for shard in &self.shards {
            let capacity = lock(shard).capacity();
            for start in (0..capacity).step_by(VISIT_BATCH) {
                let shard = lock(shard);
                batch.extend(
                    (start..start + VISIT_BATCH).filter_map(|index| shard.get(index).cloned()),
                );
                drop(shard);
                batch.drain(..).for_each(&mut visit);
            }
        }
    }
}
