//! Raw events pieced together into a record per task. Times are nanoseconds from the first event.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::panic::Location;

use wakeline_core::wait::Wait;
use wakeline_core::{Outcome, TaskId};

use super::buffer::{Buffer, Cursor, Event, Step};

#[derive(Default)]
pub(super) struct History {
    cursor: Cursor,
    /// When the first event came, on the buffer's clock.
    start: Option<u64>,
    /// Each task, after the time of its first event.
    order: Vec<(u64, TaskId)>,
    pub(super) polls: usize,
    pub(super) tasks: BTreeMap<TaskId, TaskRecord>,
    /// The time of the last event.
    pub(super) end: u64,
    pub(super) dropped: u64,
    capacity: u64,
}

pub(super) struct TaskRecord {
    pub(super) id: TaskId,
    pub(super) name: Option<String>,
    pub(super) location: Option<&'static Location<'static>>,
    pub(super) polls: Vec<Poll>,
    /// A spawn or wake that no poll has followed.
    pub(super) queued: Option<Cause>,
    pub(super) finish: Option<Finish>,
}

/// The spawn or wake that queued a task.
#[derive(Clone, Copy)]
pub(super) struct Cause {
    /// `spawn` or `wake`.
    pub(super) verb: &'static str,
    pub(super) at: u64,
    pub(super) thread: u32,
    pub(super) by: Option<TaskId>,
}

pub(super) struct Poll {
    pub(super) cause: Option<Cause>,
    pub(super) start: u64,
    /// `None` if it was still running when the recording ended.
    pub(super) end: Option<u64>,
    pub(super) thread: u32,
    pub(super) worker: Option<u32>,
    pub(super) waits: Option<Waits>,
}

/// What a poll left its task waiting on.
#[derive(Clone, Copy)]
pub(super) struct Waits {
    pub(super) first: Wait,
    more: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Finish {
    pub(super) at: u64,
    pub(super) thread: u32,
    pub(super) outcome: Outcome,
}

impl History {
    /// Takes in the events that came since the last call, and returns the tasks that they concern.
    pub(super) fn update(&mut self, buffer: &Buffer) -> BTreeSet<TaskId> {
        let shards = buffer.read(&mut self.cursor);
        let events = || shards.iter().flat_map(|records| &records.events);
        self.start = self
            .start
            .or_else(|| events().map(|event| event.nanos).min());
        let (known, mut changed) = (self.order.len(), BTreeSet::new());
        for &event in events() {
            let at = event.nanos.saturating_sub(self.start.unwrap_or(0));
            let task = self.tasks.entry(event.task).or_insert_with(|| {
                self.order.push((at, event.task));
                TaskRecord::new(event.task)
            });
            task.add(event, at);
            changed.insert(event.task);
            self.polls += usize::from(matches!(event.step, Step::Poll(_)));
            self.end = self.end.max(at);
        }
        self.order[known..].sort();
        for origin in shards.into_iter().flat_map(|records| records.origins) {
            (self.tasks.entry(origin.task)).and_modify(|task| {
                (task.name, task.location) = (origin.name, Some(origin.location));
            });
        }
        (self.dropped, self.capacity) = (buffer.dropped(), buffer.capacity());
        changed
    }

    /// The tasks, in the order of their first events. Ids don't tell which of two threads spawned
    /// first.
    pub(super) fn in_order(&self) -> impl Iterator<Item = &TaskRecord> {
        self.order.iter().map(|(_, id)| &self.tasks[id])
    }

    /// What to tell the reader if the buffer overflowed.
    pub(super) fn overflow(&self) -> Option<String> {
        let Self {
            dropped, capacity, ..
        } = self;
        (*dropped > 0).then(|| {
            format!("The buffer was full after {capacity} events; {dropped} more were dropped.")
        })
    }
}

impl TaskRecord {
    fn new(id: TaskId) -> Self {
        Self {
            id,
            name: None,
            location: None,
            polls: Vec::new(),
            queued: None,
            finish: None,
        }
    }

    fn add(&mut self, Event { thread, step, .. }: Event, at: u64) {
        let cause = |verb, by| {
            Some(Cause {
                verb,
                at,
                thread,
                by,
            })
        };
        match step {
            Step::Spawn(by) => self.queued = cause("spawn", by),
            Step::Wake(by) => self.queued = self.queued.or(cause("wake", by)),
            Step::Poll(worker) => self.polls.push(Poll {
                cause: self.queued.take(),
                start: at,
                end: None,
                thread,
                worker,
                waits: None,
            }),
            Step::Pending => self.end_poll(at, None),
            Step::PendingOn(first) => self.end_poll(at, Some(Waits { first, more: false })),
            Step::PendingOnSeveral(first) => self.end_poll(at, Some(Waits { first, more: true })),
            Step::Finish(outcome) => {
                self.end_poll(at, None);
                self.finish = Some(Finish {
                    at,
                    thread,
                    outcome,
                });
            }
        }
    }

    fn end_poll(&mut self, at: u64, waits: Option<Waits>) {
        if let Some(poll) = self.polls.last_mut().filter(|poll| poll.end.is_none()) {
            (poll.end, poll.waits) = (Some(at), waits);
        }
    }

    /// `task 3`, or `fetch (task 3)`.
    pub(super) fn title(&self) -> String {
        match &self.name {
            Some(name) => format!("{name} (task {})", self.id),
            None => format!("task {}", self.id),
        }
    }
}

impl fmt::Display for Waits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let more = if self.more { " and more" } else { "" };
        write!(f, "{}{more}", self.first)
    }
}
