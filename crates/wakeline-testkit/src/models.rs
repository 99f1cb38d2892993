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

/// Stands in for crossbeam's deque, which loom can't see into. Like the real one it finds itself
/// empty without any lock, so a missing fence in our code still shows.
pub mod deque {
    use std::collections::VecDeque;
    use std::sync::Arc;
    use std::sync::atomic::Ordering::{Acquire, Release};

    pub use crossbeam_deque::Steal;

    use loom::sync::Mutex;
    use loom::sync::atomic::AtomicUsize;

    pub struct Worker<T>(Arc<(Mutex<VecDeque<T>>, AtomicUsize)>);
    pub type Stealer<T> = Worker<T>;

    impl<T> Worker<T> {
        pub fn new_fifo() -> Self {
            Self(Arc::default())
        }

        pub fn stealer(&self) -> Self {
            Self(self.0.clone())
        }

        pub fn len(&self) -> usize {
            self.0.1.load(Acquire)
        }

        fn change<R>(&self, change: impl FnOnce(&mut VecDeque<T>) -> R) -> R {
            let mut items = self.0.0.lock().unwrap();
            let result = change(&mut items);
            self.0.1.store(items.len(), Release);
            result
        }

        pub fn push(&self, item: T) {
            self.change(|items| items.push_back(item));
        }

        pub fn pop(&self) -> Option<T> {
            (self.len() > 0).then(|| self.change(VecDeque::pop_front))?
        }

        pub fn steal(&self) -> Steal<T> {
            self.pop().map_or(Steal::Empty, Steal::Success)
        }

        pub fn steal_batch_with_limit_and_pop(&self, _: &Self, _: usize) -> Steal<T> {
            self.steal()
        }
    }
}
