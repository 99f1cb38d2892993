//! Workers that no thread sits at, and the threads that may sit there.

use std::mem;
use std::sync::OnceLock;
use std::task::Waker;
use std::thread::{self, ThreadId};

use wakeline_core::contain_panic;

use super::worker::Worker;
use crate::pool::Crew;
use crate::primitives::{Mutex, MutexGuard, lock};

pub(crate) struct Seats {
    state: Mutex<State>,
    /// The thread that an `Executor`'s first local task tied it to.
    home: OnceLock<ThreadId>,
    /// A `Pool`'s threads.
    pub(crate) crew: Option<Crew>,
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) vacant: Vec<Worker>,
    /// The thread that is running an `Executor`.
    runner: Option<ThreadId>,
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

impl Seats {
    pub(crate) fn new(crew: Option<Crew>) -> Self {
        Self {
            state: Mutex::default(),
            home: OnceLock::new(),
            crew,
        }
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Takes an `Executor`'s worker. If another thread has it, `waker` is woken when it is back.
    pub(crate) fn take(&self, waker: Option<&Waker>) -> Result<Option<Worker>, WrongThread> {
        let here = thread::current().id();
        let mut state = self.lock();
        if self.home.get().is_some_and(|&home| home != here) {
            return Err(WrongThread::TiedElsewhere);
        }
        let worker = state.vacant.pop();
        if worker.is_some() {
            state.runner = Some(here);
        } else if let Some(waker) =
            waker.filter(|new| !state.waiting.iter().any(|old| old.will_wake(new)))
        {
            state.waiting.push(waker.clone());
        }
        Ok(worker)
    }

    /// Takes back a waker that was left with [`take`](Self::take).
    pub(crate) fn stop_waiting(&self, waker: &Waker) {
        let mut state = self.lock();
        let position = state
            .waiting
            .iter()
            .position(|waiting| waiting.will_wake(waker));
        let removed = position.map(|position| state.waiting.swap_remove(position));
        drop(state);
        drop(removed);
    }

    pub(crate) fn give_back(&self, worker: Worker) {
        let mut state = self.lock();
        state.vacant.push(worker);
        state.runner = None;
        let waiting = mem::take(&mut state.waiting);
        drop(state);
        waiting
            .into_iter()
            .for_each(|waker| contain_panic(|| waker.wake()));
    }

    /// Makes this the only thread that may run the executor.
    pub(crate) fn tie(&self) -> Result<(), WrongThread> {
        let here = thread::current().id();
        if self.crew.is_some() {
            return Err(WrongThread::Pool);
        }
        if self.home.get().is_none() {
            let state = self.lock();
            if state.runner.is_some_and(|runner| runner != here) {
                return Err(WrongThread::RunElsewhere);
            }
            self.home.get_or_init(|| here);
        }
        (self.home.get() == Some(&here))
            .then_some(())
            .ok_or(WrongThread::TiedElsewhere)
    }
}
