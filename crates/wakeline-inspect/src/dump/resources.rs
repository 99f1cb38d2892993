//! What tasks wait for, and who has it.

use std::collections::HashMap;
use std::fmt;

use wakeline_core::TaskId;
use wakeline_core::wait::Wait;
use wakeline_sync::records::{self, Kind, Snapshot};

use crate::text::Escaped;

/// A resource lists at most this many holders.
const MAX_HOLDERS: usize = 8;

/// The lock, channel or socket that a future waits for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resource {
    /// Such as `mutex 3`. It is the same for all of the resource's waiters.
    pub name: String,
    /// Such as `to write, held by task 7`. It may be empty.
    pub state: String,
    /// Up to eight of the tasks that hold it. For a channel, the one that last received from it.
    pub holders: Vec<TaskId>,
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Escaped(&self.name).fmt(f)?;
        match self.state.as_str() {
            "" => Ok(()),
            state => write!(f, ", {}", Escaped(state)),
        }
    }
}

/// What a wait that can be part of a deadlock is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Target {
    /// The resource with this record.
    Record(u64),
    /// The mutex with this number, which has no record.
    Mutex(u64),
    Task(TaskId),
}

impl Target {
    pub(crate) fn of_label(wait: Wait) -> Option<Self> {
        (wait.joined_task().map(Self::Task)).or(wait.mutex_number().map(Self::Mutex))
    }
}

/// The records of the contended resources, indexed.
#[derive(Default)]
pub(crate) struct Resources {
    by_number: HashMap<u64, Resource>,
    waits: HashMap<TaskId, Vec<(Kind, u64)>>,
    holds: HashMap<TaskId, Vec<String>>,
}

impl Resources {
    pub(crate) fn read() -> Self {
        let mut all = Self::default();
        for record in records::contended() {
            let (name, number) = (record.name, record.name.number.unwrap_or_default());
            for branch in record.waiters.iter().filter_map(|waiter| waiter.branch) {
                let waits = all.waits.entry(branch.task).or_default();
                waits.push((name.kind, number));
            }
            let mut add = |task, text| all.holds.entry(task).or_default().push(text);
            for hold in &record.holds {
                match (name.kind, hold.movable_since) {
                    (Kind::Mpsc, Some(_)) => {}
                    (Kind::Mpsc, _) => add(hold.branch.task, format!("the receiver of {name}")),
                    (Kind::Semaphore, _) => add(hold.branch.task, format!("permits of {name}")),
                    _ => add(hold.branch.task, name.to_string()),
                }
            }
            for branch in record.granted.iter().filter_map(|waiter| waiter.branch) {
                let text = format!("{name}, in a future that it has not polled since the grant");
                add(branch.task, text);
            }
            all.by_number.insert(number, describe(&record));
        }
        all.holds.values_mut().for_each(Vec::dedup);
        all
    }

    /// What `task` has that others wait for.
    pub(super) fn held_by(&self, task: TaskId) -> Vec<String> {
        self.holds.get(&task).cloned().unwrap_or_default()
    }

    /// The record behind the `index`th of `task`'s waits of this kind.
    pub(super) fn record_of(&self, task: TaskId, wait: Wait, index: usize) -> Option<u64> {
        let kind = match wait.kind() {
            Wait::RWLOCK => Kind::RwLock,
            Wait::SEMAPHORE => Kind::Semaphore,
            Wait::CHANNEL_SEND => Kind::Mpsc,
            _ => wait.mutex_number().map(|_| Kind::Mutex)?,
        };
        let mut like = self.waits.get(&task)?.iter().filter(|it| it.0 == kind);
        like.nth(index).map(|&(_, number)| number)
    }

    /// Joins what the label, the record and the leaf itself (`said`) tell of a resource.
    pub(super) fn resource(
        &self,
        wait: Option<Wait>,
        record: Option<u64>,
        said: Option<(String, String)>,
    ) -> Option<Resource> {
        let plain = |name, state| Resource {
            name,
            state,
            holders: Vec::new(),
        };
        if let Some(recorded) = record.and_then(|number| self.by_number.get(&number)) {
            let own = said.map(|(_, state)| state).unwrap_or_default();
            let state = join([own, recorded.state.clone()]);
            return Some(Resource {
                state,
                ..recorded.clone()
            });
        }
        let wait = wait?;
        if let Some(number) = wait.mutex_number().filter(|_| record.is_none()) {
            let holders = Vec::from_iter(wait.lock_holder());
            return Some(Resource {
                name: format!("mutex {number}"),
                state: list("held by", &holders, holders.len()),
                holders,
            });
        }
        if let Some(addresses) = wait.socket_addresses() {
            let state = match wait.kind() {
                Wait::SOCKET_READ => "to read",
                Wait::SOCKET_WRITE => "to write",
                Wait::ACCEPT => "to accept",
                _ => "to connect",
            };
            return Some(plain(format!("socket {addresses}"), state.into()));
        }
        said.map(|(name, state)| plain(name, state))
    }
}

fn describe(record: &Snapshot) -> Resource {
    let first = |tasks: &mut Vec<TaskId>| {
        tasks.sort_unstable();
        tasks.dedup();
        let total = tasks.len();
        tasks.truncate(MAX_HOLDERS);
        total
    };
    let mut holders: Vec<_> = record.holds.iter().map(|hold| hold.branch.task).collect();
    let granted = record.granted.iter().filter_map(|waiter| waiter.branch);
    let mut granted: Vec<_> = granted.map(|branch| branch.task).collect();
    let (holder_count, granted_count) = (first(&mut holders), first(&mut granted));
    let can_move = record.holds.iter().any(|it| it.movable_since.is_some());
    let verb = match record.name.kind {
        Kind::Mpsc if can_move => "never received from, made by",
        Kind::Mpsc => "last received from by",
        _ => "held by",
    };
    let unknown = record.has_unknown_holders && record.name.kind != Kind::Mpsc;
    let state = join([
        list(verb, &holders, holder_count),
        list("granted to an unpolled future of", &granted, granted_count),
        String::from(if unknown {
            "held outside any known task"
        } else {
            ""
        }),
    ]);
    holders.extend(granted);
    holders.truncate(MAX_HOLDERS);
    Resource {
        name: record.name.to_string(),
        state,
        holders,
    }
}

/// `held by tasks 1, 2 and 5 more`, or nothing if there are none.
fn list(verb: &str, tasks: &[TaskId], total: usize) -> String {
    let ids = join(tasks.iter().map(TaskId::to_string));
    match (total, total - tasks.len()) {
        (0, _) => String::new(),
        (1, _) => format!("{verb} task {ids}"),
        (_, 0) => format!("{verb} tasks {ids}"),
        (_, more) => format!("{verb} tasks {ids} and {more} more"),
    }
}

fn join(parts: impl IntoIterator<Item = String>) -> String {
    let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    parts.join(", ")
}
