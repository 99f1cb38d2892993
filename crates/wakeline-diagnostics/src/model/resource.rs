//! What tasks wait for, and who has it.

use std::collections::HashMap;

use wakeline_core::TaskId;
use wakeline_core::wait::Wait;

use super::WaitInfo;
use crate::records::{self, Certainty, Kind, Snapshot};
use crate::socket;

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

/// What a wait that can be part of a deadlock is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Target {
    /// The resource whose record has this number.
    Record(u64),
    Task(TaskId),
}

impl Target {
    pub(crate) fn of_label(wait: Wait) -> Option<Self> {
        match wait.kind() {
            Wait::MUTEX | Wait::RWLOCK | Wait::SEMAPHORE | Wait::ONCE_CELL | Wait::CHANNEL_SEND => {
                wait.subject().map(Self::Record)
            }
            _ => wait.joined_task().map(Self::Task),
        }
    }
}

/// The records of the contended resources, indexed.
#[derive(Default)]
pub(crate) struct Resources {
    by_target: HashMap<Target, Resource>,
    holds: HashMap<TaskId, Vec<String>>,
}

impl Resources {
    pub(crate) fn read() -> Self {
        let mut all = Self::default();
        for record in records::contended() {
            let name = record.name;
            let mut add = |task, text| all.holds.entry(task).or_default().push(text);
            for hold in &record.holds {
                match (name.kind, hold.certainty) {
                    (Kind::Mpsc, Certainty::Presumed) => {}
                    (Kind::Mpsc, _) => add(hold.branch.task, format!("the receiver of {name}")),
                    (Kind::Semaphore, _) => add(hold.branch.task, format!("permits of {name}")),
                    _ => add(hold.branch.task, name.to_string()),
                }
            }
            for branch in record.granted.iter().filter_map(|waiter| waiter.branch) {
                let text = format!("{name}, in a future that it has not polled since the grant");
                add(branch.task, text);
            }
            all.by_target
                .insert(Target::Record(record.number), describe(&record));
        }
        all.holds.values_mut().for_each(Vec::dedup);
        all
    }

    /// What `task` has that others wait for.
    pub(super) fn held_by(&self, task: TaskId) -> Vec<String> {
        self.holds.get(&task).cloned().unwrap_or_default()
    }

    /// Joins what the label, the record and the leaf itself (`said`) tell of a resource.
    pub(super) fn resource(
        &self,
        wait: Option<WaitInfo>,
        target: Option<Target>,
        said: Option<(String, String)>,
    ) -> Option<Resource> {
        if let Some(recorded) = target.and_then(|target| self.by_target.get(&target)) {
            let request = said.map(|(_, request)| request).unwrap_or_default();
            return Some(Resource {
                state: join([request, recorded.state.clone()]),
                ..recorded.clone()
            });
        }
        let wait = wait?;
        let socket = socket::of(wait.in_full).and_then(|(number, request)| {
            Some((
                format!("socket {}", socket::addresses(number)?),
                request.into(),
            ))
        });
        let (name, request) = socket.or(said)?;
        let holders = Vec::from_iter(wait.holder);
        Some(Resource {
            name,
            state: join([request, list("held by", &holders)]),
            holders,
        })
    }
}

fn describe(record: &Snapshot) -> Resource {
    let sorted = |mut tasks: Vec<TaskId>| {
        tasks.sort_unstable();
        tasks.dedup();
        tasks
    };
    let mut holders = sorted(record.holds.iter().map(|hold| hold.branch.task).collect());
    let granted = record.granted.iter().filter_map(|waiter| waiter.branch);
    let granted = sorted(granted.map(|branch| branch.task).collect());
    let is_presumed = record
        .holds
        .iter()
        .any(|it| it.certainty == Certainty::Presumed);
    let is_doubtful = record
        .holds
        .iter()
        .any(|it| it.certainty == Certainty::Doubtful);
    let verb = match record.name.kind {
        Kind::Mpsc if is_presumed => "made by",
        Kind::Mpsc => "last received from by",
        _ if is_doubtful => "taken by",
        _ => "held by",
    };
    let has_others = record.has_unknown_holders && record.name.kind != Kind::Mpsc;
    let others = has_others.then(|| "held outside any known task".into());
    let state = join([
        list(verb, &holders),
        list("granted to an unpolled future of", &granted),
        others.unwrap_or_default(),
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
fn list(verb: &str, tasks: &[TaskId]) -> String {
    let ids = join(tasks.iter().take(MAX_HOLDERS).map(TaskId::to_string));
    match (tasks.len(), tasks.len().saturating_sub(MAX_HOLDERS)) {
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
