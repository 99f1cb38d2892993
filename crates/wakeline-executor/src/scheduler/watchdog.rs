//! The thread that notices a stuck worker, and covers for it.
//!
//! A busy worker tells it nothing: it reads what workers publish anyway.

use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{io, mem};

use super::run::LARGEST_THEFT;
use super::shared::{Shared, SharedRef};

/// A worker is found to be stuck within two ticks.
const TICK: Duration = Duration::from_millis(10);

/// The owner's handle to the thread.
#[derive(Debug, Default)]
pub(crate) struct WatchdogThread(Option<JoinHandle<()>>);

impl WatchdogThread {
    pub(crate) fn start(shared: &SharedRef) -> io::Result<Self> {
        let shared = shared.clone();
        let watch = move || {
            let mut watchdog = Watchdog::new(&shared);
            while !shared.activity.is_stopped() {
                let timeout = watchdog.tick();
                watchdog.wait(timeout);
            }
        };
        let thread = wakeline_util::threads::helper("wakeline-watch").start(watch)?;
        Ok(Self(Some(thread)))
    }

    pub(crate) fn is_started(&self) -> bool {
        self.0.is_some()
    }

    /// Waits for a watchdog that was told to stop, unless a waker that it calls is the caller.
    pub(crate) fn join(&mut self) {
        let is_other = |own: &mut JoinHandle<()>| own.thread().id() != thread::current().id();
        if let Some(thread) = self.0.take_if(is_other) {
            let _panic_was_reported = thread.join();
        }
    }
}

pub(crate) struct Watchdog<'a> {
    shared: &'a Shared,
    /// For each worker, the polls that it had begun at the last tick.
    polls: Vec<u64>,
    /// No worker is looking after the poller.
    pub(crate) covers_poller: bool,
}

impl<'a> Watchdog<'a> {
    pub(crate) fn new(shared: &'a Shared) -> Self {
        Self {
            shared,
            polls: vec![0; shared.workers.len()],
            covers_poller: false,
        }
    }

    /// Checks the workers. Returns the time until the next tick, or `None` if the executor is idle.
    pub(crate) fn tick(&mut self) -> Option<Duration> {
        let shared = self.shared;
        // In this order: a worker that wakes after the `take` keeps us from going dormant.
        let busy = shared.activity.take() || !shared.is_idle();
        self.covers_poller = shared.poller.take_neglected() || shared.is_vacant();
        (0..shared.workers.len()).for_each(|index| self.check_worker(index));
        // Slow polls would otherwise put maintenance off for as long as dozens of them take.
        shared.interrupt_workers();

        let dormant = !busy && shared.activity.try_go_dormant();
        (!dormant).then_some(TICK)
    }

    /// Waits until the timeout or an unpark: in the poller, if no worker can look after that.
    pub(crate) fn wait(&self, timeout: Option<Duration>) {
        let (shared, parker) = (self.shared, &self.shared.activity.watchdog);
        let deadline = timeout.map(|timeout| Instant::now() + timeout);
        let (mut covers, mut unparked) = (self.covers_poller, false);
        loop {
            // A sleeper that is woken finds no task, and goes back to sleep in the free poller.
            if covers && shared.idle.sleepers() > 0 {
                shared.notify();
                covers = false;
            }
            covers &= !shared.poller.is_wanted();
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            if unparked || left == Some(Duration::ZERO) {
                return;
            }
            unparked = match covers.then(|| shared.poller.take_for_watchdog()) {
                Some(Some(poller)) => parker.park_in_poller(|| poller.park(left)),
                _ => parker.park(left),
            };
        }
    }

    fn check_worker(&mut self, index: usize) {
        let polls = self.shared.workers[index].polling.polls();
        // It is in one long poll, or it has no thread since a `block_in_place`.
        if mem::replace(&mut self.polls[index], polls) == polls {
            evacuate(self.shared, index);
        }
    }
}

/// Moves a stuck worker's queue to the channel. Idle workers would steal it, but busy ones don't.
fn evacuate(shared: &Shared, index: usize) {
    if let Some(stealer) = &shared.workers[index].stealer
        && shared.workers.len() > 1
    {
        let (batches, mut tasks) = (stealer.len().div_ceil(LARGEST_THEFT), Vec::new());
        for _ in (0..batches).take_while(|_| !shared.is_closing()) {
            stealer.steal(|_| LARGEST_THEFT, &mut tasks);
            tasks.drain(..).for_each(|task| shared.send(task, None));
        }
    }
}
