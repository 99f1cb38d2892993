//! Reaping children whose `Child` was dropped.
//!
//! A dropped child has no task, and its executor may be gone too. So one thread reaps all such
//! children, and exists only while there are some. It listens for `SIGCHLD`, which costs one
//! descriptor however many they are.

use std::process::Child;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

use wakeline_core::wait::Wait;

use crate::signal::listener::Listener;

/// How often to look while `SIGCHLD` cannot be listened for, as when descriptors have run out.
const BLIND_INTERVAL: Duration = Duration::from_millis(100);

struct Orphans {
    /// Those that the reaper has not seen yet.
    arrivals: Vec<Child>,
    reaper: Option<Thread>,
}

static ORPHANS: Mutex<Orphans> = Mutex::new(Orphans {
    arrivals: Vec::new(),
    reaper: None,
});

fn orphans() -> MutexGuard<'static, Orphans> {
    ORPHANS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn adopt(child: Child) {
    let mut orphans = orphans();
    orphans.arrivals.push(child);
    match &orphans.reaper {
        Some(reaper) => reaper.unpark(),
        // If no thread can be created the child stays listed, and the next orphan tries again.
        None => {
            let reaper = thread::Builder::new()
                .name("wakeline-reaper".into())
                .spawn(reap);
            orphans.reaper = reaper.ok().map(|handle| handle.thread().clone());
        }
    }
}

fn reap() {
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    let mut cx = Context::from_waker(&waker);
    let mut listener = None;
    let mut children = Vec::new();
    loop {
        // Listen before looking, so that no exit falls between the two.
        listener = listener.or_else(|| Listener::new(libc::SIGCHLD).ok());
        children.append(&mut orphans().arrivals);
        children.retain_mut(|child| matches!(child.try_wait(), Ok(None)));
        if children.is_empty() {
            let mut orphans = orphans();
            if orphans.arrivals.is_empty() {
                orphans.reaper = None;
                return;
            }
        }
        match listener
            .as_ref()
            .map(|l| l.poll_recv(&mut cx, Wait::PROCESS))
        {
            Some(Poll::Ready(Ok(()))) => {}
            Some(Poll::Pending) => thread::park(),
            Some(Poll::Ready(Err(_))) | None => thread::park_timeout(BLIND_INTERVAL),
        }
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}
