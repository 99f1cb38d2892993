//! [`Tracing`].

use std::cell::RefCell;
use std::fmt;

use tracing::span::EnteredSpan;
use tracing::{trace, trace_span};
use wakeline_core::{Observer, Outcome, Task, TaskId, context};

use crate::words;

const TARGET: &str = "wakeline::task";

thread_local! {
    /// The polls in progress on this thread. They nest when a task runs another executor.
    static POLLS: RefCell<Vec<(TaskId, EnteredSpan)>> = const { RefCell::new(Vec::new()) };
}

/// Reports tasks to the [`tracing`] subscriber, at level `TRACE` with the target `wakeline::task`.
///
/// Each poll is a span named `poll`, so what a task logs carries its `task.id` and `task.name`. The
/// other steps are events, with the messages `spawned`, `pending`, `woken` and `finished`.
///
/// A span keeps the parent that it was made under. So one that is made for another task, as in
/// `spawn(work.instrument(info_span!("job")))`, carries the `poll` span of the spawner. A program
/// that does this should use [`without_spans`](Self::without_spans) and [`CurrentTask`].
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Tracing;

impl Tracing {
    /// The observer.
    pub fn new() -> Self {
        Self
    }

    /// An observer that reports each poll as an event, `polled`, so that no span of the program's
    /// can inherit a task from it.
    pub fn without_spans() -> impl Observer {
        EventsOnly
    }
}

/// Displays the task that this thread is polling, as `task.id=7 task.name="fetch"`, or nothing.
///
/// It looks when it is formatted, so it is right whichever spans are entered. Write it from a
/// subscriber's event formatter, or log it as a field.
#[derive(Clone, Copy, Debug, Default)]
pub struct CurrentTask;

impl fmt::Display for CurrentTask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |task: &Task| match words::name(task) {
            Some(name) => write!(f, "task.id={} task.name={name:?}", task.id()),
            None => write!(f, "task.id={}", task.id()),
        };
        context::with_task(show).unwrap_or(Ok(()))
    }
}

/// Leaves the span of `task`'s poll, if it has one.
fn end_poll(task: &Task) {
    // Dropped outside the borrow, because that runs the subscriber.
    let _span = POLLS.try_with(|polls| polls.borrow_mut().pop_if(|(id, _)| *id == task.id()));
}

impl Observer for Tracing {
    fn on_spawn(&self, task: &Task) {
        EventsOnly.on_spawn(task);
    }

    fn on_poll(&self, task: &Task, worker: Option<usize>) {
        let (id, name) = (task.id().as_u64(), words::name(task));
        let span = trace_span!(target: TARGET, "poll", task.id = id, task.name = name, worker);
        if !span.is_disabled() {
            let poll = (task.id(), span.entered());
            let _ = POLLS.try_with(|polls| polls.borrow_mut().push(poll));
        }
    }

    fn on_pending(&self, task: &Task) {
        EventsOnly.on_pending(task);
        end_poll(task);
    }

    fn on_wake(&self, task: &Task, by: Option<TaskId>) {
        EventsOnly.on_wake(task, by);
    }

    fn on_finish(&self, task: &Task, outcome: Outcome) {
        EventsOnly.on_finish(task, outcome);
        end_poll(task);
    }
}

struct EventsOnly;

impl Observer for EventsOnly {
    fn on_spawn(&self, task: &Task) {
        let (id, name, location) = (task.id().as_u64(), words::name(task), task.location());
        trace!(target: TARGET, { task.id = id, task.name = name, %location }, "spawned");
    }

    fn on_poll(&self, task: &Task, worker: Option<usize>) {
        let (id, name) = (task.id().as_u64(), words::name(task));
        trace!(target: TARGET, { task.id = id, task.name = name, worker }, "polled");
    }

    fn on_pending(&self, task: &Task) {
        let id = task.id().as_u64();
        trace!(target: TARGET, { task.id = id, waits = words::waits(task) }, "pending");
    }

    fn on_wake(&self, task: &Task, by: Option<TaskId>) {
        let (id, by) = (task.id().as_u64(), by.map(TaskId::as_u64));
        trace!(target: TARGET, { task.id = id, by }, "woken");
    }

    fn on_finish(&self, task: &Task, outcome: Outcome) {
        let (id, outcome) = (task.id().as_u64(), words::outcome(outcome));
        trace!(target: TARGET, { task.id = id, outcome }, "finished");
    }
}
