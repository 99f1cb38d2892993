//! One thread that learns of children's exits, with no descriptor and no signal handler.
//!
//! It reaps children whose `Child` was dropped, which have no task and perhaps no executor, and it
//! wakes the waits that have no pidfd. It exists only while there are any.
//!
//! It blocks in `waitid` for any child, without reaping it. A zombie that is not its to reap makes
//! that call return at once, and an ignored `SIGCHLD` keeps it from returning. The thread then polls
//! each of its children on a timer.
//!
//! # Invariants
//!
//! 1. `siginfo_t` and `sigaction` are plain data, valid when zeroed, and the calls here only fill
//!    them in.

#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::process::Child;
use std::sync::Mutex;
use std::thread::{self, Thread};
use std::time::Duration;
use std::{io, mem, ptr};

use wakeline_core::util::lock;
use wakeline_util::{PerProcess, threads};

use crate::event::Event;

/// The timer's interval doubles from the first to the second while no child of ours comes or ends.
const SHORTEST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

struct Registry {
    children: BTreeMap<u32, Interest>,
    /// The timer's next interval.
    pause: Duration,
    thread: Option<Thread>,
}

enum Interest {
    /// Its owner reaps it, so that the id stays valid for as long as the owner thinks so.
    Awaited(Event),
    Orphan(Child),
}

static REGISTRY: PerProcess<Mutex<Registry>> = PerProcess::new(|| {
    Mutex::new(Registry {
        children: BTreeMap::new(),
        pause: SHORTEST_PAUSE,
        thread: None,
    })
});

/// Reaps `child` when it ends. If no thread can be created, the next call tries again.
pub(super) fn adopt(child: Child) {
    let _ = register(child.id(), Interest::Orphan(child));
}

/// Notifies `exited` when the child ends. Fails if no thread can be created.
pub(super) fn watch(pid: u32, exited: &Event) -> io::Result<()> {
    register(pid, Interest::Awaited(exited.clone()))
}

/// Ends a [`watch`].
pub(super) fn unwatch(pid: u32, exited: &Event) {
    let mut registry = lock(&REGISTRY);
    // Once the child has been reaped, another may have its id.
    if matches!(registry.children.get(&pid), Some(Interest::Awaited(event)) if event.is(exited)) {
        registry.children.remove(&pid);
    }
    // The thread may be waiting for this zombie to be reaped.
    registry.thread.iter().for_each(Thread::unpark);
}

fn register(pid: u32, interest: Interest) -> io::Result<()> {
    let mut registry = lock(&REGISTRY);
    registry.children.insert(pid, interest);
    registry.pause = SHORTEST_PAUSE;
    if registry.thread.is_none() {
        let started = threads::helper("wakeline-reaper").start(run)?;
        registry.thread = Some(started.thread().clone());
    }
    Ok(())
}

fn run() {
    let mut last_zombie = None;
    while let Some(pause) = next_pause() {
        let zombie = if sigchld_is_ignored() {
            None
        } else {
            waitid(libc::P_ALL, 0, 0).ok().flatten()
        };
        match zombie {
            Some(pid) if handle_exit(pid) => {}
            // A zombie's owner gets a moment to reap it, before we search behind it.
            Some(_) if mem::replace(&mut last_zombie, zombie) != zombie => {
                thread::park_timeout(SHORTEST_PAUSE);
            }
            _ => {
                thread::park_timeout(pause);
                let pids: Vec<u32> = lock(&REGISTRY).children.keys().copied().collect();
                pids.into_iter().for_each(|pid| _ = handle_exit(pid));
            }
        }
    }
}

/// `None` if no child is left, in which case the thread has to end.
fn next_pause() -> Option<Duration> {
    let mut registry = lock(&REGISTRY);
    if registry.children.is_empty() {
        registry.thread = None;
        return None;
    }
    let next = LONGEST_PAUSE.min(registry.pause * 2);
    Some(mem::replace(&mut registry.pause, next))
}

/// Reaps the child or tells its owner, if it is ours and has ended. Returns whether it did.
fn handle_exit(pid: u32) -> bool {
    let mut registry = lock(&REGISTRY);
    let ended = match registry.children.get_mut(&pid) {
        Some(Interest::Orphan(child)) => !matches!(child.try_wait(), Ok(None)),
        Some(Interest::Awaited(_)) => has_ended(pid),
        None => false,
    };
    if ended {
        registry.pause = SHORTEST_PAUSE;
        if let Some(Interest::Awaited(exited)) = registry.children.remove(&pid) {
            drop(registry);
            exited.notify_all();
        }
    }
    ended
}

/// An error means that it has been reaped already.
pub(super) fn has_ended(pid: u32) -> bool {
    !matches!(waitid(libc::P_PID, pid, libc::WNOHANG), Ok(None))
}

/// Returns the id of a child that has ended, and leaves it a zombie.
fn waitid(which: libc::idtype_t, pid: u32, flags: libc::c_int) -> io::Result<Option<u32>> {
    let flags = flags | libc::WEXITED | libc::WNOWAIT;
    // SAFETY: invariant 1.
    let (status, info) = unsafe {
        let mut info: libc::siginfo_t = mem::zeroed();
        (
            libc::waitid(which, pid as libc::id_t, &mut info, flags),
            info,
        )
    };
    if status != 0 {
        return Err(io::Error::last_os_error());
    }
    // macOS also reports children that have only stopped.
    let ended = matches!(
        info.si_code,
        libc::CLD_EXITED | libc::CLD_KILLED | libc::CLD_DUMPED
    );
    // SAFETY: these codes say that the union holds a child's fields.
    Ok(ended.then(|| unsafe { info.si_pid() } as u32))
}

/// Whether the system reaps children by itself.
fn sigchld_is_ignored() -> bool {
    // SAFETY: invariant 1. With no new action, the call changes nothing.
    let action = unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(libc::SIGCHLD, ptr::null(), &mut action);
        action
    };
    action.sa_sigaction == libc::SIG_IGN || action.sa_flags & libc::SA_NOCLDWAIT != 0
}
