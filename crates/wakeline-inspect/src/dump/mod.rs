//! A list of every live task, with its await trace.

mod display;
mod resources;
mod task;

use std::collections::HashMap;
use std::fmt;
use std::time::{Duration, Instant};

use wakeline_core::{Task, TaskId};
use wakeline_executor::{Handle, Monitored, TaskInfo, TaskState};

pub use resources::Resource;
pub(crate) use resources::{Resources, Target};
pub use task::{Await, TraceStatus, TracedTask};

use crate::trace::Session;

/// The limits of a [`dump`].
#[derive(Clone, Debug)]
pub struct Options {
    pub(crate) timeout: Duration,
    max_traced: usize,
    only: Option<TaskId>,
}

impl Options {
    /// Traces up to 10,000 tasks, and waits up to a second for them.
    pub fn new() -> Self {
        Self {
            timeout: Duration::from_secs(1),
            max_traced: 10_000,
            only: None,
        }
    }

    /// Sets how long to wait for the workers. Tasks that none has polled by then have no trace.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Sets how many tasks are traced. If more wait, the oldest of each kind are. With 0, no task
    /// is polled.
    #[must_use]
    pub fn max_traced(mut self, count: usize) -> Self {
        self.max_traced = count;
        self
    }

    /// Lists this task alone.
    #[must_use]
    pub fn only(mut self, task: TaskId) -> Self {
        self.only = Some(task);
        self
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}

/// Every live task of an executor, and where in its code each waits.
///
/// `Display` groups the tasks that have the same trace.
#[derive(Clone, Debug)]
pub struct TracedDump {
    tasks: Vec<TracedTask>,
    unpolled: usize,
    /// How many tasks were asked for a trace, of how many, if not all.
    sample: Option<(usize, usize)>,
}

impl TracedDump {
    /// Running and stranded tasks first, and then those that have waited longest.
    pub fn tasks(&self) -> &[TracedTask] {
        &self.tasks
    }

    /// How many more tasks have no name and await their first poll. They are only counted.
    pub fn unpolled(&self) -> usize {
        self.unpolled
    }
}

/// Lists `executor`'s tasks with their await traces. It blocks this thread until the workers have
/// polled them or the timeout has passed, and then to look up symbols.
///
/// Each of those polls is a real one, as after a spurious wake.
pub fn dump(executor: &Handle, options: &Options) -> TracedDump {
    PendingDump::begin(executor, options).finish()
}

/// The two halves of [`dump`], for a thread that has to run the executor in between.
#[doc(hidden)]
pub struct PendingDump {
    tasks: Vec<(TaskInfo, Option<Task>)>,
    unpolled: usize,
    sample: Option<(usize, usize)>,
    session: Option<Session>,
    timeout: Duration,
    now: Instant,
}

impl PendingDump {
    /// Lists the tasks, and queues them for their traced polls.
    pub fn begin(executor: &Handle, options: &Options) -> Self {
        let is_wanted = |id| options.only.is_none_or(|only| only == id);
        let mut live = HashMap::new();
        executor.for_each_task(&mut |task| {
            live.extend(is_wanted(task.id()).then(|| (task.id(), task)))
        });
        let plain = executor.dump();
        let infos = plain.tasks().iter().filter(|info| is_wanted(info.id));
        let mut tasks: Vec<_> = infos.map(|it| (it.clone(), live.remove(&it.id))).collect();
        tasks.sort_unstable_by_key(|(info, _)| info.order());

        let mut asked = candidates(&tasks);
        let limit = options.max_traced;
        let sample = (1..asked.len()).contains(&limit);
        let sample = sample.then_some((limit, asked.len()));
        asked.truncate(limit);
        Self {
            now: executor.now(),
            session: (!asked.is_empty()).then(|| Session::begin(asked.into_iter())),
            tasks,
            unpolled: options.only.map_or(plain.unpolled(), |_| 0),
            sample,
            timeout: options.timeout,
        }
    }

    /// Waits for the polls.
    pub fn finish(self) -> TracedDump {
        let traces = self.session.map(|session| session.finish(self.timeout));
        let (mut traces, resources) = (traces.unwrap_or_default(), Resources::read());
        let explain = |(info, task): (TaskInfo, Option<Task>)| {
            let trace = traces.remove(&info.id);
            TracedTask::new(info, task.as_ref(), trace, &resources, self.now)
        };
        TracedDump {
            tasks: self.tasks.into_iter().map(explain).collect(),
            unpolled: self.unpolled,
            sample: self.sample,
        }
    }
}

/// The tasks to trace, in an order whose every beginning is a fair sample: the oldest of each kind,
/// then the second oldest, and so on.
///
/// A stranded task is left alone. It stores no waker, and a poll could hide its lost wake-up.
fn candidates(tasks: &[(TaskInfo, Option<Task>)]) -> Vec<&Task> {
    let mut seen = HashMap::<_, usize>::new();
    let mut ranked = Vec::new();
    for (info, task) in tasks {
        if let (TaskState::Waiting, Some(task)) = (info.state, task) {
            let mut kinds: Vec<_> = info.waits.iter().map(|wait| wait.label.kind()).collect();
            kinds.sort_unstable();
            let rank = seen.entry((info.location, kinds)).or_default();
            *rank += 1;
            ranked.push((*rank, task));
        }
    }
    ranked.sort_by_key(|&(rank, _)| rank);
    ranked.into_iter().map(|(_, task)| task).collect()
}

impl fmt::Debug for PendingDump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PendingDump").finish_non_exhaustive()
    }
}
