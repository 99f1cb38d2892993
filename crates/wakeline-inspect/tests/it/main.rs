//! Await traces and deadlock detection, on a bare pool.

mod deadlocks;
mod look_alikes;
mod traces;

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use wakeline_core::{JoinHandle, TaskBuilder, ThreadStarter};
use wakeline_diagnostics::Monitored;
use wakeline_executor::{Config, Dump, Handle, Pool, TaskInfo, TaskState, Warning, WarningKind};
use wakeline_inspect::{Await, Options, Stacks};

const HOUR: Duration = Duration::from_secs(3600);
const MILLI: Duration = Duration::from_millis(1);

/// A pool of two workers whose warnings are on.
struct Program {
    pool: Pool,
    warnings: mpsc::Receiver<Warning>,
}

impl Program {
    fn new(deadlock_threshold: Duration) -> Self {
        let (mut config, (sender, warnings)) = (Config::new(), mpsc::channel());
        config.long_poll_threshold(HOUR);
        config.on_warning(move |warning| drop(sender.send(warning.clone())));
        config.diagnosis().deadlock = deadlock_threshold;
        config.diagnosis().inspector = Some(Arc::new(Stacks));
        Self {
            pool: pool(2, &config),
            warnings,
        }
    }

    fn handle(&self) -> &Handle {
        self.pool.handle()
    }

    #[track_caller]
    fn spawn<F: Future<Output: Send> + Send + 'static>(
        &self,
        name: &str,
        future: F,
    ) -> JoinHandle<F::Output> {
        (self.handle()).spawn_with(TaskBuilder::new().name(name), future)
    }

    /// Waits until the monitor has found something of this kind.
    fn standing(&self, kind: WarningKind) -> Warning {
        loop {
            let mut standing = self.handle().monitor().standing().into_iter();
            match standing.find(|warning| warning.kind() == kind) {
                Some(warning) => return warning,
                None => thread::sleep(MILLI),
            }
        }
    }

    fn dump(&self) -> Dump {
        self.dump_with(Options::new())
    }

    /// A dump has its traces just before the polls that gave them return, so even after an earlier
    /// dump the tasks have to settle.
    fn dump_with(&self, options: Options) -> Dump {
        settle(self.handle());
        wakeline_inspect::dump(self.handle(), &options.timeout(HOUR))
    }
}

fn pool(workers: usize, config: &Config) -> Pool {
    let workers = NonZeroUsize::new(workers).unwrap();
    Pool::with_config(workers, ThreadStarter::named("worker"), config).unwrap()
}

/// Waits until every task is suspended, and stays so between two looks.
fn settle(executor: &Handle) {
    let mut before = None;
    loop {
        let dump = executor.dump();
        let is_pending = |state| matches!(state, TaskState::Waiting | TaskState::Stranded);
        let all_pending =
            dump.unpolled() == 0 && dump.tasks().iter().all(|it| is_pending(it.state));
        let polls: HashMap<_, _> = dump.tasks().iter().map(|it| (it.id, it.polls)).collect();
        if all_pending && before.as_ref() == Some(&polls) {
            return;
        }
        before = Some(polls);
        thread::sleep(MILLI);
    }
}

fn named<'a>(dump: &'a Dump, name: &str) -> &'a TaskInfo {
    let is_named = |task: &&TaskInfo| task.name.as_deref() == Some(name);
    dump.tasks().iter().find(is_named).unwrap()
}

/// The number of the one line of `source` that ends in `// <mark>`.
fn line_of(source: &str, mark: &str) -> u32 {
    let is_marked = |(_, line): &(u32, &str)| line.ends_with(&format!("// <{mark}>"));
    let lines: Vec<_> = (1..).zip(source.lines()).filter(is_marked).collect();
    assert_eq!(lines.len(), 1, "{mark}");
    lines[0].0
}

/// The lines of the tests' own frames, innermost first.
fn lines(chain: &Await) -> Vec<u32> {
    let own = chain.frames.iter().filter(|frame| !frame.is_library);
    let mut lines = Vec::from_iter(own.filter_map(|frame| frame.line));
    lines.dedup();
    lines
}
