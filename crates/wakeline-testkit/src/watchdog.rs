//! Turns a hang into a failure.

use std::process::Command;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, panic, thread};

/// Far longer than any test needs on a loaded machine, so that only a hang reaches it.
const PATIENCE: Duration = Duration::from_secs(60);

/// Runs `test` on a thread of its own, and panics if it has not ended within a minute.
#[track_caller]
pub fn watchdog<T: Send + 'static>(test: impl FnOnce() -> T + Send + 'static) -> T {
    let (running, ended) = mpsc::channel::<()>();
    let thread = thread::spawn(move || {
        let _running = running;
        test()
    });
    let hung = ended.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout);
    assert!(!hung, "the test hung for {PATIENCE:?}");
    thread
        .join()
        .unwrap_or_else(|payload| panic::resume_unwind(payload))
}

/// Blocks until `condition` holds, for states that announce themselves with no event.
#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "never happened: {what}");
        thread::sleep(Duration::from_millis(1));
    }
}

/// A command that runs this test binary, through the emulator if it is under one.
pub fn test_binary() -> Command {
    let binary = env::current_exe().expect("the test binary has a path");
    let Some(runner) = env::var_os("WAKELINE_TESTKIT_RUNNER") else {
        return Command::new(binary);
    };
    let mut command = Command::new(runner);
    command.arg(binary);
    command
}

/// Runs the calling test again, alone in a new process, where `test` runs under the [`watchdog`].
///
/// For tests that count or limit what a whole process has: threads, descriptors, signals.
#[track_caller]
pub fn in_own_process(test: impl FnOnce() + Send + 'static) {
    in_own_process_with(&[], test);
}

/// As [`in_own_process`], with these environment variables.
#[track_caller]
pub fn in_own_process_with(variables: &[(&str, &str)], test: impl FnOnce() + Send + 'static) {
    const MARK: &str = "WAKELINE_TESTKIT_CHILD";
    if env::var_os(MARK).is_some() {
        return watchdog(test);
    }
    let current = thread::current();
    let name = current.name().expect("libtest names a test's thread");
    let output = test_binary()
        .args(["--exact", name, "--nocapture", "--include-ignored"])
        .env(MARK, "1")
        .envs(variables.iter().copied())
        .output()
        .expect("the test binary runs");
    let stdout = String::from_utf8_lossy(&output.stdout);
    let stderr = String::from_utf8_lossy(&output.stderr);
    let passed = output.status.success() && stdout.contains("1 passed");
    assert!(passed, "{}\n{stdout}\n{stderr}", output.status);
    print!("{stdout}");
}
