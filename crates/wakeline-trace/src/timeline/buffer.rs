//! The bounded store of raw events. This is all that runs while a program is being recorded.
//!
//! Each thread appends to a chunk of its own, and takes a lock only to start the next. That also
//! evicts the oldest chunk, once the buffer is full.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::panic::Location;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex};

use wakeline_core::util::lock;
use wakeline_core::{Outcome, Task, TaskId};

use super::clock::Clock;
use super::log::{Appender, Log};
use super::waits::Waits;
use crate::words;

const CHUNK: usize = 256;
const QUEUED: usize = 256;
/// Chunks beyond the capacity, for those that threads have only begun.
const SPARE_CHUNKS: usize = 64;
/// Longer names are cut, so that the capacity bounds memory.
const NAME_CHARS: usize = 200;

#[derive(Clone, Copy)]
pub(super) enum Step {
    /// With the task that did it, if any did.
    Spawn(Option<TaskId>, &'static Location<'static>),
    Wake(Option<TaskId>),
    /// With the worker's index.
    Poll(Option<u32>, &'static Location<'static>),
    Pending(Waits),
    Finish(Outcome),
}

#[derive(Clone, Copy)]
pub(super) struct Event {
    pub(super) task: TaskId,
    pub(super) ticks: u64,
    pub(super) step: Step,
}

const _: () = assert!(size_of::<Event>() <= 48, "the docs promise 48 bytes");

type Chunk = Log<Event, Header>;

struct Header {
    serial: u64,
    thread: u32,
    is_evicted: AtomicBool,
    /// Of the named tasks that were spawned or polled in the chunk.
    names: Mutex<Vec<(TaskId, String)>>,
}

#[derive(Default)]
struct Chunks {
    /// Each with its length when it was last spared from eviction.
    kept: VecDeque<(Arc<Chunk>, usize)>,
    started: u64,
    evicted_events: u64,
    /// The time of the latest event that was evicted. Up to then, the story has gaps.
    horizon: Option<u64>,
}

pub(super) struct Buffer {
    id: u32,
    clock: Clock,
    capacity: usize,
    chunks: Mutex<Chunks>,
}

/// A thread's side of one buffer.
struct Writer {
    buffer: u32,
    chunk: Appender<Event, Header>,
    /// Some of the tasks whose names the chunk has, by the low bits of their ids.
    named: [Option<TaskId>; 16],
    /// Likewise, some that this thread has spawned or woken.
    queued_here: [Option<TaskId>; QUEUED],
    /// Of this thread's last event.
    latest_task: Option<TaskId>,
    latest_ticks: u64,
}

thread_local!(static WRITERS: RefCell<Vec<Writer>> = const { RefCell::new(Vec::new()) });

/// Where the last read has ended.
#[derive(Default)]
pub(super) struct Cursor {
    /// By chunk, how many of its events have been read.
    read: BTreeMap<u64, usize>,
    pub(super) ticks: Option<u64>,
}

/// What a read has found.
pub(super) struct Records {
    /// In the order of time, each with its thread.
    pub(super) events: Vec<(u32, Event)>,
    pub(super) names: Vec<(TaskId, String)>,
    /// How many events there have been up to the last of these.
    pub(super) total: u64,
    /// Some were evicted since the read before, and before they could be read.
    pub(super) has_gap: bool,
}

impl Buffer {
    pub(super) fn new(capacity: usize) -> Self {
        static ISSUED: AtomicU32 = AtomicU32::new(0);
        Self {
            id: ISSUED.fetch_add(1, Relaxed),
            clock: Clock::get(),
            capacity,
            chunks: Mutex::default(),
        }
    }

    /// A step that a thread takes while its locals are destroyed is lost.
    #[inline(always)]
    pub(super) fn record(&self, task: &Task, step: Step) {
        let _ = WRITERS.try_with(
            #[inline(always)]
            |writers| {
                let mut writers = writers.borrow_mut();
                let is_usable = |it: &Writer| {
                    let chunk = it.chunk.log();
                    it.buffer == self.id
                        && !chunk.is_full()
                        && !chunk.extra.is_evicted.load(Relaxed)
                };
                let index = writers.iter().position(is_usable);
                let index = index.unwrap_or_else(|| self.start_chunk(&mut writers));
                writers[index].push(task, step, &self.clock);
            },
        );
    }

    #[cold]
    fn start_chunk(&self, writers: &mut Vec<Writer>) -> usize {
        // A chunk that only this thread has is of a buffer that is gone.
        writers.retain(|it| it.buffer == self.id || Arc::strong_count(it.chunk.log()) > 1);
        let mut chunks = lock(&self.chunks);
        chunks.started += 1;
        let header = Header {
            serial: chunks.started,
            thread: thread_number(),
            is_evicted: AtomicBool::new(false),
            names: Mutex::default(),
        };
        let chunk = Appender::new(CHUNK, header);
        if chunks.kept.len() >= self.capacity / CHUNK + SPARE_CHUNKS {
            chunks.evict();
        }
        chunks.kept.push_back((chunk.log().clone(), 0));
        if let Some(index) = writers.iter().position(|it| it.buffer == self.id) {
            writers[index].chunk = chunk;
            writers[index].named = [None; 16];
            return index;
        }
        writers.push(Writer {
            buffer: self.id,
            chunk,
            named: [None; 16],
            queued_here: [None; QUEUED],
            latest_task: None,
            latest_ticks: 0,
        });
        writers.len() - 1
    }

