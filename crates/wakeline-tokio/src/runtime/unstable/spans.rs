//! The spans and events that console-subscriber reads.
//!
//! A task is a span, which is entered for each poll and closed when the task ends. The console
//! counts a task's wakers from events, so those are made up from the count that the task keeps.

use std::any::type_name;
use std::mem;
use std::panic::Location;
use std::sync::{Arc, OnceLock};

use tracing::{Dispatch, Span, dispatcher, trace, trace_span};
use wakeline_core::{JoinHandle, Observer, Outcome, Task, TaskId, TaskKind};

use super::per_task::PerTask;

/// Has a span for each task that some subscriber wanted one for.
#[derive(Default)]
pub(in crate::runtime) struct Spans(PerTask<TaskSpan>);

struct TaskSpan {
    span: Span,
    is_entered: bool,
    /// The next `on_wake` has been reported already.
    woke_itself: bool,
    /// The clones less the drops, as reported so far.
    wakers: usize,
}

impl TaskSpan {
    fn enter(&mut self) {
        self.is_entered = true;
        (self.span).with_subscriber(|(id, subscriber)| subscriber.enter(id));
    }

    fn exit(&mut self) {
        if mem::take(&mut self.is_entered) {
            (self.span).with_subscriber(|(id, subscriber)| subscriber.exit(id));
        }
    }

    /// The field `task.id` is the span's id, and not the task's.
    fn report(&self, op: &str) {
        if let Some(id) = self.span.id() {
            trace!(target: "tokio::task::waker", op, task.id = id.into_u64());
        }
    }

    fn report_wakers(&mut self, now: usize) {
        let before = mem::replace(&mut self.wakers, now);
        (before..now).for_each(|_| self.report("waker.clone"));
        (now..before).for_each(|_| self.report("waker.drop"));
    }
}

impl Spans {
    /// The span leaves the table meanwhile, because a subscriber may wake other tasks. The calls
    /// for one task never overlap.
    fn with(&self, task: &Task, step: impl FnOnce(&mut TaskSpan)) {
        if let Some(mut span) = self.0.remove(task) {
            step(&mut span);
            self.0.insert(task, span);
        }
    }
}

impl Observer for Spans {
    fn on_spawn(&self, task: &Task) {
        let (kind, size) = match task.kind() {
            // Its future is on the caller's stack.
            TaskKind::BlockOn => ("block_on", None),
            _ if task.is_local() => ("local", Some(task.future_size())),
            _ => ("task", Some(task.future_size())),
        };
        let span = trace_span!(
            target: "tokio::task",
            parent: None,
            "runtime.spawn",
            %kind,
            task.name = %task.name().unwrap_or_default(),
            task.id = task.id().as_u64(),
            size.bytes = size,
            loc.file = task.location().file(),
            loc.line = task.location().line(),
            loc.col = task.location().column(),
        );
        if !span.is_disabled() {
            let span = TaskSpan {
                span,
                is_entered: false,
                woke_itself: false,
                wakers: 0,
            };
            self.0.insert(task, span);
        }
    }

    fn on_poll(&self, task: &Task, _: Option<usize>) {
        self.with(task, TaskSpan::enter);
    }

    /// The console knows a self-wake by its coming inside the task's span.
    fn on_self_wake(&self, task: &Task) {
        self.with(task, |span| {
            span.woke_itself = true;
            span.report("waker.wake_by_ref");
        });
    }

    fn on_pending(&self, task: &Task) {
        self.with(task, |span| {
            span.report_wakers(task.wakers());
            span.exit();
        });
    }

    fn on_wake(&self, task: &Task, _: Option<TaskId>) {
        self.with(task, |span| {
            if !mem::take(&mut span.woke_itself) {
                span.report("waker.wake_by_ref");
            }
            span.report_wakers(task.wakers());
        });
    }

    fn on_finish(&self, task: &Task, outcome: Outcome) {
        let Some(mut span) = self.0.remove(task) else {
            return;
        };
        // tokio enters the span once more to drop the future, and subscribers' counts allow for it.
        // The last turn of an aborted task is only that drop.
        if outcome != Outcome::Cancelled || !span.is_entered {
            span.exit();
            span.enter();
        }
        span.report_wakers(task.wakers());
        span.exit();
    }
}

/// The span of a blocking job, which no observer hears of. It needs the job's id, so the spawner or
/// the job makes it, whichever learns that first.
pub(crate) struct JobSpan {
    span: OnceLock<Span>,
    subscriber: Dispatch,
    parent: Span,
    name: String,
    function: &'static str,
    size: usize,
    location: &'static Location<'static>,
}

impl JobSpan {
    /// Gives `spawn` a job that runs `job` inside its span.
    #[track_caller]
    pub(crate) fn spawn<F, R>(
        name: Option<&str>,
        job: F,
        spawn: impl FnOnce(Box<dyn FnOnce() -> R + Send>) -> JoinHandle<R>,
    ) -> JoinHandle<R>
    where
        F: FnOnce() -> R + Send + 'static,
    {
        let ours = Arc::new(Self {
            span: OnceLock::new(),
            subscriber: dispatcher::get_default(Dispatch::clone),
            parent: Span::current(),
            name: name.unwrap_or_default().to_owned(),
            function: type_name::<F>(),
            size: size_of::<F>(),
            location: Location::caller(),
        });
        let theirs = ours.clone();
        let handle = spawn(Box::new(move || {
            theirs.get(crate::task::id()).in_scope(job)
        }));
        ours.get(handle.id());
        handle
    }

    fn get(&self, id: TaskId) -> &Span {
        let make = || {
            trace_span!(
                target: "tokio::task::blocking",
                parent: &self.parent,
                "runtime.spawn",
                kind = %"blocking",
                task.name = %self.name,
                task.id = id.as_u64(),
                "fn" = %self.function,
                size.bytes = self.size,
                loc.file = self.location.file(),
                loc.line = self.location.line(),
                loc.col = self.location.column(),
            )
        };
        (self.span).get_or_init(|| dispatcher::with_default(&self.subscriber, make))
    }
}
