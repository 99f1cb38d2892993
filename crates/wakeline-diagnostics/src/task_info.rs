//! What is known of one task at one moment.

use std::cmp::Reverse;
use std::fmt;
use std::panic::Location;
use std::time::{Duration, Instant};

use wakeline_core::wait::Wait;
use wakeline_core::{Polling, Task, TaskId, TaskKind};

/// One task in a [`Dump`](crate::Dump) or a [`Warning`](crate::Warning).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TaskInfo {
    /// Its id.
    pub id: TaskId,
    /// Its name, if it was given one or has set one.
    pub name: Option<String>,
    /// Whether it was spawned, or stands for the future of a `block_on`.
    pub kind: TaskKind,
    /// Where it was spawned.
    pub location: &'static Location<'static>,
    /// What it was doing.
    pub state: TaskState,
    /// How often it has been polled.
    pub polls: u32,
    /// What it waits on. Empty if that is only futures from other libraries.
    pub waits: Vec<WaitInfo>,
    /// For a pending task, the real time since its last poll, to about 20 ms.
    pub waited: Option<Duration>,
    /// The addresses of the sockets that it waits on, as `local -> peer`.
    pub sockets: Vec<String>,
}

/// What a task was doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum TaskState {
    /// A thread is polling it.
    Running,
    /// It is pending, and no waker is left.
    Stranded,
    /// It was woken, and is queued.
    Ready,
    /// It is pending.
    Waiting,
}

/// One thing that a task waits on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WaitInfo {
    /// The leaf's label.
    pub label: Wait,
    /// For a timer that will fire, the time until then.
    pub time_left: Option<Duration>,
    /// For a mutex, the task that locked it.
    pub holder: Option<TaskId>,
}

impl TaskInfo {
    /// `polled` says that a worker shows the task as the one that it is polling.
    #[doc(hidden)]
    pub fn of(task: &Task, polled: bool, now: Instant) -> Self {
        let has = |label| task.waits().any(|wait| wait == label);
        let state = if polled || has(Wait::BLOCK_IN_PLACE) {
            TaskState::Running
        } else if !task.is_suspended() {
            // A task with no key is polled outside the workers, which can't tell the two apart.
            if task.key().is_none() {
                TaskState::Running
            } else {
                TaskState::Ready
            }
        } else if task.wakers() == 0 && !has(Wait::FOREVER) {
            TaskState::Stranded
        } else {
            TaskState::Waiting
        };
        let shown = |&label: &Wait| state == TaskState::Waiting || label == Wait::BLOCK_IN_PLACE;
        let waits = (task.waits().filter(shown)).map(|label| WaitInfo::of(label, now));
        let is_pending = matches!(state, TaskState::Waiting | TaskState::Stranded);
        Self {
            id: task.id(),
            name: task.current_name(),
            kind: task.kind(),
            location: task.location(),
            state,
            polls: task.polls(),
            waits: waits.collect(),
            waited: is_pending.then(|| crate::clock::since(task.stamp())),
            sockets: task.sockets().filter(|_| is_pending).collect(),
        }
    }

    /// A task that is polled and is not in the pending map has no name, and has never been pending.
    #[doc(hidden)]
    pub fn in_first_poll(poll: Polling) -> Self {
        Self {
            id: poll.id,
            name: None,
            kind: TaskKind::Spawned,
            location: poll.location,
            state: TaskState::Running,
            polls: 1,
            waits: Vec::new(),
            waited: None,
            sockets: Vec::new(),
        }
    }

    /// Which task this is: `task 7 "name" (spawned at src/main.rs:12)`.
    #[doc(hidden)]
    pub fn title(&self) -> impl fmt::Display {
        Title(self)
    }

    /// What it is doing: `waiting on timer (1.5s left), channel receive`.
    pub(crate) fn activity(&self) -> impl fmt::Display {
        Activity(self)
    }

    /// Its line in a dump: `Display`, and how long it has waited.
    #[doc(hidden)]
    pub fn line(&self) -> String {
        match self.waited.map(|waited| (waited.as_secs(), waited)) {
            None => self.to_string(),
            Some((0, waited)) => format!("{self}, for {}ms", waited.as_millis()),
            Some((1..60, waited)) => format!("{self}, for {waited:.1?}"),
            Some((secs @ 60..3600, _)) => format!("{self}, for {}m {}s", secs / 60, secs % 60),
            Some((secs, _)) => format!("{self}, for {}h {}m", secs / 3600, secs / 60 % 60),
        }
    }

    /// Sorts running and stranded tasks first, as the likeliest culprits, and then the longest waits.
    #[doc(hidden)]
    pub fn order(&self) -> impl Ord + use<> {
        (self.state, Reverse(self.waited), self.id)
    }
}

impl WaitInfo {
    /// `now` is the time on the timers' clock.
    #[doc(hidden)]
    pub fn of(label: Wait, now: Instant) -> Self {
        Self {
            label: label.without_socket(),
            time_left: (label.deadline()).map(|deadline| deadline.saturating_duration_since(now)),
            holder: label.lock_holder(),
        }
    }
}

struct Title<'a>(&'a TaskInfo);

impl fmt::Display for Title<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let TaskInfo {
            id,
            name,
            kind,
            location,
            ..
        } = self.0;
        write!(f, "task {id}")?;
        if let Some(name) = name {
            // Escaped, so that a name can't forge a line or drive a terminal.
            write!(f, " {name:?}")?;
        }
        let origin = if *kind == TaskKind::BlockOn {
            "block_on"
        } else {
            "spawned"
        };
        let (file, line) = (short_path(location.file()), location.line());
        write!(f, " ({origin} at {file}:{line})")
    }
}

/// Cuts the path of a file from a registry down to `name-version/...`.
#[doc(hidden)]
pub fn short_path(path: &str) -> &str {
    let folders = ["/registry/src/", "\\registry\\src\\"];
    let below = folders.into_iter().find_map(|it| path.split_once(it));
    let in_registry = below.and_then(|(_, rest)| rest.split_once(['/', '\\']));
    in_registry.map_or(path, |(_, rest)| rest)
}

struct Activity<'a>(&'a TaskInfo);

impl fmt::Display for Activity<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let TaskInfo { state, waits, .. } = self.0;
        let (words, unlabelled) = match state {
            TaskState::Running if !waits.is_empty() => ("running in ", ""),
            TaskState::Running => ("running", ""),
            TaskState::Stranded => ("pending with no waker left", ""),
            TaskState::Ready => ("ready to run", ""),
            TaskState::Waiting => ("waiting on ", "a future from another library"),
        };
        f.write_str(words)?;
        let Some((first, others)) = waits.split_first() else {
            return f.write_str(unlabelled);
        };
        first.fmt(f)?;
        others.iter().try_for_each(|wait| write!(f, ", {wait}"))
    }
}

impl fmt::Display for TaskInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.polls == 1 { "" } else { "s" };
        write!(
            f,
            "{}, {} poll{plural}: {}",
            self.title(),
            self.polls,
            self.activity()
        )
    }
}

impl fmt::Display for WaitInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.label.fmt(f)?;
        if let Some(left) = self.time_left {
            write!(f, " ({left:.1?} left)")?;
        }
        self.holder
            .map_or(Ok(()), |holder| write!(f, " (held by task {holder})"))
    }
}
