//! The bounded store of raw events. This is all that runs while a program is being recorded.

use std::cell::Cell;
use std::collections::HashSet;
use std::mem;
use std::panic::Location;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use wakeline_core::wait::Wait;
use wakeline_core::{Outcome, Task, TaskId};

use crate::words;

const SHARDS: usize = 16;

/// Longer names are cut, so that the capacity bounds memory.
const NAME_CHARS: usize = 200;

#[derive(Clone, Copy)]
pub(super) enum Step {
    /// With the task that did it, if any did.
    Spawn(Option<TaskId>),
    Wake(Option<TaskId>),
    /// With the worker's index.
    Poll(Option<u32>),
    Pending,
    PendingOn(Wait),
    /// With the first of the waits.
    PendingOnSeveral(Wait),
    Finish(Outcome),
}

#[derive(Clone, Copy)]
pub(super) struct Event {
    pub(super) task: TaskId,
    pub(super) nanos: u64,
    pub(super) thread: u32,
    pub(super) step: Step,
}

const _: () = assert!(size_of::<Event>() <= 40, "the docs promise 40 bytes");

/// What is known of a task from its first event.
#[derive(Clone)]
pub(super) struct Origin {
    pub(super) task: TaskId,
    pub(super) name: Option<String>,
    pub(super) location: &'static Location<'static>,
}

#[derive(Default)]
pub(super) struct Records {
    pub(super) events: Vec<Event>,
    pub(super) origins: Vec<Origin>,
    /// The tasks that have an origin. One that is older than the recording has no spawn event.
    known: HashSet<TaskId>,
}

/// On a cache line of its own.
#[derive(Default)]
#[repr(align(128))]
struct Shard(Mutex<Records>);

impl Shard {
    fn lock(&self) -> MutexGuard<'_, Records> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// How many events and origins of each shard have been read.
#[derive(Default)]
pub(super) struct Cursor([(usize, usize); SHARDS]);

pub(super) struct Buffer {
    start: Instant,
    capacity: u64,
    /// Events offered, whether kept or not.
    offered: AtomicU64,
    /// Chosen by task, so workers seldom meet and each task's events stay in order.
    shards: Box<[Shard; SHARDS]>,
}

impl Buffer {
    pub(super) fn new(capacity: usize) -> Self {
        Self {
            start: Instant::now(),
            capacity: capacity as u64,
            offered: AtomicU64::new(0),
            shards: Box::default(),
        }
    }

    #[inline]
    pub(super) fn record(&self, task: &Task, step: impl FnOnce() -> Step) {
        if self.offered.fetch_add(1, Relaxed) < self.capacity {
            self.keep(task, step());
        }
    }

    fn keep(&self, task: &Task, step: Step) {
        let event = Event {
            task: task.id(),
            nanos: self.start.elapsed().as_nanos() as u64,
            thread: thread_number(),
            step,
        };
        let mut records = self.shards[task.id().as_u64() as usize % SHARDS].lock();
        records.events.push(event);
        if records.known.insert(task.id()) {
            records.origins.push(Origin {
                task: task.id(),
                name: words::name(task).map(|name| name.chars().take(NAME_CHARS).collect()),
                location: task.location(),
            });
        }
    }

    pub(super) fn capacity(&self) -> u64 {
        self.capacity
    }

    pub(super) fn dropped(&self) -> u64 {
        self.offered.load(Relaxed).saturating_sub(self.capacity)
    }

    /// A copy of each shard's records from `cursor` on, which moves past them. All the records of a
    /// task are in one shard.
    pub(super) fn read(&self, cursor: &mut Cursor) -> Vec<Records> {
        let shards = self.shards.iter().zip(&mut cursor.0);
        let copy = |(shard, (events, origins)): (&Shard, &mut (usize, usize))| {
            let records = shard.lock();
            Records {
                events: records.events[mem::replace(events, records.events.len())..].to_vec(),
                origins: records.origins[mem::replace(origins, records.origins.len())..].to_vec(),
                known: HashSet::new(),
            }
        };
        shards.map(copy).collect()
    }
}

/// Numbers threads from 1, as they first record. `ThreadId` has no stable number.
fn thread_number() -> u32 {
    static ISSUED: AtomicU32 = AtomicU32::new(0);
    thread_local!(static NUMBER: Cell<u32> = const { Cell::new(0) });
    if NUMBER.get() == 0 {
        NUMBER.set(ISSUED.fetch_add(1, Relaxed).wrapping_add(1));
    }
    NUMBER.get()
}
