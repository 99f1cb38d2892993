//! The mistakes that stand now, whether or not the program's own warnings are on.

use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use wakeline_core::Task;
use wakeline_core::util::lock;
use wakeline_executor::{Handle, Monitored, TaskInfo, TaskState, Warning, WarningKind};

use crate::DeadlockSearch;

/// How long a cycle of waits has to stand. Someone is already looking for one, so it is short.
const DEADLOCK: Duration = Duration::from_secs(1);
const LONG_POLL: Duration = Duration::from_millis(100);
/// How often polls in progress are looked at, until they end or count as long.
const STEP: Duration = Duration::from_millis(5);
const MAX_LOST_WAKES: usize = 100;

pub(super) struct Finder(Mutex<DeadlockSearch>);

impl Finder {
    pub(super) fn new() -> Self {
        Self(Mutex::new(DeadlockSearch::new(DEADLOCK)))
    }

    /// A cycle that this call is the first to see is reported by a later one.
    pub(super) fn find(&self, executor: &Handle) -> Vec<Warning> {
        let mut warnings = lock(&self.0).run(executor);
        warnings.extend(long_polls(executor));
        warnings.extend(lost_wakes(executor));
        warnings
    }

    /// For a client that asks only once: it waits to see whether a new cycle stands.
    pub(super) fn find_patiently(&self, executor: &Handle) -> Vec<Warning> {
        let warnings = self.find(executor);
        if !lock(&self.0).is_waiting() {
            return warnings;
        }
        thread::sleep(DEADLOCK);
        self.find(executor)
    }
}

fn long_polls(executor: &Handle) -> Vec<Warning> {
    let mut polls = executor.polls_in_progress();
    let start = Instant::now();
    while !polls.is_empty() && start.elapsed() < LONG_POLL {
        thread::sleep(STEP);
        let now = executor.polls_in_progress();
        polls.retain(|poll| now.contains(poll));
    }
    if polls.is_empty() {
        return Vec::new();
    }
    let is_blocking = |task: &&TaskInfo| polls.iter().any(|poll| poll.id == task.id);
    let warn = |task: &TaskInfo| Warning::about(WarningKind::LongPoll, task.clone(), LONG_POLL);
    let dump = executor.dump();
    dump.tasks().iter().filter(is_blocking).map(warn).collect()
}

fn lost_wakes(executor: &Handle) -> Vec<Warning> {
    let (now, mut warnings) = (executor.now(), Vec::new());
    executor.for_each_task(&mut |task: Task| {
        if task.wakers() > 0 || task.may_strand() || warnings.len() == MAX_LOST_WAKES {
            return;
        }
        // A task that is being woken can look stranded once, but not twice with no poll between.
        let [first, second] = [(); 2].map(|()| TaskInfo::of(&task, false, now));
        let states = [first.state, second.state];
        if states == [TaskState::Stranded; 2] && first.polls == second.polls {
            let warning = Warning::about(WarningKind::LostWake, second, Duration::ZERO);
            warnings.push(warning);
        }
    });
    warnings
}