    pub(super) fn capacity(&self) -> usize {
        self.capacity
    }

    /// The events from `cursor` on, which moves past them. Of a first read, only the latest that fit
    /// the capacity.
    pub(super) fn read(&self, cursor: &mut Cursor) -> Records {
        // Whatever led to an event from before this moment is in some chunk by now.
        let now = self.clock.ticks();
        let state = lock(&self.chunks);
        let mut chunks = Vec::from_iter(state.kept.iter().map(|(chunk, _)| chunk.clone()));
        let (mut total, horizon) = (state.evicted_events, state.horizon);
        drop(state);
        chunks.sort_unstable_by_key(|chunk| chunk.extra.serial);
        let oldest = chunks.first().map_or(0, |chunk| chunk.extra.serial);
        cursor.read.retain(|&serial, _| serial >= oldest);

        let mut events = Vec::new();
        let mut names = Vec::new();
        for chunk in &chunks {
            let all = chunk.values();
            let end = all.partition_point(|event| event.ticks <= now);
            let start = cursor.read.insert(chunk.extra.serial, end).unwrap_or(0);
            total += end as u64;
            if let Some(new @ [_, ..]) = all.get(start..end) {
                let whole = new.iter().filter(|event| Some(event.ticks) > horizon);
                events.extend(whole.map(|&event| (chunk.extra.thread, event)));
                names.extend_from_slice(&lock(&chunk.extra.names));
            }
        }
        events.sort_by_key(|(_, event)| event.ticks);
        let before = cursor.ticks.replace(now);
        if before.is_none() {
            events.drain(..events.len().saturating_sub(self.capacity));
        }
        Records {
            events,
            names,
            total,
            has_gap: before.is_some() && horizon > before,
        }
    }

    pub(super) fn dropped(&self) -> u64 {
        let chunks = lock(&self.chunks);
        let lengths = chunks.kept.iter().map(|(chunk, _)| chunk.values().len());
        chunks.evicted_events + lengths.sum::<usize>().saturating_sub(self.capacity) as u64
    }
}

impl Chunks {
    /// A quiet thread's chunk is old, but may have recent events. It is spared while it grows.
    fn evict(&mut self) {
        while let Some((chunk, spared_at)) = self.kept.pop_front() {
            let events = chunk.values();
            if events.len() != spared_at && !chunk.is_full() {
                let len = events.len();
                self.kept.push_back((chunk, len));
                continue;
            }
            chunk.extra.is_evicted.store(true, Relaxed);
            self.evicted_events += events.len() as u64;
            self.horizon = self.horizon.max(events.last().map(|event| event.ticks));
            return;
        }
    }
}

impl Writer {
    #[inline(always)]
    fn push(&mut self, task: &Task, step: Step, clock: &Clock) {
        let id = task.id();
        if let Step::Spawn(..) | Step::Poll(..) = step
            && let Some(name) = words::name(task)
        {
            self.keep_name(id, name);
        }
        let queued_here = &mut self.queued_here[id.as_u64() as usize % QUEUED];
        let ticks = match step {
            // A wake during a poll is told of as that poll ends, which saves reading the clock.
            Step::Wake(Some(by)) if by == id && self.latest_task == Some(id) => self.latest_ticks,
            // It has to come after its wake, which another thread may have recorded.
            Step::Poll(..) if queued_here.take() != Some(id) => clock.ticks(),
            _ => clock.rough_ticks(),
        };
        if let Step::Spawn(..) | Step::Wake(_) = step {
            *queued_here = Some(id);
        }
        self.latest_task = Some(id);
        self.latest_ticks = self.latest_ticks.max(ticks);
        self.chunk.push(Event {
            task: id,
            ticks: self.latest_ticks,
            step,
        });
    }

    fn keep_name(&mut self, task: TaskId, name: &str) {
        let slot = &mut self.named[task.as_u64() as usize % 16];
        if slot.replace(task) != Some(task) {
            let name = name.chars().take(NAME_CHARS).collect();
            lock(&self.chunk.log().extra.names).push((task, name));
        }
    }
}

/// Numbers threads from 1, as they first record. `ThreadId` has no stable number.
fn thread_number() -> u32 {
    static ISSUED: AtomicU32 = AtomicU32::new(1);
    thread_local!(static NUMBER: u32 = ISSUED.fetch_add(1, Relaxed));
    NUMBER.with(|number| *number)
}
