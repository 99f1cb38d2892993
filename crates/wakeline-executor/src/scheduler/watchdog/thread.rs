//! Starting the watchdog's thread, at once or when it is first needed.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::task::Waker;
use std::thread::{self, JoinHandle};
use std::{io, mem, ptr};

use wakeline_core::util::lock;
use wakeline_core::{Park, context};
use wakeline_util::threads;

use super::Watchdog;
use crate::scheduler::shared::{Shared, SharedRef, with_worker};

/// The owner's handle to the thread.
#[derive(Default)]
pub(crate) struct WatchdogThread(Arc<Mutex<State>>);

#[derive(Default)]
enum State {
    #[default]
    Absent,
    Unneeded(SharedRef),
    Running(JoinHandle<()>),
}

impl WatchdogThread {
    pub(crate) fn start(shared: &SharedRef) -> io::Result<Self> {
        Ok(Self(Arc::new(Mutex::new(State::start(shared)?))))
    }

    /// For an `Executor`. A wait by one of its own tasks needs no watchdog: when the worker is not
    /// there to collect the event, it could not poll the task either. Any other wait starts it.
    pub(crate) fn start_when_needed(shared: &SharedRef, park: &dyn Park) -> io::Result<Self> {
        let state = Arc::new(Mutex::new(State::Unneeded(shared.clone())));
        let (own, is_settled) = (state.clone(), AtomicBool::new(false));
        let executor = ptr::from_ref::<Shared>(shared).addr();
        let listener = move |waker: &Waker| {
            if !is_settled.load(Relaxed) && !wakes_task_of(executor, waker) {
                // If the system refuses a thread, the next such wait tries again.
                is_settled.store(lock(&own).on_need().is_ok(), Relaxed);
            }
        };
        if !park.show_waiters(Box::new(listener)) {
            lock(&state).on_need()?;
        }
        Ok(Self(state))
    }

    pub(crate) fn is_started(&self) -> bool {
        matches!(*lock(&self.0), State::Running(_))
    }

    /// Waits for a watchdog that was told to stop, unless a waker that it calls is the caller.
    pub(crate) fn join(&mut self) {
        let state = mem::take(&mut *lock(&self.0));
        if let State::Running(own) = state
            && own.thread().id() != thread::current().id()
        {
            let _panic_was_reported = own.join();
        }
    }
}

impl Drop for WatchdogThread {
    /// The park holds the state, and the executor the park.
    fn drop(&mut self) {
        let _state = mem::take(&mut *lock(&self.0));
    }
}

wakeline_util::opaque_debug!(WatchdogThread);

impl State {
    fn start(shared: &SharedRef) -> io::Result<Self> {
        let shared = shared.clone();
        let watch = move || {
            let mut watchdog = Watchdog::new(&shared);
            while !shared.activity.is_stopped() {
                let timeout = watchdog.tick();
                watchdog.wait(timeout);
            }
        };
        threads::helper("wakeline-watch")
            .start(watch)
            .map(Self::Running)
    }

    fn on_need(&mut self) -> io::Result<()> {
        if let Self::Unneeded(shared) = self {
            *self = Self::start(shared)?;
        }
        Ok(())
    }
}

/// Whether the executor at this address is polling a task on this thread, and `waker` wakes that.
fn wakes_task_of(executor: usize, waker: &Waker) -> bool {
    let is_running = with_worker(|active| {
        active.is_some_and(|active| ptr::from_ref::<Shared>(&active.shared).addr() == executor)
    });
    is_running && context::with_task(|task| task.is_woken_by(waker)) == Some(true)
}
