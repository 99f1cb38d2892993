//! From the runtime's types to the protocol's.

use std::time::Duration;

use wakeline_executor::{TaskInfo, TaskState, WarningKind};

use super::{Await, Resource, Task, Warning};
use crate::TracedTask;

impl Task {
    pub(crate) fn plain(info: &TaskInfo, busy: Option<Duration>) -> Self {
        let state = match info.state {
            TaskState::Running => "running",
            TaskState::Stranded => "stranded",
            TaskState::Ready => "ready",
            _ => "waiting",
        };
        Self {
            id: info.id.as_u64(),
            name: info.name.clone(),
            place: format!("{}:{}", info.location.file(), info.location.line()),
            state: state.into(),
            polls: info.polls.into(),
            waited: info.waited,
            busy,
            waits: info.waits.iter().map(ToString::to_string).collect(),
            sockets: info.sockets.clone(),
            holds: Vec::new(),
            awaits: Vec::new(),
        }
    }

    pub(crate) fn traced(task: &TracedTask, busy: Option<Duration>) -> Self {
        Self {
            holds: task.holds.clone(),
            awaits: task.awaits.iter().map(Await::from).collect(),
            ..Self::plain(&task.info, busy)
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
        let kind = match warning.kind() {
            WarningKind::LongPoll => "long poll",
            WarningKind::LostWake => "lost wake-up",
            _ => "deadlock",
        };
        Self {
            kind: kind.into(),
            message: warning.to_string(),
            tasks: warning.tasks().iter().map(|it| it.id.as_u64()).collect(),
        }
    }
}
