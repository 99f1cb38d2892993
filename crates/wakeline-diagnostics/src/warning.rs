//! Telling of a mistake that would otherwise be a silent hang.

use std::collections::HashSet;
use std::fmt;
use std::panic::Location;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use wakeline_core::contain_panic;
use wakeline_core::util::lock;

use crate::{Search, TaskInfo, WarningHook};

/// After this many causes an executor warns no more, so that the record of them is bounded.
const MAX_CAUSES: usize = 1024;
/// The tasks of a cycle that its message lists.
const MAX_LISTED: usize = 16;

/// A mistake that the executor has noticed. `Display` says which, where, and what to do.
#[derive(Clone, Debug)]
pub struct Warning {
    kind: WarningKind,
    tasks: Vec<TaskInfo>,
    threshold: Duration,
    /// For a deadlock, what to show in place of the list of tasks.
    details: Option<String>,
}

/// The mistakes that an executor can notice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WarningKind {
    /// A poll has run for longer than the threshold, and is still running.
    LongPoll,
    /// A task is pending, and no waker is left.
    LostWake,
    /// Tasks wait on each other, through mutexes and join handles.
    Cycle,
    /// A cycle of waits has stood for a while, though a timeout or the like could still end it.
    /// Only wakeline-inspect looks for these.
    ProbableDeadlock,
}

impl Warning {
    /// A `Cycle` or `ProbableDeadlock` among `tasks`, which `details` describes.
    #[doc(hidden)]
    pub fn deadlock(kind: WarningKind, tasks: Vec<TaskInfo>, details: String) -> Self {
        Self {
            kind,
            tasks,
            threshold: Duration::ZERO,
            details: Some(details),
        }
    }

    /// A `LongPoll` that has passed `threshold`, or a `LostWake`.
    #[doc(hidden)]
    pub fn about(kind: WarningKind, task: TaskInfo, threshold: Duration) -> Self {
        Self {
            kind,
            tasks: vec![task],
            threshold,
            details: None,
        }
    }

    /// Which mistake it is.
    pub fn kind(&self) -> WarningKind {
        self.kind
    }

    /// The task at fault, or those of a cycle, each waiting on the next.
    pub fn tasks(&self) -> &[TaskInfo] {
        &self.tasks
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let task = self.tasks[0].title();
        match self.kind {
            WarningKind::LongPoll => write!(
                f,
                "{task} has blocked its thread for over {:?} in one poll, and is still running.\n\
                 Await an async version of the call that blocks (`time::sleep`, not \
                 `thread::sleep`), or move the work into `spawn_blocking`.",
                self.threshold
            ),
            WarningKind::LostWake => write!(
                f,
                "{task} is pending and no waker is left, so nothing can wake it.\n\
                 A future that returns `Pending` has to keep `cx.waker().clone()` and wake it \
                 later. To wait forever on purpose, await wakeline's `future::pending()`."
            ),
            WarningKind::Cycle => {
                f.write_str("deadlock: a cycle of waits that nothing can end.")?;
                self.explain_deadlock(f)
            }
            WarningKind::ProbableDeadlock => {
                f.write_str(
                    "probable deadlock: these waits depend on each other, and stand still.",
                )?;
                self.explain_deadlock(f)
            }
        }
    }
}

impl Warning {
    fn explain_deadlock(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(details) = &self.details {
            return f.write_str(details);
        }
        for task in self.tasks.iter().take(MAX_LISTED) {
            write!(f, "\n  {} is {}", task.title(), task.activity())?;
        }
        if self.tasks.len() > MAX_LISTED {
            write!(f, "\n  and {} more", self.tasks.len() - MAX_LISTED)?;
        }
        f.write_str(
            "\nDrop a guard before locking its mutex again or awaiting a task that needs it, and \
             take several locks in the same order everywhere.",
        )
    }
}

/// A cause is a kind of mistake at some places in the code. Names tell tasks from one place apart,
/// but not by their digits: "client 1" and "client 2" run the same code.
type Cause = (WarningKind, Vec<(&'static Location<'static>, String)>);

/// Tells a hook of each cause once.
pub(crate) struct Warnings {
    hook: WarningHook,
    pub(crate) long_poll: Duration,
    pub(crate) search: Option<Arc<dyn Search>>,
    told: Mutex<HashSet<Cause>>,
}

impl Warnings {
    pub(crate) fn new(
        hook: WarningHook,
        long_poll: Duration,
        search: Option<Arc<dyn Search>>,
    ) -> Self {
        Self {
            hook,
            long_poll,
            search,
            told: Mutex::default(),
        }
    }

    pub(crate) fn tell(&self, kind: WarningKind, tasks: Vec<TaskInfo>) {
        let place = |task: &TaskInfo| {
            (
                task.location,
                task.name
                    .as_deref()
                    .unwrap_or_default()
                    .replace(char::is_numeric, ""),
            )
        };
        let mut places: Vec<_> = tasks.iter().map(place).collect();
        places.sort_unstable();
        places.dedup();
        let mut told = lock(&self.told);
        let is_new = told.len() < MAX_CAUSES && told.insert((kind, places));
        drop(told);
        if is_new {
            contain_panic(|| {
                (self.hook)(&Warning {
                    kind,
                    tasks,
                    threshold: self.long_poll,
                    details: None,
                })
            });
        }
    }
}
