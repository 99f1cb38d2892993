//! What an observer remembers of each task.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};

use crossbeam_utils::CachePadded;
use wakeline_core::util::lock;
use wakeline_core::{Task, TaskId};

/// Enough that workers seldom meet at one lock.
const SHARDS: usize = 32;

type Shard<T> = HashMap<TaskId, T>;

pub(super) struct PerTask<T>([CachePadded<Mutex<Shard<T>>>; SHARDS]);

impl<T> Default for PerTask<T> {
    fn default() -> Self {
        Self(Default::default())
    }
}

impl<T> PerTask<T> {
    fn shard(&self, task: &Task) -> MutexGuard<'_, Shard<T>> {
        lock(&self.0[task.id().as_u64() as usize % SHARDS])
    }

    pub(super) fn insert(&self, task: &Task, value: T) -> Option<T> {
        self.shard(task).insert(task.id(), value)
    }

    pub(super) fn remove(&self, task: &Task) -> Option<T> {
        self.shard(task).remove(&task.id())
    }
}
