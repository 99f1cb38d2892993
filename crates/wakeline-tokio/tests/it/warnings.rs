//! What a debug build prints without being asked.

use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;
use std::{env, thread};

use tokio::runtime::Runtime;
use tokio::sync::{Barrier, Mutex};
use wakeline_testkit::{test_binary, watchdog};

const CHILD: &str = "WARNINGS_CHILD";

#[test]
fn a_deadlock_is_printed_and_a_long_poll_is_not() {
    if env::var_os(CHILD).is_some() {
        return block_and_then_deadlock();
    }
    let name = thread::current().name().unwrap().to_owned();
    watchdog(move || {
        let mut child = test_binary()
            .args(["--exact", &name])
            .env(CHILD, "1")
            .env_remove("WAKELINE_WARN")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut first = String::new();
        let mut stderr = BufReader::new(child.stderr.take().unwrap());
        stderr.read_line(&mut first).unwrap();
        assert!(child.wait().unwrap().success());
        assert!(first.starts_with("wakeline: warning: deadlock"), "{first}");
    });
}

/// Returns when standard input ends.
fn block_and_then_deadlock() {
    let runtime = Runtime::new().unwrap();
    let long_poll = runtime.spawn(async { thread::sleep(Duration::from_millis(300)) });
    runtime.block_on(long_poll).unwrap();
    let shared = Arc::new(([Mutex::new(()), Mutex::new(())], Barrier::new(2)));
    for (index, shared) in [shared.clone(), shared].into_iter().enumerate() {
        runtime.spawn(async move {
            let (locks, both_hold_one) = &*shared;
            let _held = locks[index].lock().await;
            both_hold_one.wait().await;
            let _never = locks[1 - index].lock().await;
        });
    }
    std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
}
