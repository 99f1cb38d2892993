//! Raw events pieced together into a record per task. Times are nanoseconds from the first event.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::Location;

use wakeline_core::{Outcome, TaskId};

use super::buffer::{Buffer, Cursor, Step};
use super::clock::Clock;
use super::waits::Waits;

#[derive(Default)]
pub(super) struct History {
    cursor: Cursor,
    /// When the first event came, on the buffer's clock.
    start: Option<u64>,
    order: Vec<TaskId>,
    pub(super) polls: usize,
    pub(super) tasks: BTreeMap<TaskId, TaskRecord>,
    /// The time of the last event.
    pub(super) end: u64,
    pub(super) dropped: u64,
    events: usize,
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

#[derive(Clone, Copy)]
pub(super) struct Finish {
    pub(super) at: u64,
    pub(super) thread: u32,
    pub(super) outcome: Outcome,
}

impl History {
    /// Takes in the events that came since the last call, and returns the tasks that they concern.
    /// Returns `None` if it has to be started afresh: some were missed, or it has grown too long.
    pub(super) fn update(&mut self, buffer: &Buffer) -> Option<BTreeSet<TaskId>> {
        let records = buffer.read(&mut self.cursor);
        self.events += records.events.len();
        if records.has_gap || self.events > buffer.capacity().saturating_mul(2) {
            return None;
        }
        let mut changed = BTreeSet::new();
        for (thread, event) in records.events {
            let ticks = event
                .ticks
                .saturating_sub(*self.start.get_or_insert(event.ticks));
            let at = (ticks as f64 * Clock::nanos_per_tick()) as u64;
            let task = self.tasks.entry(event.task).or_insert_with(|| {
                self.order.push(event.task);
                TaskRecord::new(event.task)
            });
            task.add(event.step, thread, at);
            changed.insert(event.task);
            self.polls += usize::from(matches!(event.step, Step::Poll(..)));
            self.end = self.end.max(at);
        }
        for (task, name) in records.names {
            self.tasks
                .entry(task)
                .and_modify(|task| task.name = Some(name));
        }
        self.dropped = records.total.saturating_sub(self.events as u64);
        Some(changed)
    }

    /// The tasks, in the order of their first events. Ids don't tell which of two threads spawned
    /// first.
    pub(super) fn in_order(&self) -> impl Iterator<Item = &TaskRecord> {
        self.order.iter().map(|id| &self.tasks[id])
    }

    /// What to tell the reader if the buffer overflowed.
    pub(super) fn overflow(&self) -> Option<String> {
        let Self {
            dropped, events, ..
        } = self;
        (*dropped > 0).then(|| {
            format!("These are the last {events} events; {dropped} earlier ones were dropped.")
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

    fn add(&mut self, step: Step, thread: u32, at: u64) {
        let cause = |verb, by| {
            Some(Cause {
                verb,
                at,
                thread,
                by,
            })
        };
        if let Step::Spawn(_, location) | Step::Poll(_, location) = step {
            self.location = Some(location);
        }
        match step {
            Step::Spawn(by, _) => self.queued = cause("spawn", by),
            Step::Wake(by) => self.queued = self.queued.or(cause("wake", by)),
            Step::Poll(worker, _) => self.polls.push(Poll {
                cause: self.queued.take(),
                start: at,
                end: None,
                thread,
                worker,
                waits: None,
            }),
            Step::Pending(waits) => self.end_poll(at, Some(waits)),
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

    /// Where it was spawned, as `src/main.rs:12`.
    pub(super) fn place(&self) -> Option<String> {
        self.location
            .map(|at| format!("{}:{}", at.file(), at.line()))
    }

    /// `task 3`, or `fetch (task 3)`.
    pub(super) fn title(&self) -> String {
        match &self.name {
            Some(name) => format!("{name} (task {})", self.id),
            None => format!("task {}", self.id),
        }
    }
}
