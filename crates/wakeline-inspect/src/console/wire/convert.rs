//! From the runtime's types to the protocol's.

use std::panic::Location;
use std::time::Duration;

use wakeline_core::{Outcome, TaskId, TaskKind};
use wakeline_diagnostics::{TaskInfo, TaskState};

use super::{Await, Backlog, Ending, Resource, Stack, Task, Warning};

/// A row has room for only the first, and a server's task always waits on its socket too.
fn waits(info: &TaskInfo) -> Vec<String> {
    let mut waits = info.waits.clone();
    waits.sort_by_key(|wait| !wait.is_queued());
    waits.iter().map(ToString::to_string).collect()
}

fn place(location: &Location<'_>) -> String {
    format!("{}:{}", location.file(), location.line())
}

impl Task {
    pub(crate) fn new(info: &TaskInfo, busy: Option<Duration>) -> Self {
        let state = match info.state {
            _ if info.kind == TaskKind::Blocking => "blocking",
            TaskState::Running => "running",
            TaskState::Stranded => "stranded",
            TaskState::Ready => "ready",
            _ => "waiting",
        };
        Self {
            id: info.id.as_u64(),
            name: info.name.clone(),
            place: place(info.location),
            state: state.into(),
            is_contending: info.is_contending(),
            polls: info.polls.into(),
            waited: info.waited,
            busy,
            waits: waits(info),
            sockets: info.sockets.clone(),
            holds: info.holds.clone(),
            awaits: info.awaits.iter().map(Await::from).collect(),
            stack: info.stack.as_ref().map(|stack| Stack {
                summary: stack.summary(),
                frames: stack.frames.to_vec(),
            }),
        }
    }
}

impl From<&crate::Backlog> for Backlog {
    fn from(backlog: &crate::Backlog) -> Self {
        Self {
            channel: backlog.channel.clone(),
            queued: backlog.queued,
            age: backlog.age,
            growth: backlog.growth,
            receiver: backlog.receiver.map(TaskId::as_u64),
        }
    }
}

impl From<&crate::Ending> for Ending {
    fn from(ending: &crate::Ending) -> Self {
        let outcome = match ending.outcome {
            Outcome::Completed => "returned",
            Outcome::Panicked => "panicked",
            Outcome::Cancelled => "cancelled",
        };
        Self {
            place: place(ending.location),
            outcome: outcome.into(),
            count: ending.count,
            latest: ending.latest.as_u64(),
            name: ending.name.clone(),
            ago: ending.ago,
        }
    }
}

impl From<&crate::Await> for Await {
    fn from(awaited: &crate::Await) -> Self {
        let resource = awaited.resource.as_ref().map(|resource| Resource {
            name: resource.name.clone(),
            state: resource.state.clone(),
            holders: resource.holders.iter().map(|id| id.as_u64()).collect(),
        });
        Self {
            wait: awaited.wait.map(|wait| wait.to_string()),
            resource,
            labels: awaited.labels.clone(),
            count: awaited.count as u64,
            frames: awaited.frames.to_vec(),
        }
    }
}

impl From<&wakeline_executor::Warning> for Warning {
    fn from(warning: &wakeline_executor::Warning) -> Self {
        Self {
            kind: warning.kind().to_string(),
            is_suspicion: warning.kind().is_suspicion(),
            message: warning.to_string(),
            tasks: warning.tasks().iter().map(|it| it.id.as_u64()).collect(),
        }
    }
}
