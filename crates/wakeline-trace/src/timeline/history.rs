//! Raw events pieced together into the lives of tasks. Times are nanoseconds from the first event.

use std::collections::BTreeMap;
use std::fmt;
use std::panic::Location;

use wakeline_core::wait::Wait;
use wakeline_core::{Outcome, TaskId};

use super::buffer::{Buffer, Event, Step};

pub(super) struct History {
    pub(super) tasks: BTreeMap<TaskId, Life>,
    /// The time of the last event.
    pub(super) end: u64,
    pub(super) dropped: u64,
    capacity: u64,
}

pub(super) struct Life {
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
    pub(super) fn of(buffer: &Buffer) -> Self {
        let shards: Vec<_> = buffer.copies().collect();
        let times = || shards.iter().flat_map(|s| &s.events).map(|e| e.nanos);
        let (first, last) = (times().min().unwrap_or(0), times().max().unwrap_or(0));
        let mut tasks = BTreeMap::new();
        for records in shards {
            for event in records.events {
                let life = tasks.entry(event.task).or_insert(Life::new(event.task));
                life.add(event, event.nanos - first);
            }
            for origin in records.origins {
                let life = tasks.entry(origin.task).or_insert(Life::new(origin.task));
                (life.name, life.location) = (origin.name, Some(origin.location));
            }
        }
        Self {
            tasks,
            end: last - first,
            dropped: buffer.dropped(),
            capacity: buffer.capacity(),
        }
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

impl Life {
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

    /// The time of its first event. Ids don't tell which of two threads spawned first.
    pub(super) fn began(&self) -> u64 {
        let first_poll = (self.polls.first()).map(|poll| poll.cause.map_or(poll.start, |it| it.at));
        let queued = self.queued.map(|cause| cause.at);
        let finished = self.finish.map(|finish| finish.at);
        first_poll.or(queued).or(finished).unwrap_or(u64::MAX)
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
