//! Finding tasks that wait on each other.
//!
//! The monitor searches the pending map now and then, so locking and joining pay nothing for it.
//! It would rather miss a deadlock than report a false one.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use wakeline_core::wait::Wait;
use wakeline_core::{Task, TaskId};

use crate::warning::Warnings;
use crate::{TaskInfo, WarningKind};

/// The pause after a search is this many times its length, to bound its share of a core.
const PAUSE_FACTOR: u32 = 50;
const SHORTEST_PAUSE: Duration = Duration::from_millis(20);

/// Visits the live tasks.
#[doc(hidden)]
pub type Tasks<'a> = &'a dyn Fn(&mut dyn FnMut(Task));

/// A further search for deadlocks, which runs on the monitor's thread after each of its own.
#[doc(hidden)]
pub trait Search: Send + Sync {
    /// `tasks` visits the live tasks, and `now` is the timers' time. Returns whether to be called
    /// again even if no task is polled.
    fn run(&self, tasks: Tasks<'_>, now: Instant) -> bool;
}

/// The search for cycles that nothing can end, and its pace.
pub(crate) struct CycleSearch {
    /// A task may have been polled since the last search.
    owed: bool,
    not_before: Instant,
}

/// A task that only other tasks can wake.
struct Blocked {
    task: Task,
    polls: u32,
    blockers: Vec<TaskId>,
}

type Graph = BTreeMap<TaskId, Blocked>;

impl Default for CycleSearch {
    fn default() -> Self {
        Self {
            owed: false,
            not_before: Instant::now(),
        }
    }
}

impl CycleSearch {
    /// Searches the tasks that `tasks` visits, if that is due. Returns whether a search is still
    /// owed.
    pub(crate) fn run(
        &mut self,
        may_have_polled: bool,
        tasks: impl Fn(&mut dyn FnMut(Task)),
        now: Instant,
        warnings: &Warnings,
    ) -> bool {
        let start = Instant::now();
        self.owed |= may_have_polled;
        if self.owed && start >= self.not_before {
            search(&tasks, now, warnings);
            self.owed = (warnings.search.as_ref()).is_some_and(|search| search.run(&tasks, now));
            self.not_before = Instant::now() + SHORTEST_PAUSE.max(start.elapsed() * PAUSE_FACTOR);
        }
        self.owed
    }
}

fn search(tasks: impl FnOnce(&mut dyn FnMut(Task)), now: Instant, warnings: &Warnings) {
    let mut graph = Graph::new();
    tasks(&mut |task| {
        let polls = task.polls();
        if let Some(blockers) = blockers(&task) {
            graph.insert(
                task.id(),
                Blocked {
                    task,
                    polls,
                    blockers,
                },
            );
        }
    });
    drop_rescuable(&mut graph);
    // The tasks were read one after another. Those that have not moved since were all blocked at
    // one moment.
    graph.retain(|_, seen| {
        blockers(&seen.task).as_ref() == Some(&seen.blockers) && seen.task.polls() == seen.polls
    });
    drop_rescuable(&mut graph);

    for cycle in cycles(&graph) {
        let tasks = cycle
            .iter()
            .map(|id| TaskInfo::of(&graph[id].task, false, now));
        warnings.tell(WarningKind::Cycle, tasks.collect());
    }
}

/// The tasks that could wake `task`, if nothing else could: each waker is accounted for by a wait
/// for a mutex or a join handle.
fn blockers(task: &Task) -> Option<Vec<TaskId>> {
    if !task.is_suspended() {
        return None;
    }
    let blocked = |wait: Wait| Some((wait, wait.blocker()?));
    let mut waits = task.waits().map(blocked).collect::<Option<Vec<_>>>()?;
    // A future that is polled twice leaves two labels, but only one waker.
    waits.sort_unstable();
    waits.dedup();
    let accounted_for = !waits.is_empty() && waits.len() == task.wakers();
    accounted_for.then(|| waits.into_iter().map(|(_, blocker)| blocker).collect())
}

/// Removes the tasks that wait, directly or not, on one that can still run.
fn drop_rescuable(graph: &mut Graph) {
    let mut waiters = BTreeMap::<TaskId, Vec<TaskId>>::new();
    for (&id, blocked) in graph.iter() {
        for &blocker in &blocked.blockers {
            waiters.entry(blocker).or_default().push(id);
        }
    }
    let mut free: Vec<TaskId> = waiters
        .keys()
        .copied()
        .filter(|id| !graph.contains_key(id))
        .collect();
    while let Some(id) = free.pop() {
        let rescued = waiters.remove(&id).unwrap_or_default();
        free.extend(rescued.into_iter().filter(|id| graph.remove(id).is_some()));
    }
}

/// Every blocker is in the graph by now, so a walk along first blockers ends in a cycle.
fn cycles(graph: &Graph) -> Vec<Vec<TaskId>> {
    let mut visited = BTreeSet::new();
    let mut cycles = Vec::new();
    for &start in graph.keys() {
        let (mut path, mut at) = (Vec::new(), start);
        while visited.insert(at) {
            path.push(at);
            at = graph[&at].blockers[0];
        }
        if let Some(entry) = path.iter().position(|&id| id == at) {
            cycles.push(path.split_off(entry));
        }
    }
    cycles
}
