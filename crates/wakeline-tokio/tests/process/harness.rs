//! Runs each scenario in a new process.

use std::{env, thread};

use tokio::runtime::{Builder, Runtime};
use wakeline_testkit::test_binary;

use crate::system::exit_if_hung;

pub(crate) type Scenario = (&'static str, fn());

/// Declares the functions, and lists them in `ALL`.
macro_rules! scenarios {
    ($(fn $name:ident() $body:block)*) => {
        $(fn $name() $body)*
        pub(crate) const ALL: &[$crate::harness::Scenario] = &[$((stringify!($name), $name)),*];
    };
}
pub(crate) use scenarios;

const CHOSEN: &str = "PROCESS_SCENARIO";

pub(crate) fn run(scenarios: &[Scenario]) {
    if let Ok(chosen) = env::var(CHOSEN) {
        exit_if_hung();
        let (_, scenario) = scenarios.iter().find(|it| it.0 == chosen).unwrap();
        return scenario();
    }
    let filter = env::args().nth(1).filter(|it| !it.starts_with('-'));
    let names = scenarios.iter().map(|it| it.0);
    let names = names.filter(|name| filter.as_ref().is_none_or(|it| name.contains(it)));
    let passed: Vec<_> = thread::scope(|scope| {
        let runs: Vec<_> = names.map(|name| scope.spawn(|| passes(name))).collect();
        runs.into_iter().map(|run| run.join().unwrap()).collect()
    });
    assert!(!passed.contains(&false), "a scenario failed");
}

fn passes(name: &str) -> bool {
    let mut command = test_binary();
    let output = command
        .env(CHOSEN, name)
        .env_remove("WAKELINE_WARN")
        .output()
        .unwrap();
    if output.status.success() {
        println!("test {name} ... ok");
    } else {
        let stderr = String::from_utf8_lossy(&output.stderr);
        println!("test {name} ... FAILED, {}\n{stderr}", output.status);
    }
    output.status.success()
}

pub(crate) fn current_thread() -> Runtime {
    Builder::new_current_thread().enable_all().build().unwrap()
}

pub(crate) fn multi_thread() -> Runtime {
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(2).enable_all().build().unwrap()
}

pub(crate) const FLAVOURS: [fn() -> Runtime; 2] = [current_thread, multi_thread];
