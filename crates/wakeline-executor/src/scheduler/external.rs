//! Tasks that a future polls, in place of a worker: that of a `block_on`, and those of a local set.
//!
//! An executor that hosts them lists them in its dumps, and tells its observers and its warning
//! hook of them.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Waker};

use wakeline_core::util::{refresh, wake_all};
use wakeline_core::{Runnable, Schedule, Step, Task, TaskKind, context};
use wakeline_util::Shrink;

use super::counters::Count;
use super::shared::SharedRef;
use crate::primitives::{Mutex, lock};

/// The woken tasks of one such future.
#[derive(Default)]
pub struct ExternalQueue(Mutex<State>);

#[derive(Default)]
struct State {
    ready: VecDeque<Runnable<External>>,
    waker: Option<Waker>,
}

/// The scheduler of a task in an [`ExternalQueue`].
pub struct External {
    queue: Arc<ExternalQueue>,
    /// The host, and the task's key in its list.
    host: OnceLock<(SharedRef, usize)>,
}

impl Schedule for External {
    fn schedule(task: Runnable<Self>) {
        if let Some((host, _)) = task.scheduler().host.get() {
            let by = context::task_id();
            (host.observers).tell(|observer| observer.on_wake(task.task(), by));
        }
        task.scheduler().queue.clone().push(task);
    }

    fn on_stranded(&self, task: &Task) {
        if let Some((host, _)) = self.host.get() {
            host.on_stranded(task);
        }
    }
}

impl ExternalQueue {
    /// What a task of this queue is built with.
    pub fn scheduler(self: &Arc<Self>) -> External {
        External {
            queue: self.clone(),
            host: OnceLock::new(),
        }
    }

    /// Queues a task, and wakes the future that polls the queue.
    pub fn push(&self, task: Runnable<External>) {
        let mut state = lock(&self.0);
        state.ready.push_back(task);
        let waker = state.waker.take();
        drop(state);
        wake_all(waker);
    }

    /// Takes the oldest task. If there is none, the next [`push`](Self::push) wakes `waker`.
    pub fn pop(&self, waker: &Waker) -> Option<Runnable<External>> {
        let mut state = lock(&self.0);
        let task = state.ready.pop_front();
        state.ready.shrink_if_sparse();
        let displaced = task.is_none().then(|| refresh(&mut state.waker, waker));
        drop(state);
        drop(displaced);
        task
    }
}

impl External {
    /// Makes `host` the task's host, unless it has one.
    pub(crate) fn attach(task: &Runnable<Self>, host: &SharedRef) {
        task.scheduler().host.get_or_init(|| {
            if task.task().kind() != TaskKind::BlockOn {
                host.outside.add_shared(Count::Spawned);
            }
            (host.observers).tell(|observer| observer.on_spawn(task.task()));
            let key = lock(&host.external).insert(task.task().clone());
            (host.clone(), key)
        });
    }

    /// Polls the task as [`Runnable::run_after`] does, and tells its host.
    pub fn run(
        task: Runnable<Self>,
        borrowed: impl FnOnce(&mut Context<'_>) -> Poll<()>,
        mut on_finish: impl FnMut(&Task),
    ) -> Option<Runnable<Self>> {
        let host = task.scheduler().host.get().cloned();
        if let Some((host, _)) = &host {
            (host.observers).tell(|observer| observer.on_poll(task.task(), None));
        }
        let woken = task.run_after(borrowed, |task, step| {
            host.iter().for_each(|host| on_step(host, task, step));
            if step != Step::Pending {
                on_finish(task);
            }
        });
        if let Some((host, _)) = &host {
            host.outside.add_shared(Count::ExternalPolls);
            match woken.as_ref().map(Runnable::task) {
                Some(task) => (host.observers).tell(|it| it.on_wake(task, Some(task.id()))),
                // This wait may have closed a cycle while every worker sleeps.
                None if host.warnings.is_some() => host.activity.report(&host.poller),
                None => {}
            }
        }
        woken
    }
}

fn on_step((host, key): &(SharedRef, usize), task: &Task, step: Step) {
    if step == Step::Pending {
        host.activity.report_if_quiet(&host.poller);
    } else {
        if task.kind() != TaskKind::BlockOn {
            host.outside.add_shared(Count::Finished);
        }
        lock(&host.external).remove(*key);
    }
    host.observers.tell_step(task, step);
}

impl std::fmt::Debug for ExternalQueue {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ExternalQueue").finish_non_exhaustive()
    }
}

impl std::fmt::Debug for External {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("External").finish_non_exhaustive()
    }
}
