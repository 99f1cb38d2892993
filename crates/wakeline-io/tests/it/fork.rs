//! The process's helper threads: what they leave to the program, and what a fork leaves of them.

use std::process::Stdio;
use std::time::Duration;
use std::{fs, panic};

use futures::executor::block_on;
use wakeline_io::process::Command;
use wakeline_reactor::Alarm;
use wakeline_testkit::{eventually, in_own_process};

/// Starts the background driver, the process's blocking pool and the reaper. Returns what keeps the
/// reaper alive.
fn use_the_helpers() -> wakeline_io::process::ChildStdin {
    let orphan = || {
        let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        (child.stdin.take().unwrap(), child.id().unwrap())
    };
    let (kept, _) = orphan();
    let (_, pid) = orphan();
    eventually("the reaping", || {
        !fs::exists(format!("/proc/{pid}")).unwrap()
    });
    block_on(Alarm::after(Duration::from_millis(5)));
    block_on(wakeline_io::fs::metadata("/")).unwrap();
    kept
}

/// The names of our threads, and whether each is asleep and blocks `SIGTERM`.
fn our_threads() -> Vec<(String, bool, bool)> {
    let describe = |task: fs::DirEntry| {
        let status = fs::read_to_string(task.path().join("status")).ok()?;
        let field = |name| Some(status.lines().find_map(|it| it.strip_prefix(name))?.trim());
        let mask = u64::from_str_radix(field("SigBlk:")?, 16).unwrap();
        Some((
            field("Name:")?.strip_prefix("wakeline-")?.to_owned(),
            field("State:")?.starts_with('S'),
            mask & 1 << (libc::SIGTERM - 1) != 0,
        ))
    };
    let tasks = fs::read_dir("/proc/self/task").unwrap();
    tasks.flatten().filter_map(describe).collect()
}

#[test]
fn only_threads_that_run_the_programs_code_take_its_signals() {
    in_own_process(|| {
        let _kept = use_the_helpers();
        let threads = our_threads();
        for (name, blocks) in [("driver", true), ("reaper", true), ("block", false)] {
            let thread = threads.iter().find(|it| it.0 == name);
            assert_eq!(thread.map(|it| it.2), Some(blocks), "{name}");
        }
    });
}

#[test]
#[allow(unsafe_code)]
fn a_forked_child_starts_helpers_of_its_own() {
    in_own_process(|| {
        let _kept = use_the_helpers();
        eventually("idle threads", || our_threads().iter().all(|it| it.1));
        let mut status = 0;
        // SAFETY: the other threads are asleep and hold no lock, and `status` outlives the call.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                libc::alarm(50);
                libc::_exit(panic::catch_unwind(use_the_helpers).is_err().into());
            }
            libc::waitpid(child, &mut status, 0);
        }
        assert_eq!(status, 0);
    });
}
