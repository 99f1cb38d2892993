//! A list of every live task, and of what else may explain an incident.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::net::SocketAddr;
use std::panic::Location;
use std::time::{Duration, Instant};

use wakeline_core::{Outcome, Task, TaskId, TaskKind};

use super::{Resources, TaskInfo, TaskState, Warning};
use crate::inspector::sample_of;
use crate::{Inspector, Monitored, Traces, records, socket};

/// How often a dump tries to catch a poll of a task that is known to be busy.
const ATTEMPTS_IF_BUSY: usize = 20;
const STEADY: Duration = Duration::from_millis(2);

/// Every live task of an executor, and what each waits on.
///
/// `Display` leads with what is unusual, and groups the tasks that are at the same place.
#[derive(Clone, Debug, Default)]
pub struct Dump {
    pub(crate) tasks: Vec<TaskInfo>,
    pub(crate) unpolled: usize,
    /// How many tasks were asked for a trace, of how many, if not all.
    pub(crate) sample: Option<(usize, usize)>,
    pub(crate) warnings: Vec<Warning>,
    pub(crate) backlogs: Vec<Backlog>,
    pub(crate) endings: Vec<Ending>,
}

/// An mpsc channel with 64 or more messages queued.
#[derive(Clone, Debug, PartialEq)]
pub struct Backlog {
    /// Its name, with the type of its messages and where it was made.
    pub channel: String,
    /// How many messages are queued.
    pub queued: u64,
    /// For how long it has had 64 or more.
    pub age: Duration,
    /// By how many messages it has grown in each second of that time, on average.
    pub growth: u64,
    /// The task that last received from it, or else that made it.
    pub receiver: Option<TaskId>,
}

/// The tasks from one place that have ended in one way.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ending {
    /// Where they were spawned.
    pub location: &'static Location<'static>,
    /// How they ended.
    pub outcome: Outcome,
    /// How many there were.
    pub count: u64,
    /// The last to end. The fields below describe it.
    pub latest: TaskId,
    /// The name that it was spawned with.
    pub name: Option<String>,
    /// How often it was polled.
    pub polls: u32,
    /// The time since it ended, to about 20 ms.
    pub ago: Duration,
}

impl Dump {
    /// Lists `executor`'s tasks. It polls nothing, and waits for no worker.
    pub fn of(executor: &dyn Monitored) -> Self {
        let mut dump = list(executor, |_| {});
        dump.tasks.extend(executor.monitor().jobs(None));
        dump.tasks.sort_unstable_by_key(|task| task.id);
        dump
    }

    /// The tasks and the running blocking jobs. A plain dump has them by id, which among those that
    /// one thread spawned is oldest first. A traced dump has them in [`TaskInfo::order`].
    pub fn tasks(&self) -> &[TaskInfo] {
        &self.tasks
    }

    /// How many more tasks have no name and await their first poll. They are only counted.
    pub fn unpolled(&self) -> usize {
        self.unpolled
    }

    /// In a traced dump, the warnings and suspicions that still hold.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// In a traced dump, the channels with a backlog, longest first.
    pub fn backlogs(&self) -> &[Backlog] {
        &self.backlogs
    }

    /// In a traced dump, the tasks that have ended: panics first, and then the rarest.
    pub fn endings(&self) -> &[Ending] {
        &self.endings
    }

    /// Makes it the dump of a simulated host. That has no real time, and only `addresses` knows the
    /// local and the peer address behind the subject of a socket's label.
    #[must_use]
    pub fn simulated(
        mut self,
        addresses: impl Fn(u64) -> Option<(SocketAddr, Option<SocketAddr>)>,
    ) -> Self {
        for task in &mut self.tasks {
            task.waited = None;
            task.running_for = None;
            let sockets = task
                .waits
                .iter()
                .filter_map(|wait| socket::of(wait.in_full));
            let pairs = sockets.filter_map(|(subject, _)| addresses(subject));
            task.sockets
                .extend(pairs.map(|(local, peer)| socket::pair(local, peer)));
        }
        self
    }
}

/// Also hands each listed task to `keep`.
fn list(executor: &dyn Monitored, mut keep: impl FnMut(Task)) -> Dump {
    let live = executor.live_tasks();
    let mut polled = executor.polls_in_progress();
    let mut tasks = Vec::new();
    executor.for_each_task(&mut |task| {
        let position = polled.iter().position(|poll| poll.id == task.id());
        let poll = position.map(|position| polled.swap_remove(position));
        if !task.is_finished() {
            let mut info = TaskInfo::of(&task, poll.is_some(), executor.now());
            info.running_for = poll.and_then(|poll| executor.monitor().age_of(poll));
            tasks.push(info);
            keep(task);
        }
    });
    for poll in polled {
        let mut info = TaskInfo::in_first_poll(poll);
        info.running_for = executor.monitor().age_of(poll);
        tasks.push(info);
    }
    let listed = tasks.iter().filter(|task| task.kind != TaskKind::BlockOn);
    Dump {
        unpolled: live.saturating_sub(listed.count()),
        tasks,
        ..Dump::default()
    }
}

