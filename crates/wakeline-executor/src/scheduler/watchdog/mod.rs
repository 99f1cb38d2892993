//! The thread that notices a stuck worker, and finds another to do its job.
//!
//! A busy worker tells it nothing: it reads what workers publish anyway.

mod cpu_budget;
mod rounds;
mod stall;
mod thread;

use std::time::{Duration, Instant};

use self::rounds::Rounds;
pub(crate) use self::thread::WatchdogThread;
use super::shared::SharedRef;

/// An `Executor`'s tasks can't move, so its watchdog has only the poller to look after.
const EXECUTOR_TICK: Duration = Duration::from_millis(10);

pub(crate) struct Watchdog<'a> {
    shared: &'a SharedRef,
    rounds: Option<Rounds<'a>>,
    /// No worker is looking after the poller.
    pub(crate) covers_poller: bool,
}

impl<'a> Watchdog<'a> {
    pub(crate) fn new(shared: &'a SharedRef) -> Self {
        Self {
            shared,
            rounds: shared.crew().map(|crew| Rounds::new(shared, crew)),
            covers_poller: false,
        }
    }

    /// Checks the workers. Returns the time until the next tick, or `None` if the executor is idle.
    pub(crate) fn tick(&mut self) -> Option<Duration> {
        let shared = self.shared;
        // In this order: a worker that wakes after the `take` keeps us from going dormant.
        let busy = shared.activity.take() || !shared.is_idle();
        let has_unused_sleeper = shared.idle.has_sleepers() && shared.poller.is_free();
        self.covers_poller =
            shared.poller.take_neglected() || has_unused_sleeper || shared.is_vacant();
        let tick = self.rounds.as_mut().map_or(EXECUTOR_TICK, Rounds::make);
        // Slow polls would otherwise put the next look off for as long as dozens of them take.
        let awake = shared.workers.iter().filter(|worker| !worker.is_parked());
        awake.for_each(|worker| worker.interrupt());

        let dormant = !busy && shared.activity.try_go_dormant();
        (!dormant).then_some(tick)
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
}
