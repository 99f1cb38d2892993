use std::io::ErrorKind;
use std::sync::{Arc, Mutex};
use std::thread;

use wakeline::runtime::{Builder, Handle, Observer, Outcome, RuntimeFlavor, Task};
use wakeline::task::{self, Id};

#[test]
fn threads_get_their_name_their_stack_and_both_hooks() {
    let log = Arc::new(Mutex::new(Vec::new()));
    let hook = |what: &'static str| {
        let log = log.clone();
        move || {
            log.lock()
                .unwrap()
                .push(format!("{what} {}", thread::current().name().unwrap()))
        }
    };
    let mut builder = Builder::new_multi_thread();
    builder
        .worker_threads(2)
        .spare_threads(false)
        .thread_name("mine")
        .thread_stack_size(32 << 20);
    let runtime = builder
        .on_thread_start(hook("start"))
        .on_thread_stop(hook("stop"))
        .build()
        .unwrap();
    let needs_stack = || std::hint::black_box(&mut [0u8; 4 << 20]).len();
    runtime
        .block_on(runtime.spawn(async move { needs_stack() }))
        .unwrap();
    runtime
        .block_on(runtime.spawn_blocking(needs_stack))
        .unwrap();
    drop(runtime);

    let mut log = log.lock().unwrap();
    log.sort();
    assert_eq!(*log, [["start mine"; 3], ["stop mine"; 3]].concat());
}

#[test]
fn settings_that_cannot_work_are_refused_with_the_reason() {
    let refusal = |builder: &mut Builder| {
        let error = builder.build().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        error.to_string()
    };
    assert!(refusal(Builder::new_multi_thread().seed(1)).contains("a seed needs"));
    assert!(
        refusal(Builder::new_multi_thread().start_paused(true)).contains("`start_paused` needs")
    );
    assert!(refusal(Builder::new_multi_thread().thread_name("a\0b")).contains("NUL"));
}

#[test]
fn entering_nests_and_is_undone() {
    let flavor = || {
        Handle::try_current()
            .map(|handle| handle.runtime_flavor())
            .ok()
    };
    let (single, multi) = (crate::paused(), wakeline::runtime::Runtime::new().unwrap());
    let outer = single.enter();
    let inner = multi.enter();
    assert_eq!(flavor(), Some(RuntimeFlavor::MultiThread));
    drop(inner);
    assert_eq!(flavor(), Some(RuntimeFlavor::CurrentThread));
    drop(outer);
    assert_eq!(flavor(), None);
}

/// Writes down the steps of named tasks.
#[derive(Default)]
pub(crate) struct Log(pub(crate) Mutex<Vec<String>>);

impl Log {
    fn add(&self, task: &Task, step: &str) {
        self.0
            .lock()
            .unwrap()
            .extend(task.name().map(|name| format!("{name} {step}")));
    }
}

impl Observer for Log {
    fn on_spawn(&self, task: &Task) {
        self.add(task, "spawn");
    }

    fn on_poll(&self, task: &Task, _: Option<usize>) {
        self.add(task, "poll");
    }

    fn on_pending(&self, task: &Task) {
        self.add(task, "pending");
    }

    fn on_wake(&self, task: &Task, by: Option<Id>) {
        self.add(
            task,
            if by == Some(task.id()) {
                "self-wake"
            } else {
                "wake"
            },
        );
    }

    fn on_finish(&self, task: &Task, outcome: Outcome) {
        self.add(task, &format!("{outcome:?}"));
    }
}

on_both_flavours! {
    fn an_observer_hears_each_step_in_order(builder) {
        let log = Arc::new(Log::default());
        builder.observer(log.clone()).build().unwrap().block_on(async {
            task::Builder::new().name("it").spawn(task::yield_now()).await.unwrap();
        });
        let expected = ["spawn", "poll", "pending", "self-wake", "poll", "Completed"];
        assert_eq!(*log.0.lock().unwrap(), expected.map(|step| format!("it {step}")));
    }
}
