//! Signals and children in a process that is short of descriptors or has its own ideas about
//! `SIGCHLD`. Each test has a process to itself.

use std::os::fd::OwnedFd;
use std::pin::pin;
use std::process::Stdio;

use futures::future::{join_all, try_join_all};
use futures::poll;
use rustix::process::{Pid, Resource, Rlimit, Signal, getpid, getrlimit, kill_process, setrlimit};
use wakeline::runtime::Builder;
use wakeline_io::process::{Child, Command};
use wakeline_io::signal::ctrl_c;
use wakeline_testkit::peers::on_futures;
use wakeline_testkit::{WakeCount, eventually, in_own_process};

use crate::descriptors::open_descriptors;

fn limit_descriptors(limit: u64) {
    let (current, maximum) = (Some(limit), getrlimit(Resource::Nofile).maximum);
    setrlimit(Resource::Nofile, Rlimit { current, maximum }).unwrap();
}

fn use_up_descriptors() -> Vec<OwnedFd> {
    limit_descriptors(64);
    std::iter::from_fn(|| rustix::io::dup(std::io::stdout()).ok()).collect()
}

/// Children that run until the returned pipe is closed.
fn children(count: usize) -> (Vec<Child>, std::io::PipeWriter) {
    let (input, release) = std::io::pipe().unwrap();
    let start = |_| {
        let mut cat = Command::new("cat");
        cat.stdin(input.try_clone().unwrap()).stdout(Stdio::null());
        cat.spawn().unwrap()
    };
    ((0..count).map(start).collect(), release)
}

/// The `SigIgn` and `SigCgt` masks, which say what is ignored and what has a handler.
fn sigchld_action() -> [bool; 2] {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    ["SigIgn:\t", "SigCgt:\t"].map(|name| {
        let mask = status.lines().find_map(|line| line.strip_prefix(name));
        u64::from_str_radix(mask.unwrap(), 16).unwrap() >> (libc::SIGCHLD - 1) & 1 == 1
    })
}

#[test]
fn ctrl_c_is_heard_with_no_descriptor_to_spare() {
    in_own_process(|| {
        let _hoard = use_up_descriptors();
        let (task, mut interrupted) = (WakeCount::default(), pin!(ctrl_c()));
        assert!(task.poll(&mut interrupted).is_pending());
        kill_process(getpid(), Signal::INT).unwrap();
        eventually("the wake", || task.wakes() > 0);
        on_futures(interrupted).unwrap();
    });
}

#[test]
fn thousands_of_listeners_share_their_descriptors() {
    in_own_process(|| {
        on_futures(async {
            let mut first = pin!(ctrl_c());
            assert!(poll!(&mut first).is_pending());
            let before = open_descriptors();
            let mut all = pin!(try_join_all((0..8000).map(|_| ctrl_c())));
            for _ in 0..3 {
                assert!(poll!(&mut all).is_pending());
            }
            assert_eq!(open_descriptors(), before);
            kill_process(getpid(), Signal::INT).unwrap();
            all.await.unwrap();
        });
    });
}

#[test]
fn a_seeded_runtime_does_not_take_a_wait_for_a_signal_for_a_deadlock() {
    in_own_process(|| {
        let mut builder = Builder::new_current_thread();
        let runtime = builder.seed(1).start_paused(true).build().unwrap();
        runtime.block_on(async {
            let mut interrupted = pin!(ctrl_c());
            assert!(poll!(&mut interrupted).is_pending());
            let script = format!("kill -INT {}", std::process::id());
            let _sender = Command::new("sh").args(["-c", &script]).spawn().unwrap();
            interrupted.await.unwrap();
        });
    });
}

#[test]
fn more_children_than_descriptors_are_waited_for() {
    in_own_process(|| {
        let (mut children, release) = children(80);
        limit_descriptors(64);
        wakeline::block_on(async {
            let before = open_descriptors();
            let mut all = pin!(join_all(children.iter_mut().map(Child::wait)));
            assert!(poll!(&mut all).is_pending());
            assert!(open_descriptors() <= before + 4);
            drop(release);
            assert!(
                all.await
                    .into_iter()
                    .all(|status| status.unwrap().success())
            );
        });
    });
}

#[test]
fn a_child_is_waited_for_with_no_descriptor_to_spare_and_behind_a_zombie() {
    in_own_process(|| {
        let mut not_ours = std::process::Command::new("true").spawn().unwrap();
        let (mut children, release) = children(1);
        let hoard = use_up_descriptors();
        let (task, mut wait) = (WakeCount::default(), pin!(children[0].wait()));
        assert!(task.poll(&mut wait).is_pending());
        drop((release, hoard));
        eventually("the wake", || task.wakes() > 0);
        assert!(on_futures(wait).unwrap().success());
        assert!(not_ours.wait().unwrap().success());
        assert_eq!(sigchld_action(), [false, false]);
    });
}

#[test]
#[allow(unsafe_code)]
fn dropping_a_child_leaves_sigchld_ignored() {
    in_own_process(|| {
        // SAFETY: ignoring a signal runs no code.
        unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
        let (children, release) = children(1);
        let pid = Pid::from_raw(children[0].id().unwrap() as i32).unwrap();
        let threads = crate::descriptors::threads();
        drop(children);
        drop(release);
        eventually("the exit", || {
            rustix::process::test_kill_process(pid).is_err()
        });
        eventually("the reaper's end", || {
            crate::descriptors::threads() == threads
        });
        assert_eq!(sigchld_action(), [true, false]);
    });
}
