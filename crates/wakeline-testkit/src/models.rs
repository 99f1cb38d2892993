//! How loom models are run, and stand-ins for what loom can't see into.

#![allow(
    missing_docs,
    missing_debug_implementations,
    reason = "each mirrors the real thing"
)]

use std::cell::Cell;
use std::sync::Arc;
use std::task::Wake;

use loom::sync::{Condvar, Mutex};
use loom::thread::{self, JoinHandle};

// All of a model's threads run on the test's own, and so share this.
thread_local!(static CHILD_GOES_FIRST: Cell<bool> = const { Cell::new(false) });

/// Checks `scenario` under every order of its threads that has up to this many preemptions, or as
/// many as `LOOM_MAX_PREEMPTIONS` says. It has to start them with [`spawn`].
///
/// loom tries a store earlier only if the *last* access to that atomic was another thread's. So
/// when a thread loads and then stores, its own load hides those of the threads that ran before it.
/// The scenario is therefore explored twice: once with each parent going first, and once each child.
pub fn model(preemptions: impl Into<Option<usize>>, scenario: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = builder.preemption_bound.or(preemptions.into());
    builder.max_branches = 10_000;
    let scenario = Arc::new(scenario);
    for child_goes_first in [false, true] {
        CHILD_GOES_FIRST.set(child_goes_first);
        let scenario = scenario.clone();
        builder.check(move || scenario());
    }
}

/// Starts a thread of a [`model`].
pub fn spawn<T: 'static>(child: impl FnOnce() -> T + 'static) -> JoinHandle<T> {
    let child = thread::spawn(child);
    if CHILD_GOES_FIRST.get() {
        thread::yield_now();
    }
    child
}

/// An eventfd in a poller: a signal stays until a wait has taken it.
#[derive(Default)]
pub struct Signal(Mutex<bool>, Condvar);

impl Signal {
    pub fn raise(&self) {
        *self.0.lock().unwrap() = true;
        self.1.notify_one();
    }

    pub fn wait(&self) {
        let mut raised = self.0.lock().unwrap();
        while !std::mem::take(&mut *raised) {
            raised = self.1.wait(raised).unwrap();
        }
    }
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.raise();
    }
}

#[cfg(test)]
mod loom_models {
    use std::sync::atomic::Ordering::SeqCst;

    use loom::sync::atomic::AtomicBool;

    use super::*;

    #[test]
    #[should_panic = "the child ran first"]
    fn a_child_that_loads_and_then_stores_is_tried_before_its_parents_load() {
        model(None, || {
            let flag = Arc::new(AtomicBool::new(false));
            let shared = flag.clone();
            spawn(move || shared.store(!shared.load(SeqCst), SeqCst));
            assert!(!flag.load(SeqCst), "the child ran first");
        });
    }
}
