//! Stand-ins for what loom can't see into.

#![allow(
    missing_docs,
    missing_debug_implementations,
    reason = "each mirrors the real thing"
)]

use std::sync::Arc;
use std::task::Wake;

use loom::sync::{Condvar, Mutex};

/// Checks `scenario` under every order of its threads that has up to this many preemptions.
pub fn model(preemptions: usize, scenario: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(preemptions);
    builder.max_branches = 10_000;
    builder.check(scenario);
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
