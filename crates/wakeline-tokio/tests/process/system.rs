//! The system calls that the scenarios need.
//!
//! # Invariants
//!
//! 1. Each call takes only numbers, or pointers to plain data on the caller's stack.
//! 2. A scenario forks only while its other threads are idle, and so hold no lock.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::{fs, mem, panic, ptr};

/// `SIGALRM` ends the process after a minute.
pub(crate) fn exit_if_hung() {
    // SAFETY: invariant 1.
    unsafe { libc::alarm(60) };
}

pub(crate) fn threads() -> usize {
    fs::read_dir("/proc/self/task").unwrap().count()
}

/// The threads to which the kernel may give `signal`.
pub(crate) fn threads_that_take(signal: c_int) -> usize {
    let takes = |task: &fs::DirEntry| {
        let status = fs::read_to_string(task.path().join("status")).unwrap();
        let mask = status.lines().find_map(|line| line.strip_prefix("SigBlk:"));
        u64::from_str_radix(mask.unwrap().trim(), 16).unwrap() & 1 << (signal - 1) == 0
    };
    fs::read_dir("/proc/self/task")
        .unwrap()
        .flatten()
        .filter(takes)
        .count()
}

/// Blocks `signal` on this thread.
pub(crate) fn block(signal: c_int) {
    // SAFETY: invariant 1.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigemptyset(&mut set);
        libc::sigaddset(&mut set, signal);
        libc::pthread_sigmask(libc::SIG_BLOCK, &set, ptr::null_mut());
    }
}

pub(crate) fn signal_own_process(signal: c_int) {
    // SAFETY: invariant 1.
    assert_eq!(unsafe { libc::kill(libc::getpid(), signal) }, 0);
}

/// Runs `code` in a forked child, and fails if it does.
pub(crate) fn in_fork(code: impl FnOnce()) {
    let mut status = 0;
    // SAFETY: invariants 1 and 2.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            exit_if_hung();
            let outcome = panic::catch_unwind(panic::AssertUnwindSafe(code));
            libc::_exit(outcome.is_err().into());
        }
        assert_eq!(libc::waitpid(child, &mut status, 0), child);
    }
    assert_eq!(status, 0, "the child's wait status");
}

/// The size of this thread's stack.
pub(crate) fn stack_size() -> usize {
    let mut size = 0;
    // SAFETY: invariant 1.
    unsafe {
        let mut attributes = mem::zeroed();
        assert_eq!(
            libc::pthread_getattr_np(libc::pthread_self(), &mut attributes),
            0
        );
        libc::pthread_attr_getstacksize(&attributes, &mut size);
        libc::pthread_attr_destroy(&mut attributes);
    }
    size
}