/// A traced dump in the making: the tasks are listed, and their traces are still to be taken.
pub struct Survey {
    dump: Dump,
    tasks: HashMap<TaskId, Task>,
    only: Option<TaskId>,
}

impl Survey {
    /// Lists `executor`'s tasks, or `only` one of them.
    pub fn of(executor: &dyn Monitored, only: Option<TaskId>) -> Self {
        let mut tasks = HashMap::new();
        let mut dump = list(executor, |task| _ = tasks.insert(task.id(), task));
        if let Some(only) = only {
            dump.tasks.retain(|task| task.id == only);
            dump.unpolled = 0;
        }
        dump.tasks.sort_by_cached_key(TaskInfo::order);
        Self { dump, tasks, only }
    }

    /// Up to `limit` tasks to trace, in an order whose every beginning is a fair sample: the oldest
    /// of each kind, then the second oldest, and so on.
    ///
    /// A stranded task is left alone. It stores no waker, and a poll could hide its lost wake-up.
    pub fn choose(&mut self, limit: usize) -> Vec<Task> {
        let mut seen = HashMap::<_, usize>::new();
        let mut ranked = Vec::new();
        for info in &self.dump.tasks {
            if let (TaskState::Waiting, Some(task)) = (info.state, self.tasks.get(&info.id)) {
                let rank = seen.entry((info.location, info.wait_kinds())).or_default();
                *rank += 1;
                ranked.push((*rank, task));
            }
        }
        ranked.sort_by_key(|&(rank, _)| rank);
        let is_sample = (1..ranked.len()).contains(&limit);
        self.dump.sample = is_sample.then_some((limit, ranked.len()));
        ranked.iter().take(limit).map(|it| it.1.clone()).collect()
    }

    /// Adds the stacks of what is running, and what the monitor knows.
    pub fn look_around(&mut self, executor: &dyn Monitored, inspector: &dyn Inspector) {
        let monitor = executor.monitor();
        let warnings = monitor.standing();
        let busy: HashSet<_> = warnings.iter().filter_map(Warning::busy_task).collect();
        let steady = in_long_polls(executor);
        for task in &mut self.dump.tasks {
            let attempts = if busy.contains(&task.id) {
                ATTEMPTS_IF_BUSY
            } else {
                usize::from(steady.contains(&task.id))
            };
            let sample = sample_of(task.id, attempts, executor, inspector);
            task.stack = sample.map(|sample| inspector.resolve(&sample));
        }
        let jobs = monitor.jobs(Some(inspector)).into_iter();
        let is_wanted = |job: &TaskInfo| self.only.is_none_or(|only| only == job.id);
        self.dump.tasks.extend(jobs.filter(is_wanted));
        if self.only.is_none() {
            self.dump.warnings = warnings;
            self.dump.backlogs = backlogs();
            self.dump.endings = monitor.endings();
        }
    }

    /// The dump, with `traces` in it.
    pub fn finish(mut self, mut traces: Traces) -> Dump {
        let resources = Resources::read();
        for info in &mut self.dump.tasks {
            if let Some(task) = self.tasks.get(&info.id) {
                info.explain(task, traces.remove(&info.id), &resources);
            }
        }
        self.dump.tasks.sort_by_cached_key(TaskInfo::order);
        self.dump
    }
}

/// A poll that is over within `STEADY` holds nothing up, and would be over before its sample.
fn in_long_polls(executor: &dyn Monitored) -> Vec<TaskId> {
    let mut steady = executor.polls_in_progress();
    let start = Instant::now();
    while !steady.is_empty() && start.elapsed() < STEADY {
        std::thread::sleep(STEADY / 40);
        let now = executor.polls_in_progress();
        steady.retain(|poll| now.contains(poll));
    }
    steady.iter().map(|poll| poll.id).collect()
}

/// A channel belongs to no runtime, so these are the whole process's.
fn backlogs() -> Vec<Backlog> {
    let convert = |backlog: records::Backlog| Backlog {
        channel: backlog.name.to_string(),
        queued: backlog.queued,
        age: backlog.age,
        growth: (backlog.growth as f64 / backlog.age.as_secs_f64().max(1.0)) as u64,
        receiver: backlog.receiver,
    };
    let mut backlogs: Vec<_> = records::backlogs().into_iter().map(convert).collect();
    backlogs.sort_by_key(|backlog| Reverse((backlog.queued, backlog.growth)));
    backlogs
}

wakeline_util::opaque_debug!(Survey);
