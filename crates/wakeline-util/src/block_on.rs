//! The loop that parks a thread until a future is ready.

use std::cell::Cell;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::task::Wake;
use std::task::{Context, Poll, Waker};
#[cfg(not(wakeline_loom))]
use std::thread;
use std::time::Instant;

#[cfg(wakeline_loom)]
use loom::thread;

use crate::Linger;
use crate::primitives::AtomicBool;

// A thread that blocks once, briefly, is likely to do so again.
std::thread_local!(static LINGER: Cell<Linger> = const { Cell::new(Linger::new()) });

struct Unparker {
    thread: thread::Thread,
    /// The thread's own park token is not enough: code inside the poll may park, and consume it.
    woken: AtomicBool,
}

impl Unparker {
    fn wait(&self) {
        let take_wake = || self.woken.swap(false, Acquire);
        if take_wake() {
            return;
        }
        let mut linger = LINGER.get();
        if !linger.until(|| self.woken.load(Acquire) && take_wake()) {
            let start = Instant::now();
            thread::park();
            while !take_wake() {
                thread::park();
            }
            linger.on_sleep(Some(start.elapsed()));
        }
        LINGER.set(linger);
    }
}

impl Wake for Unparker {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if !self.woken.swap(true, AcqRel) {
            self.thread.unpark();
        }
    }
}

/// Polls `future` on this thread, which parks whenever the future is pending.
pub fn block_on<F: Future>(future: F) -> F::Output {
    let unparker = Arc::new(Unparker {
        thread: thread::current(),
        woken: AtomicBool::new(false),
    });
    let waker = Waker::from(unparker.clone());
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return output;
        }
        unparker.wait();
    }
}
