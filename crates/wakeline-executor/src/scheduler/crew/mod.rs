//! A pool's workers and their threads: the [`Roster`] under its lock, and acting on what it says.

pub(crate) mod roster;
mod sites;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};
use std::{iter, mem};

use wakeline_core::{ThreadSource, contain_panic};

use self::roster::{Admission, Assignment, Call, Duty, Errand, Roster};
use self::sites::Sites;
use super::os::Thread;
use super::shared::{Runnable, Shared, SharedRef, Worker};
use crate::primitives::{AtomicU64, Condvar, Mutex, MutexGuard, lock, wait};

pub(crate) struct Crew {
    state: Mutex<State>,
    seat_vacated: Condvar,
    /// Lends the spares their threads.
    pub(super) source: Arc<dyn ThreadSource>,
    /// Whether any long poll frees a place, and not only `block_in_place`.
    pub(super) has_spares: bool,
    /// The cores that lasting load may use, if those are fewer than the machine has.
    pub(super) cap: Option<usize>,
    /// The worker whose tasks have most need of another, as of the watchdog's last tick.
    victim: AtomicU64,
    pub(crate) sites: Sites,
}

pub(crate) struct State {
    pub(super) roster: Roster<Runnable>,
    /// One for each worker that has ever had a thread, or is about to.
    seats: Vec<Seat>,
    /// What threads that have left their seats had used in them.
    cpu_time: Duration,
}

enum Seat {
    Vacant(Box<Worker>),
    Taken(Occupant),
}

struct Occupant {
    id: ThreadId,
    /// Its thread, and the CPU time which that had used before.
    thread: Option<(Thread, Duration)>,
}

impl Occupant {
    fn this_thread() -> Self {
        Self {
            id: thread::current().id(),
            thread: Thread::current().and_then(|thread| Some((thread, thread.cpu_time()?))),
        }
    }

    fn cpu_time(&self) -> Duration {
        let used = |(thread, before): (Thread, _)| thread.cpu_time()?.checked_sub(before);
        self.thread.and_then(used).unwrap_or_default()
    }
}

/// Without a cap, this many polls may compute beside a full set of workers on duty.
const EXTRA_COMPUTING: usize = 16;

