//! A pool's threads. There are more of them than workers after a `block_in_place`.

use std::cell::Cell;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};
use std::{io, mem, ptr};

use wakeline_core::ThreadStarter;

use crate::Handle;
use crate::primitives::{Condvar, Mutex, lock, wait};
use crate::scheduler::worker::{self, Sitting, Worker};
use crate::scheduler::{Shared, run};

/// How long a thread with no worker waits for one before it exits.
const KEEP_ALIVE: Duration = Duration::from_secs(10);

thread_local!(static MEMBER_OF: Cell<*const Crew> = const { Cell::new(ptr::null()) });

pub(crate) struct Crew {
    starter: ThreadStarter,
    /// Taken before the lock of the seats, where both are needed.
    state: Mutex<State>,
    worker_vacated: Condvar,
    thread_left: Condvar,
}

#[derive(Default)]
struct State {
    threads: usize,
    /// Threads that wait for a worker, or are starting and will.
    spare: usize,
    handles: Vec<JoinHandle<()>>,
}

impl Crew {
    pub(crate) fn new(starter: ThreadStarter) -> Self {
        Self {
            starter,
            state: Mutex::default(),
            worker_vacated: Condvar::new(),
            thread_left: Condvar::new(),
        }
    }

    fn of(shared: &Shared) -> &Self {
        shared.seats.crew.as_ref().expect("a pool has a crew")
    }
}

/// One of the crew's `threads`, which is given back however the thread ends or fails to start.
struct Member {
    shared: Arc<Shared>,
    spare: bool,
}

pub(super) fn start_thread(shared: &Arc<Shared>) -> io::Result<()> {
    let crew = Crew::of(shared);
    let mut state = lock(&crew.state);
    state.threads += 1;
    state.spare += 1;
    drop(state);
    let member = Member {
        shared: shared.clone(),
        spare: true,
    };
    let handle = crew.starter.start(move || member.work())?;
    let mut state = lock(&crew.state);
    state.handles.retain(|handle| !handle.is_finished());
    state.handles.push(handle);
    Ok(())
}

/// Leaves `worker` to a spare thread. Returns false if there is none, and one has to be started.
pub(super) fn vacate(shared: &Shared, worker: Worker) -> bool {
    let crew = Crew::of(shared);
    let state = lock(&crew.state);
    shared.seats.give_back(worker);
    let covered = state.spare >= shared.seats.lock().vacant.len();
    drop(state);
    crew.worker_vacated.notify_one();
    covered
}

/// Waits for the threads of a closing pool. Returns false if some are still running.
pub(super) fn dismiss(shared: &Shared, timeout: Option<Duration>) -> bool {
    let crew = Crew::of(shared);
    let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    let mut state = lock(&crew.state);
    crew.worker_vacated.notify_all();
    // A thread in `block_in_place` may drop its own pool, whose workers then wait for its task.
    if MEMBER_OF.get() == ptr::from_ref(crew) {
        return false;
    }
    while state.threads > 0 {
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        if left == Some(Duration::ZERO) {
            return false;
        }
        state = wait(&crew.thread_left, state, left);
    }
    let handles = mem::take(&mut state.handles);
    drop(state);
    handles.into_iter().for_each(|handle| drop(handle.join()));
    true
}

impl Member {
    fn work(mut self) {
        MEMBER_OF.set(Crew::of(&self.shared));
        let handle = Handle {
            shared: self.shared.clone(),
        };
        let _current = handle.enter();
        while let Some(worker) = self.wait_for_worker() {
            let _sitting = Sitting::new(&self.shared, worker);
            run::serve(&self.shared, || false);
            if worker::with(|_| ()).is_some() {
                run::wind_down(&self.shared);
            }
        }
    }

    fn wait_for_worker(&mut self) -> Option<Worker> {
        let crew = Crew::of(&self.shared);
        let deadline = Instant::now() + KEEP_ALIVE;
        let mut state = lock(&crew.state);
        state.spare += usize::from(!mem::take(&mut self.spare));
        loop {
            let worker = self.shared.seats.lock().vacant.pop();
            let left = deadline.saturating_duration_since(Instant::now());
            if worker.is_some() || left.is_zero() || self.shared.is_closing() {
                state.spare -= 1;
                return worker;
            }
            state = wait(&crew.worker_vacated, state, Some(left));
        }
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        let crew = Crew::of(&self.shared);
        let mut state = lock(&crew.state);
        state.spare -= usize::from(self.spare);
        state.threads -= 1;
        let last = state.threads == 0;
        drop(state);
        if self.shared.is_closing() {
            // The workers may be waiting for a task that this thread has just finished.
            self.shared.idle.wake_all();
        }
        if last {
            // Not sooner: a stuck poll may need the watchdog to turn the park before it can end.
            self.shared.idle.stop_watchdog();
            crew.thread_left.notify_all();
        }
    }
}
