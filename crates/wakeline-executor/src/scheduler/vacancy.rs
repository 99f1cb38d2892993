//! An `Executor`'s worker while no thread is running it, and which threads may.

use std::mem;
use std::sync::OnceLock;
use std::task::Waker;
use std::thread::{self, ThreadId};

use wakeline_core::util::wake_all;

use crate::primitives::{Mutex, lock};

/// An `Executor`'s one worker, which goes to whichever thread calls `run` or `block_on`.
pub(crate) struct SoleWorker<W> {
    state: Mutex<Sole<W>>,
    /// The thread that the executor's first local task tied it to.
    home: OnceLock<ThreadId>,
}

struct Sole<W> {
    /// The worker, or the thread that has it.
    worker: Result<W, ThreadId>,
    /// Other threads that would like to.
    waiting: Vec<Waker>,
}

/// Why a future that is not `Send` can't be spawned, or its executor can't be run.
#[derive(Debug, thiserror::Error)]
pub(crate) enum WrongThread {
    #[error(
        "`spawn_local` needs a current-thread runtime, because a pool moves tasks between threads"
    )]
    Pool,
    #[error("`spawn_local` was called on one thread while another is running the executor")]
    RunElsewhere,
    #[error(
        "this executor is tied to another thread, where `spawn_local` gave it a task that is not `Send`"
    )]
    TiedElsewhere,
}

impl<W> SoleWorker<W> {
    pub(crate) fn new(worker: W) -> Self {
        let state = Mutex::new(Sole {
            worker: Ok(worker),
            waiting: Vec::new(),
        });
        let home = OnceLock::new();
        Self { state, home }
    }

    /// Takes the worker. If another thread has it, `waker` is woken when it is back.
    pub(crate) fn take(&self, waker: Option<&Waker>) -> Result<Option<W>, WrongThread> {
        let here = thread::current().id();
        let mut state = lock(&self.state);
        if self.home.get().is_some_and(|&home| home != here) {
            return Err(WrongThread::TiedElsewhere);
        }
        if state.worker.is_ok() {
            return Ok(mem::replace(&mut state.worker, Err(here)).ok());
        }
        let new = waker.filter(|new| !state.waiting.iter().any(|old| old.will_wake(new)));
        state.waiting.extend(new.cloned());
        Ok(None)
    }

    /// Takes the worker on any thread, for a shutdown.
    pub(crate) fn take_anywhere(&self) -> Option<W> {
        mem::replace(&mut lock(&self.state).worker, Err(thread::current().id())).ok()
    }

    /// Takes back a waker that was left with [`take`](Self::take).
    pub(crate) fn stop_waiting(&self, waker: &Waker) {
        let mut state = lock(&self.state);
        let position = state.waiting.iter().position(|old| old.will_wake(waker));
        let removed = position.map(|position| state.waiting.swap_remove(position));
        drop(state);
        drop(removed);
    }

    pub(super) fn give_back(&self, worker: W) {
        let mut state = lock(&self.state);
        state.worker = Ok(worker);
        let waiting = mem::take(&mut state.waiting);
        drop(state);
        wake_all(waiting);
    }

    pub(super) fn is_vacant(&self) -> bool {
        lock(&self.state).worker.is_ok()
    }

    /// Makes this the only thread that may run the executor.
    pub(super) fn tie(&self) -> Result<(), WrongThread> {
        let here = thread::current().id();
        if self.home.get().is_none() {
            let state = lock(&self.state);
            if matches!(state.worker, Err(runner) if runner != here) {
                return Err(WrongThread::RunElsewhere);
            }
            self.home.get_or_init(|| here);
        }
        (self.home.get() == Some(&here))
            .then_some(())
            .ok_or(WrongThread::TiedElsewhere)
    }
}
