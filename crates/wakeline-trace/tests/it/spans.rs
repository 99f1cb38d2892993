use std::fmt::{Debug, Write};
use std::sync::Mutex;

use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Instrument, Metadata, Subscriber};
use wakeline_core::TaskBuilder;
use wakeline_trace::{CurrentTask, Tracing};

use crate::observe;

static LOG: Mutex<String> = Mutex::new(String::new());

struct Logger;

fn log(field: &Field, value: &dyn Debug) {
    if matches!(field.name(), "message" | "task.name" | "outcome") {
        write!(LOG.lock().unwrap(), "{value:?} ").unwrap();
    }
}

impl Subscriber for Logger {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        span.record(&mut log);
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn event(&self, event: &Event<'_>) {
        event.record(&mut log);
    }

    fn enter(&self, _: &Id) {
        LOG.lock().unwrap().push_str("[ ");
    }

    fn exit(&self, _: &Id) {
        LOG.lock().unwrap().push_str("] ");
    }
}

#[test]
fn without_spans_an_instrumented_task_is_named_as_itself_and_never_as_its_spawner() {
    wakeline_testkit::in_own_process(|| {
        tracing::subscriber::set_global_default(Logger).unwrap();
        observe(Tracing::without_spans(), |handle| {
            let spawner = handle.clone();
            handle.spawn_with(TaskBuilder::new().name("spawner"), async move {
                let work = async { tracing::info!("hello from {CurrentTask}") };
                let work = work.instrument(tracing::info_span!("job"));
                spawner.spawn_with(TaskBuilder::new().name("child"), work);
            })
        });
        let log = LOG.lock().unwrap();
        let (before, inside) = log.split_once('[').unwrap();
        assert!(before.ends_with(r#"polled "child" "#), "{log}");
        assert!(
            inside.contains(r#"task.name="child""#) && !inside.contains("spawner"),
            "{log}"
        );
    });
}

#[test]
fn what_a_task_logs_is_inside_the_span_of_its_poll() {
    tracing::subscriber::set_global_default(Logger).unwrap();
    observe(Tracing::new(), |handle| {
        handle.spawn_with(TaskBuilder::new().name("job"), async {
            wakeline_core::yield_now().await;
            tracing::info!("hello");
        })
    });
    let expected = r#"spawned "job" "job" [ pending ] woken "job" [ hello finished "completed" ] "#;
    assert_eq!(*LOG.lock().unwrap(), expected);
}
