//! The pending map: owns the tasks that have been suspended, for shutdown and for dumps.
//!
//! A task enters at its first `Pending` and leaves when it ends, so one that is done in one poll
//! never comes here. A wake never looks a task up: the waker points at it.

use std::num::NonZeroU32;

use crossbeam_utils::CachePadded;
use wakeline_core::Task;
use wakeline_util::Slab;

use crate::primitives::{Mutex, lock};

/// A visit lets go of the lock after this many entries, so that it holds no worker up.
const VISIT_BATCH: usize = 1024;

/// One shard per worker, so that workers seldom meet at a lock.
pub(crate) struct PendingMap {
    shards: Box<[CachePadded<Mutex<Slab<Task>>>]>,
    /// A key is an index in a shard, above this many bits for the shard, plus one.
    shard_bits: u32,
}

impl PendingMap {
    pub(super) fn new(shards: usize) -> Self {
        Self {
            shards: (0..shards).map(|_| CachePadded::default()).collect(),
            shard_bits: shards.next_power_of_two().ilog2(),
        }
    }

    pub(super) fn insert(&self, shard: usize, task: &Task) -> NonZeroU32 {
        let index = lock(&self.shards[shard]).insert(task.clone());
        let key = u32::try_from((index << self.shard_bits | shard) + 1);
        (key.ok().and_then(NonZeroU32::new)).expect("a task's key fits in 32 bits")
    }

    /// Takes out a task that has ended. Its runnable still holds it, so nothing is freed here.
    pub(super) fn remove(&self, key: NonZeroU32) {
        let key = key.get() as usize - 1;
        let shard = &self.shards[key & ((1 << self.shard_bits) - 1)];
        lock(shard).remove(key >> self.shard_bits);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.shards.iter().all(|shard| lock(shard).is_empty())
    }

    /// Calls `visit`, with no lock held, for each task that is in the map throughout.
    pub(crate) fn for_each(&self, mut visit: impl FnMut(Task)) {
        let mut batch = Vec::new();
        for shard in &self.shards {
            let limit = lock(shard).key_limit();
            for start in (0..limit).step_by(VISIT_BATCH) {
                let shard = lock(shard);
                let indices = start..start + VISIT_BATCH;
                batch.extend(indices.filter_map(|index| shard.get(index).cloned()));
                drop(shard);
                batch.drain(..).for_each(&mut visit);
            }
        }
    }
}
