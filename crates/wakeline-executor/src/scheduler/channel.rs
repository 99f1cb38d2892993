//! Carries spawns and wakes from other threads to the workers.

use std::collections::VecDeque;
use std::mem;
use std::sync::atomic::Ordering::Relaxed;

use wakeline_core::Runnable;
use wakeline_util::Shrink;

use super::counters::{Count, Counters};
use crate::primitives::{AtomicUsize, Mutex, lock};

/// A worker of a pool takes no more at once, so that it holds the lock briefly.
const LARGEST_SHARE: usize = 1024;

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

    /// Moves one of `workers` equal shares of the tasks to `received`, which is empty.
    pub(super) fn receive(&self, received: &mut VecDeque<Runnable<S>>, workers: usize) {
        if self.len() == 0 {
            return;
        }
        let tasks = &mut lock(&self.state).tasks;
        if workers == 1 {
            mem::swap(tasks, received);
        } else {
            let share = tasks.len().div_ceil(workers).min(LARGEST_SHARE);
            received.extend(tasks.drain(..share));
        }
        tasks.shrink_if_sparse();
        self.len.store(tasks.len(), Relaxed);
    }

    /// Refuses all further tasks, and returns those that were waiting.
    pub(super) fn close(&self) -> VecDeque<Runnable<S>> {
        let mut state = lock(&self.state);
        state.closed = true;
        self.len.store(0, Relaxed);
        mem::take(&mut state.tasks)
    }
}
