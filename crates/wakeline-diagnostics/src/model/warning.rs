//! A mistake that would otherwise be a silent hang or stutter.

use std::collections::BTreeSet;
use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

use wakeline_core::TaskId;

use super::{Frame, TaskInfo};

/// A mistake that a monitor has noticed. `Display` says which, where, and what to do.
#[derive(Clone, Debug)]
pub struct Warning {
    pub(crate) finding: Finding,
    tasks: Arc<[TaskInfo]>,
}

/// The mistakes that a monitor can notice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WarningKind {
    /// A poll has run for longer than the threshold.
    LongPoll,
    /// Polls at one place, each under that threshold, have added up to several times as much.
    SlowPolls,
    /// A task keeps receiving from a channel that has closed.
    Spin,
    /// A task is pending, and no waker is left.
    LostWake,
    /// Tasks wait on each other, through mutexes and join handles, and nothing else can wake them.
    Cycle,
    /// A cycle of waits has stood for a while, though a timeout or the like could still end it.
    ProbableDeadlock,
    /// A shutdown has waited for a while for blocking jobs.
    SlowShutdown,
    /// A suspicion: a cycle of waits, if nothing was passed on or waits beside it.
    PossibleDeadlock,
    /// A suspicion: a task takes up most of a worker, in short polls.
    BusyTask,
}

/// A kind, with the figures that its text needs.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Finding {
    LongPoll {
        threshold: Duration,
    },
    SlowPolls {
        polls: usize,
        total: Duration,
        window: Duration,
    },
    Spin,
    LostWake,
    Cycle,
    ProbableDeadlock(Through),
    SlowShutdown {
        waited: Duration,
    },
    PossibleDeadlock(Through),
    BusyTask {
        percent: u32,
    },
}

/// What a cycle of waits passes through, which decides the advice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Through {
    Locks,
    Permits,
    FullChannel,
    Reply,
    UnpolledGrant,
    BlockingPool,
}

/// A kind of mistake at some places in the code.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Cause(WarningKind, BTreeSet<Place>);

#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Place {
    Frames(Vec<Frame>),
    /// For a task with no stack or trace: its spawn, and its name without digits, since "client 1"
    /// and "client 2" run the same code.
    Spawn(&'static Location<'static>, String),
}

impl WarningKind {
    /// Whether a healthy program can look like this too. Dumps and the console show a suspicion,
    /// but no hook hears of it.
    pub fn is_suspicion(self) -> bool {
        matches!(self, Self::PossibleDeadlock | Self::BusyTask)
    }
}

impl Warning {
    pub(crate) fn new(finding: Finding, tasks: Vec<TaskInfo>) -> Self {
        let tasks = tasks.into();
        Self { finding, tasks }
    }

    /// Which mistake it is.
    pub fn kind(&self) -> WarningKind {
        match self.finding {
            Finding::LongPoll { .. } => WarningKind::LongPoll,
            Finding::SlowPolls { .. } => WarningKind::SlowPolls,
            Finding::Spin => WarningKind::Spin,
            Finding::LostWake => WarningKind::LostWake,
            Finding::Cycle => WarningKind::Cycle,
            Finding::ProbableDeadlock(_) => WarningKind::ProbableDeadlock,
            Finding::SlowShutdown { .. } => WarningKind::SlowShutdown,
            Finding::PossibleDeadlock(_) => WarningKind::PossibleDeadlock,
            Finding::BusyTask { .. } => WarningKind::BusyTask,
        }
    }

    /// The task at fault, the jobs that a shutdown waits for, or the tasks of a cycle.
    pub fn tasks(&self) -> &[TaskInfo] {
        &self.tasks
    }

    pub(super) fn busy_task(&self) -> Option<TaskId> {
        (self.kind() == WarningKind::BusyTask).then(|| self.tasks[0].id)
    }

    pub(crate) fn cause(&self) -> Cause {
        let place = |task: &TaskInfo| {
            let frames = Vec::from_iter(task.own_frames().cloned());
            if frames.is_empty() {
                let name = task.name.as_deref().unwrap_or_default();
                Place::Spawn(task.location, name.replace(char::is_numeric, ""))
            } else {
                Place::Frames(frames)
            }
        };
        Cause(self.kind(), self.tasks.iter().map(place).collect())
    }
}
