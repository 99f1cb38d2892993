//! Taking a dump with await traces and stacks.

use std::time::Duration;

use wakeline_core::{Task, TaskId};
use wakeline_diagnostics::{Dump, Inspector, Monitored, Sample, Stack, Survey, Traces};
use wakeline_executor::Handle;

use crate::trace::{self, Session};
use crate::{symbols, threads};

/// The limits of a [`dump`].
#[derive(Clone, Debug)]
pub struct Options {
    timeout: Duration,
    max_traced: usize,
    only: Option<TaskId>,
}

impl Options {
    /// Traces up to 10,000 tasks, and waits up to a second for a worker.
    pub fn new() -> Self {
        Self {
            timeout: Duration::from_secs(1),
            max_traced: 10_000,
            only: None,
        }
    }

    /// Sets how long to wait for a traced poll. If one takes longer, the tasks that are left have no
    /// trace.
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

/// Gives a monitor's warnings their lines. It goes into `Config::diagnosis` of the executor.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stacks;

impl Inspector for Stacks {
    fn trace(&self, executor: &dyn Monitored, tasks: &[Task], patience: Duration) -> Traces {
        trace::in_batches(executor, tasks, patience)
    }

    fn sample(&self, thread: u32) -> Option<Sample> {
        threads::sample(thread)
    }

    fn resolve(&self, sample: &Sample) -> Stack {
        symbols::Reader::new().stack(sample)
    }
}

/// Lists `executor`'s tasks, with the await traces of those that wait and the stacks of those that
/// run. It blocks this thread while the workers poll them, and to look up symbols.
///
/// Each of those polls is a real one, as after a spurious wake.
pub fn dump(executor: &Handle, options: &Options) -> Dump {
    // One for the whole dump, so that the program's debug information is read only once.
    let _symbols = symbols::Reader::new();
    let mut survey = Survey::of(executor, options.only);
    let tasks = survey.choose(options.max_traced);
    let traces = Stacks.trace(executor, &tasks, options.timeout);
    survey.look_around(executor, &Stacks);
    survey.finish(traces)
}

/// A dump for a thread that has to run the executor itself, between the two halves. It has await
/// traces, and nothing that depends on other threads.
pub struct PendingDump {
    survey: Survey,
    session: Session,
    executor: Handle,
}

impl PendingDump {
    /// Lists the tasks, and queues them for their traced polls.
    pub fn begin(executor: &Handle) -> Self {
        let mut survey = Survey::of(executor, None);
        Self {
            session: Session::begin(&survey.choose(Options::new().max_traced)),
            survey,
            executor: executor.clone(),
        }
    }

    /// The dump, with the traces of the tasks that have been polled since.
    pub fn finish(self) -> Dump {
        let polls = self.session.finish(Duration::ZERO);
        let traces = trace::resolve(polls, self.executor.now(), &mut symbols::Reader::new());
        self.survey.finish(traces)
    }
}

impl std::fmt::Debug for PendingDump {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PendingDump").finish_non_exhaustive()
    }
}
