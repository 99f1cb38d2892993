//! The pending map: owns the tasks that have been suspended, for shutdown and for dumps.
//!
//! A task enters at its first `Pending` and leaves soon after it ends, so one that is done in one
//! poll never comes here. A wake never looks a task up: the waker points at it.

use std::num::NonZeroU32;

use crossbeam_utils::CachePadded;
use wakeline_core::Task;
use wakeline_util::Slab;

use crate::primitives::SpinLock;

/// A visit lets go of the lock after this many entries, so that it holds no worker up, and keeps
/// few tasks alive if it is preempted.
const VISIT_BATCH: usize = 16;
const REMOVAL_BATCH: usize = 16;

/// One shard per worker, so that workers seldom meet at a lock.
pub(crate) struct PendingMap {
    shards: Box<[CachePadded<SpinLock<Slab<Task>>>]>,
    /// A key is an index in a shard, above this many bits for the shard, plus one.
    shard_bits: u32,
}

impl PendingMap {
    pub(super) fn new(shards: usize) -> Self {
        Self {
            shards: (0..shards.next_power_of_two())
                .map(|_| CachePadded::new(SpinLock::new(Slab::new())))
                .collect(),
            shard_bits: shards.next_power_of_two().ilog2(),
        }
    }

    /// The `shard` may be any number, such as a worker's index.
    pub(super) fn insert(&self, shard: usize, task: &Task) -> NonZeroU32 {
        let shard = shard & (self.shards.len() - 1);
        let index = self.shards[shard].lock().insert(task.clone());
        let key = u32::try_from((index << self.shard_bits | shard) + 1);
        (key.ok().and_then(NonZeroU32::new)).expect("a task's key fits in 32 bits")
    }

    /// Takes out tasks that have ended, and drops them once no lock is held.
    ///
    /// The entry of a task that has slept is out of the cache, and in a batch those misses overlap.
    /// That saves about 7% of the cost of a timer, when 100,000 fire.
    pub(super) fn remove(&self, keys: &[NonZeroU32]) {
        let split = |key: &NonZeroU32| {
            let key = key.get() as usize - 1;
            (key & ((1 << self.shard_bits) - 1), key >> self.shard_bits)
        };
        let runs = keys.chunk_by(|a, b| split(a).0 == split(b).0);
        for run in runs.flat_map(|run| run.chunks(REMOVAL_BATCH)) {
            let mut removed = [const { None }; REMOVAL_BATCH];
            let mut shard = self.shards[split(&run[0]).0].lock();
            for (key, task) in run.iter().zip(&mut removed) {
                *task = Some(shard.remove(split(key).1));
            }
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.shards.iter().all(|shard| shard.lock().is_empty())
    }

    /// Calls `visit`, with no lock held, for each task that is in the map throughout.
    pub(crate) fn for_each(&self, mut visit: impl FnMut(Task)) {
        let mut batch = Vec::new();
        for shard in &self.shards {
            let limit = shard.lock().key_limit();
            for start in (0..limit).step_by(VISIT_BATCH) {
                let shard = shard.lock();
                let indices = start..start + VISIT_BATCH;
                batch.extend(indices.filter_map(|index| shard.get(index).cloned()));
                drop(shard);
                batch.drain(..).for_each(&mut visit);
            }
        }
    }
}
