//! Tasks that a future polls, in place of a worker: that of a `block_on`, and those of a local set.
//!
//! An executor that hosts them lists them in its dumps, and tells its observers and its warning
//! hook of them.

use std::sync::OnceLock;
use std::task::{Context, Poll};

use wakeline_core::{Outcome, Runnable, Schedule, Step, Task, TaskId, TaskKind, context};
use wakeline_util::mailbox::Mailbox;

use super::counters::Count;
use super::shared::{SharedRef, with_worker};

/// The woken tasks of one such future.
pub type ExternalQueue = Mailbox<Runnable<External>>;

/// The scheduler of a task in an [`ExternalQueue`].
pub struct External {
    queue: ExternalQueue,
    /// The host, and the task's key in its list.
    host: OnceLock<(SharedRef, usize)>,
}

impl Schedule for External {
    fn schedule(task: Runnable<Self>) {
        Self::tell_wake(&task, context::task_id());
        task.scheduler().queue.clone().send(task);
    }

    fn on_stranded(&self, task: &Task) {
        if let Some((host, _)) = self.host.get() {
            host.on_stranded(task);
        }
    }
}

impl External {
    /// What a task of `queue` is built with.
    pub fn new(queue: &ExternalQueue) -> Self {
        let (queue, host) = (queue.clone(), OnceLock::new());
        Self { queue, host }
    }

    /// Makes `host` the task's host, unless it has one.
    pub(crate) fn attach(task: &Runnable<Self>, host: &SharedRef) {
        task.scheduler().host.get_or_init(|| {
            if task.task().kind() != TaskKind::BlockOn {
                host.outside.add_shared(Count::Spawned);
            }
            (host.observers).tell(|observer| observer.on_spawn(task.task()));
            let key = host.external.lock().insert(task.task().clone());
            (host.clone(), key)
        });
    }

    /// Polls the task as [`Runnable::run_after`] does, and tells its host.
    pub fn run(
        task: Runnable<Self>,
        borrowed: impl FnOnce(&mut Context<'_>) -> Poll<()>,
        mut on_finish: impl FnMut(&Task, Outcome),
    ) -> Option<Runnable<Self>> {
        let mut watched = None;
        if let Some((host, _)) = task.scheduler().host.get() {
            (host.observers).tell(|observer| observer.on_poll(task.task(), None));
            watched = host.monitor.is_started().then(|| host.clone());
        }
        with_worker(|active| active.map(|active| active.worker.order.count_nested_poll()));
        let woken = task.run_after(borrowed, |runnable, step| {
            let task = runnable.task();
            if let Some(host) = runnable.scheduler().host.get() {
                on_step(host, task, step);
            }
            if let Step::Finished(outcome) = step {
                on_finish(task, outcome);
            }
        });
        match (&woken, watched) {
            (Some(task), _) => Self::tell_wake(task, Some(task.task().id())),
            // This wait may have closed a cycle while every worker sleeps.
            (None, Some(host)) => host.monitor.on_activity(),
            (None, None) => {}
        }
        woken
    }

    fn tell_wake(task: &Runnable<Self>, by: Option<TaskId>) {
        if let Some((host, _)) = task.scheduler().host.get() {
            (host.observers).tell(|observer| observer.on_wake(task.task(), by));
        }
    }
}

fn on_step((host, key): &(SharedRef, usize), task: &Task, step: Step) {
    host.outside.add_shared(Count::ExternalPolls);
    if let Step::Pending { .. } = step {
        if host.activity.is_quiet() {
            host.report_activity();
        }
    } else {
        if task.kind() != TaskKind::BlockOn {
            host.outside.add_shared(Count::Finished);
        }
        host.external.lock().remove(*key);
    }
    host.monitor.on_step(task, step);
    host.observers.tell_step(task, step);
}

wakeline_util::opaque_debug!(External);
