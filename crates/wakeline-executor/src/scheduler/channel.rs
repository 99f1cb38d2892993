//! Carries spawns and wakes from other threads to the workers.

use std::collections::VecDeque;
use std::mem;
use std::sync::atomic::Ordering::Relaxed;

use wakeline_core::Runnable;
use wakeline_util::Shrink;

use super::counters::{Count, Counters};
use super::queue::Queue;
use crate::primitives::{AtomicUsize, Mutex, lock};

/// What a send writes comes first, so that it lies close together.
#[repr(C)]
pub(crate) struct Channel<S> {
    state: Mutex<State<S>>,
    /// Lets a worker see an empty channel without the lock.
    len: AtomicUsize,
    /// The spawns and wakes that came this way, counted under the lock.
    pub(super) counters: Counters,
}

struct State<S> {
    tasks: VecDeque<Runnable<S>>,
    closed: bool,
}

impl<S> Channel<S> {
    pub(super) fn new() -> Self {
        let state = Mutex::new(State {
            tasks: VecDeque::new(),
            closed: false,
        });
        let len = AtomicUsize::new(0);
        Self {
            state,
            len,
            counters: Counters::default(),
        }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    /// Hands the task back if the channel is closed.
    pub(super) fn send(&self, task: Runnable<S>, count: Option<Count>) -> Result<(), Runnable<S>> {
        let mut state = lock(&self.state);
        count.inspect(|&count| self.counters.add(count, 1));
        if state.closed {
            return Err(task);
        }
        state.tasks.push_back(task);
        self.len.store(state.tasks.len(), Relaxed);
        Ok(())
    }

    /// Takes one of `workers` equal shares. Returns its first task, and moves the rest to `queue`.
    pub(super) fn receive(&self, queue: &mut Queue<S>, workers: usize) -> Option<Runnable<S>> {
        self.take(|tasks| {
            let first = tasks.pop_front();
            queue.extend_from(tasks, workers);
            first
        })?
    }

    /// Moves the tasks to the back of an `Executor`'s queue.
    pub(super) fn append_to(&self, queue: &mut Queue<S>) {
        self.take(|tasks| queue.extend_from(tasks, 1));
    }

    fn take<R>(&self, take: impl FnOnce(&mut VecDeque<Runnable<S>>) -> R) -> Option<R> {
        if self.len() == 0 {
            return None;
        }
        let mut state = lock(&self.state);
        let taken = take(&mut state.tasks);
        state.tasks.shrink_if_sparse();
        self.len.store(state.tasks.len(), Relaxed);
        Some(taken)
    }

    /// Refuses all further tasks, and returns those that were waiting.
    pub(super) fn close(&self) -> VecDeque<Runnable<S>> {
        let mut state = lock(&self.state);
        state.closed = true;
        self.len.store(0, Relaxed);
        mem::take(&mut state.tasks)
    }
}
