//! Running the search from an executor's monitor, and telling its warning hook.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{fmt, mem};

use wakeline_core::util::lock;
use wakeline_core::wait::handover::Recording;
use wakeline_core::{Task, TaskId, contain_panic, context};
use wakeline_executor::{Config, Search, Warning, WarningKind};

use super::DeadlockSearch;
use super::cycle::{self, Cause, Cycle, Verdict};
use super::waits::Tasks;

/// After this many causes a detector warns no more, so that the record of them is bounded.
const MAX_CAUSES: usize = 1024;

/// Makes an executor warn of probable deadlocks too, and adds await traces to its own warnings of
/// cycles.
///
/// While one exists, the process's locks, semaphores and bounded channels record who holds them.
/// Drop it after its executor: that waits for a warning that is under way.
pub struct Detector {
    shared: Arc<Shared>,
    _recording: Recording,
}

struct Shared {
    hook: Box<dyn Fn(&Warning) + Send + Sync>,
    state: Mutex<State>,
}

struct State {
    search: DeadlockSearch,
    /// The executor's warnings of cycles, until the search that follows finds their tasks.
    certain: Vec<Warning>,
    /// The tasks of all such cycles.
    in_certain: BTreeSet<TaskId>,
    told: BTreeSet<Cause>,
    jobs: VecDeque<(Job, Instant)>,
    /// Traces are taken by a thread that lives while there are jobs. The monitor can't wait.
    thread: Option<JoinHandle<()>>,
}

enum Job {
    Explain(Warning, Vec<Task>),
    Examine(Cycle),
}

impl Detector {
    /// The threshold that wakeline's runtime uses unless told otherwise.
    pub const DEFAULT_THRESHOLD: Duration = Duration::from_secs(3);

    /// Makes `hook` hear all the warnings of the one executor that is built from `config`. A cycle
    /// of waits is reported once it has stood for `threshold`.
    pub fn install(
        config: &mut Config,
        threshold: Duration,
        hook: impl Fn(&Warning) + Send + Sync + 'static,
    ) -> Self {
        let shared = Arc::new(Shared {
            hook: Box::new(hook),
            state: Mutex::new(State {
                search: DeadlockSearch::new(threshold),
                certain: Vec::new(),
                in_certain: BTreeSet::new(),
                told: BTreeSet::new(),
                jobs: VecDeque::new(),
                thread: None,
            }),
        });
        let listener = shared.clone();
        config.on_warning(move |warning| match warning.kind() {
            WarningKind::Cycle => lock(&listener.state).certain.push(warning.clone()),
            _ => (listener.hook)(warning),
        });
        config.diagnosis().search = Some(Arc::new(Searcher(shared.clone())));
        Self {
            shared,
            _recording: Recording::start(),
        }
    }
}

struct Searcher(Arc<Shared>);

impl Search for Searcher {
    fn run(&self, tasks: Tasks<'_>, now: Instant) -> bool {
        let mut state = lock(&self.0.state);
        for warning in mem::take(&mut state.certain) {
            let ids = || warning.tasks().iter().map(|task| task.id);
            state.in_certain.extend(ids());
            let mut found: HashMap<_, _> = ids().map(|id| (id, None)).collect();
            tasks(&mut |task| _ = found.entry(task.id()).and_modify(|it| *it = Some(task)));
            let members = ids().filter_map(|id| found.remove(&id)?).collect();
            state.jobs.push_back((Job::Explain(warning, members), now));
        }
        for cycle in state.search.due(tasks) {
            let is_told = |task: &Task| state.in_certain.contains(&task.id());
            if cycle.members.iter().all(|member| is_told(&member.task)) {
                (state.search).settle(cycle.key, cycle.polls(), &Verdict::Dismissed);
            } else {
                state.jobs.push_back((Job::Examine(cycle), now));
            }
        }
        if !state.jobs.is_empty() && state.thread.is_none() {
            let shared = self.0.clone();
            let starter = wakeline_util::threads::helper("wakeline-inspect");
            // If the system refuses a thread, the next search asks again.
            state.thread = starter.start(move || shared.work()).ok();
        }
        state.search.is_waiting() || !state.jobs.is_empty()
    }
}

impl Shared {
    fn work(&self) {
        while let Some((job, now)) = self.next_job() {
            contain_panic(|| self.run(job, now).iter().for_each(&self.hook));
        }
    }

    fn next_job(&self) -> Option<(Job, Instant)> {
        let mut state = lock(&self.state);
        if state.jobs.is_empty() {
            state.thread = None;
        }
        state.jobs.pop_front()
    }

    /// Returns the warning to give, if there is one.
    fn run(&self, job: Job, now: Instant) -> Option<Warning> {
        match job {
            Job::Explain(certain, tasks) => {
                let (warning, cause) = cycle::explain(&certain, &tasks, now);
                lock(&self.state).is_new(cause);
                Some(warning)
            }
            Job::Examine(cycle) => {
                let (polls, verdict) = (cycle.polls(), cycle.examine(now));
                let mut state = lock(&self.state);
                state.search.settle(cycle.key, polls, &verdict);
                let Verdict::Deadlock(warning, cause) = verdict else {
                    return None;
                };
                state.is_new(cause).then_some(warning)
            }
        }
    }
}

impl State {
    fn is_new(&mut self, cause: Cause) -> bool {
        self.told.len() < MAX_CAUSES && self.told.insert(cause)
    }
}

impl Drop for Detector {
    fn drop(&mut self) {
        let mut state = lock(&self.shared.state);
        let Some(worker) = state.thread.take() else {
            // The jobs hold tasks, which hold the executor, which holds the jobs.
            let jobs = mem::take(&mut state.jobs);
            drop(state);
            return drop(jobs);
        };
        drop(state);
        if context::may_block() && worker.thread().id() != thread::current().id() {
            let _panic_was_reported = worker.join();
        }
    }
}

impl fmt::Debug for Detector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Detector").finish_non_exhaustive()
    }
}
