//! The spans and events that console-subscriber reads. `cargo xtask drop-in` runs these.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::future::{pending, poll_fn};
use std::sync::{Arc, Mutex};
use std::task::Poll;

use tokio::runtime::Builder;
use tokio::sync::oneshot;
use tokio::task::{self, LocalSet, yield_now};
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

#[derive(Clone, Debug, Default)]
struct Fields(BTreeMap<&'static str, String>);

impl Visit for Fields {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.insert(field.name(), value.into());
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.0.insert(field.name(), format!("{value:?}"));
    }
}

#[derive(Clone, Debug)]
struct TaskLog {
    target: &'static str,
    fields: BTreeMap<&'static str, String>,
    steps: Vec<String>,
}

/// A span's id is its index, plus one.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<TaskLog>>>);

impl Log {
    /// What is logged while `future` runs on one thread, and until that runtime has shut down.
    fn of(future: impl Future<Output = ()>) -> Self {
        let log = Self::default();
        let _subscriber = tracing::subscriber::set_default(log.clone());
        let runtime = Builder::new_current_thread().build().unwrap();
        runtime.block_on(future);
        log
    }

    fn step(&self, span: u64, step: &str) {
        let steps = &mut self.0.lock().unwrap()[span as usize - 1].steps;
        steps.push(step.into());
    }

    fn find(&self, field: &str, value: &str) -> TaskLog {
        let tasks = self.0.lock().unwrap();
        let found = tasks.iter().find(|task| task.fields[field] == value);
        found.unwrap_or_else(|| panic!("{tasks:#?}")).clone()
    }

    fn steps(&self, name: &str) -> String {
        self.find("task.name", name).steps.join(" ")
    }
}

impl Subscriber for Log {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        assert_eq!(span.metadata().name(), "runtime.spawn");
        let mut fields = Fields::default();
        span.record(&mut fields);
        let mut tasks = self.0.lock().unwrap();
        tasks.push(TaskLog {
            target: span.metadata().target(),
            fields: fields.0,
            steps: Vec::new(),
        });
        Id::from_u64(tasks.len() as u64)
    }

    fn event(&self, event: &Event<'_>) {
        assert_eq!(event.metadata().target(), "tokio::task::waker");
        let mut fields = Fields::default();
        event.record(&mut fields);
        self.step(fields.0["task.id"].parse().unwrap(), &fields.0["op"]);
    }

    fn enter(&self, span: &Id) {
        self.step(span.into_u64(), "(");
    }

    fn exit(&self, span: &Id) {
        self.step(span.into_u64(), ")");
    }

    fn try_close(&self, span: Id) -> bool {
        self.step(span.into_u64(), "close");
        true
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}
}

fn named(name: &str) -> task::Builder<'_> {
    task::Builder::new().name(name)
}

#[test]
fn a_span_says_what_the_task_is_and_where_it_came_from() {
    let mut expected = None;
    let log = Log::of(async {
        let future = std::future::ready([0u8; 100]);
        let size = size_of_val(&future);
        let (task, line) = (named("first").spawn(future).unwrap(), line!());
        expected = Some([task.id().to_string(), line.to_string(), size.to_string()]);
        let set = LocalSet::new();
        named("here").spawn_local_on(async {}, &set).unwrap();
        set.await;
    });
    let TaskLog { target, fields, .. } = log.find("task.name", "first");
    assert_eq!((target, &*fields["kind"]), ("tokio::task", "task"));
    let actual = ["task.id", "loc.line", "size.bytes"].map(|name| fields[name].clone());
    assert_eq!(Some(actual), expected);
    assert_eq!(fields["loc.file"], file!());
    assert_eq!(log.find("task.name", "here").fields["kind"], "local");
    assert_eq!(log.find("kind", "block_on").fields["loc.file"], file!());
}

#[test]
fn polls_enter_the_span_and_wakers_are_counted() {
    let log = Log::of(async {
        let (sender, receiver) = oneshot::channel();
        let task = named("receiver").spawn(receiver).unwrap();
        yield_now().await;
        sender.send(()).unwrap();
        task.await.unwrap().unwrap();
    });
    assert_eq!(
        log.steps("receiver"),
        "( waker.clone ) waker.wake_by_ref waker.drop ( ) ( ) close"
    );
}

#[test]
fn a_self_wake_comes_once_and_inside_the_span() {
    let log = Log::of(async {
        let mut has_yielded = false;
        let once = poll_fn(move |cx| {
            if std::mem::replace(&mut has_yielded, true) {
                return Poll::Ready(());
            }
            cx.waker().wake_by_ref();
            Poll::Pending
        });
        named("yields").spawn(once).unwrap().await.unwrap();
    });
    assert_eq!(log.steps("yields"), "( waker.wake_by_ref ) ( ) ( ) close");
}

#[test]
fn every_way_to_end_leaves_and_closes_the_span() {
    let log = Log::of(async {
        named("left").spawn(pending::<()>()).unwrap();
        let aborted = named("aborted").spawn(pending::<()>()).unwrap();
        let panics = named("panics").spawn(async { panic!("on purpose") });
        assert!(panics.unwrap().await.is_err());
        aborted.abort();
        assert!(aborted.await.is_err());
        named("unpolled").spawn(pending::<()>()).unwrap();
    });
    assert_eq!(log.steps("panics"), "( ) ( ) close");
    assert_eq!(log.steps("aborted"), "( ) waker.wake_by_ref ( ) close");
    assert_eq!(log.steps("left"), "( ) waker.wake_by_ref ( ) close");
    assert_eq!(log.steps("unpolled"), "( ) close");
}

#[test]
fn a_blocking_job_runs_inside_a_span() {
    let mut id = None;
    let log = Log::of(async {
        let job = named("job").spawn_blocking(task::id).unwrap();
        id = Some(job.await.unwrap().to_string());
    });
    let job = log.find("kind", "blocking");
    assert_eq!(job.target, "tokio::task::blocking");
    assert_eq!(Some(&job.fields["task.id"]), id.as_ref());
    assert_eq!(job.fields["loc.file"], file!());
    assert_eq!(log.steps("job"), "( ) close");
}