impl Crew {
    pub(super) fn new(
        workers: Vec<Worker>,
        source: Arc<dyn ThreadSource>,
        has_spares: bool,
        cap: Option<usize>,
    ) -> Self {
        let count = workers.len();
        let extra = cap.map_or(EXTRA_COMPUTING, |cores| cores.div_ceil(4));
        let mut roster = Roster::new(count, count + extra);
        roster.set_rationed(!has_spares);
        let seats = workers.into_iter().map(Box::new).map(Seat::Vacant);
        Self {
            state: Mutex::new(State {
                roster,
                seats: seats.collect(),
                cpu_time: Duration::ZERO,
            }),
            seat_vacated: Condvar::default(),
            source,
            has_spares,
            cap,
            victim: AtomicU64::new(0),
            sites: Sites::default(),
        }
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Changes the roster, and then does what that calls for: fetches workers for free places, and
    /// requeues a task whose errand could now begin.
    pub(super) fn edit<R>(&self, shared: &SharedRef, edit: impl FnOnce(&mut State) -> R) -> R {
        let mut state = self.lock();
        let result = edit(&mut state);
        let calls = Vec::from_iter(iter::from_fn(|| state.roster.call()));
        let released = state.roster.release();
        let is_drained = state.roster.is_drained();
        drop(state);
        if is_drained {
            shared.poller.on_shutdown();
        }
        for call in calls {
            match call {
                Call::Reserve(index) => shared.unpark(index),
                Call::Spare(index) if self.fetch_spare(shared, index) => {}
                Call::Spare(index) => {
                    self.lock().roster.refuse(index);
                    // The watchdog calls again. Until then a sleeper will have to do.
                    shared.notify();
                }
            }
        }
        if let Some(task) = released {
            shared.send(task, None);
        }
        result
    }

    /// Returns false if there is no thread for it.
    fn fetch_spare(&self, shared: &SharedRef, index: usize) -> bool {
        let own = shared.clone();
        let job = Box::new(move || super::thread::serve(&own, index));
        let mut is_running = false;
        // Starting a thread runs the program's hooks.
        contain_panic(|| is_running = self.source.clone().try_run(job));
        is_running
    }

    /// Gives a worker to this thread. A spare has yet to check in.
    pub(crate) fn take_seat(&self, shared: &Shared, index: usize) -> Worker {
        let occupant = Seat::Taken(Occupant::this_thread());
        let mut state = self.lock();
        state.add_seats_up_to(shared, index);
        if index >= shared.workers.regulars() {
            shared.workers[index].recall();
        }
        let seat = mem::replace(&mut state.seats[index], occupant);
        shared.workers.set_reach(state.reach());
        match seat {
            Seat::Vacant(worker) => *worker,
            Seat::Taken(_) => unreachable!("a worker has one thread at a time"),
        }
    }

    /// Takes a worker back, whose lanes are empty. Returns whether it was the last with a thread.
    pub(super) fn vacate(&self, shared: &Shared, worker: Worker) -> bool {
        let index = worker.index;
        let seat = Seat::Vacant(Box::new(worker));
        let mut state = self.lock();
        if let Seat::Taken(occupant) = mem::replace(&mut state.seats[index], seat) {
            state.cpu_time += occupant.cpu_time();
        }
        state.roster.vacate(index);
        shared.workers.set_reach(state.reach());
        let was_last = state.occupants().next().is_none();
        if was_last {
            self.seat_vacated.notify_all();
        }
        was_last
    }

    /// Waits until no worker has a thread, and returns whether that came in time.
    pub(crate) fn wait_until_vacant(&self, deadline: Option<Instant>) -> bool {
        let mut state = self.lock();
        while state.occupants().next().is_some() {
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            if left == Some(Duration::ZERO) {
                return false;
            }
            state = wait(&self.seat_vacated, state, left);
        }
        true
    }

    /// Whether the calling thread has one of the workers.
    pub(crate) fn includes_this_thread(&self) -> bool {
        let here = thread::current().id();
        self.lock().occupants().any(|occupant| occupant.id == here)
    }

    /// See [`Roster::step_aside`].
    pub(crate) fn step_aside(&self, shared: &SharedRef, index: usize, duty: Duty) -> Duty {
        shared.workers[index].recall();
        self.edit(shared, |state| state.roster.step_aside(index, duty))
    }

    pub(crate) fn come_back(&self, shared: &SharedRef, index: usize, before: Duty) {
        self.edit(shared, |state| state.roster.come_back(index, before));
    }

    /// Leaves a task to a spare. If there is none, returns a task for this worker to poll aside.
    pub(super) fn send_on_errand(
        &self,
        shared: &SharedRef,
        index: usize,
        errand: Errand,
        task: Runnable,
    ) -> Option<Runnable> {
        let remote = &shared.workers[index];
        let is_free = remote.stealable() == 0;
        let task = match self.edit(shared, |state| {
            state.roster.admit(index, is_free, errand, task)
        }) {
            Admission::Wait => return None,
            Admission::Call(spare) if self.fetch_spare(shared, spare) => return None,
            Admission::Call(spare) => self.edit(shared, |state| {
                state.roster.refuse(spare);
                state.roster.begin(index, errand)
            })?,
            Admission::Poll(task) => task,
        };
        remote.recall();
        shared.find_poller_a_sleeper();
        Some(task)
    }

    /// Also returns whether others have stood in for the worker.
    pub(super) fn check_in(
        &self,
        shared: &SharedRef,
        index: usize,
    ) -> (Assignment<Runnable>, bool) {
        self.edit(shared, |state| {
            let was_covered = state.roster.is_fully_staffed();
            (state.roster.check_in(index), was_covered)
        })
    }

    pub(super) fn duty(&self, index: usize) -> Duty {
        self.lock().roster.duties()[index]
    }

    pub(super) fn victim(&self) -> usize {
        self.victim.load(Relaxed) as usize
    }

    pub(super) fn set_victim(&self, index: usize) {
        if self.victim() != index {
            self.victim.store(index as u64, Relaxed);
        }
    }
}

impl State {
    pub(crate) fn add_seats_up_to(&mut self, shared: &Shared, index: usize) {
        while self.seats.len() <= index {
            let worker = shared.workers.add_spare();
            self.seats.push(Seat::Vacant(Box::new(worker)));
        }
    }

    /// No worker from this index on has a thread.
    pub(super) fn reach(&self) -> usize {
        self.roster.duties().len().min(self.seats.len())
    }

    fn occupant(&self, index: usize) -> Option<&Occupant> {
        match &self.seats[index] {
            Seat::Taken(occupant) => Some(occupant),
            Seat::Vacant(_) => None,
        }
    }

    fn occupants(&self) -> impl Iterator<Item = &Occupant> {
        (0..self.seats.len()).filter_map(|index| self.occupant(index))
    }

    pub(super) fn thread(&self, index: usize) -> Option<Thread> {
        Some(self.occupant(index)?.thread?.0)
    }

    /// What all the workers have used so far.
    pub(super) fn cpu_time(&self) -> Duration {
        self.cpu_time + self.occupants().map(Occupant::cpu_time).sum::<Duration>()
    }
}
