//! The thread that notices a stuck worker, and covers for it.
//!
//! Workers tell it nothing: it reads what they publish anyway, so it costs a busy worker no system
//! call. It ticks only while some worker is awake.

use std::io;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use wakeline_core::{Polling, ThreadStarter};

use super::Shared;
use super::queue::persist;
use super::worker::WorkerView;
use crate::diagnostics::{Count, CycleSearch};

/// A worker is found to be stuck within two ticks.
const TICK: Duration = Duration::from_millis(10);
const SHORTEST_TICK: Duration = Duration::from_millis(1);

/// The owner's handle to the thread.
#[derive(Debug, Default)]
pub(crate) struct Watchdog(Option<JoinHandle<()>>);

impl Watchdog {
    pub(crate) fn start(shared: &Arc<Shared>) -> io::Result<Self> {
        let shared = shared.clone();
        let thread = ThreadStarter::named("wakeline-watch").start(move || watch(&shared))?;
        Ok(Self(Some(thread)))
    }

    /// Waits for a watchdog that was told to stop, unless its own warning hook is the caller.
    pub(crate) fn join(&mut self) {
        if let Some(thread) = self
            .0
            .take_if(|own| own.thread().id() != thread::current().id())
        {
            let _panic_was_reported = thread.join();
        }
    }
}

/// A poll that was seen at the last tick, and for how long it has been seen.
#[derive(Clone, Default)]
struct Sighting {
    poll: Option<Polling>,
    running_for: Duration,
    warned: bool,
}

fn watch(shared: &Shared) {
    let threshold = shared.warnings.as_ref().map(|warnings| warnings.long_poll);
    let tick = threshold.map_or(TICK, |threshold| (threshold / 4).clamp(SHORTEST_TICK, TICK));
    let mut sightings = vec![Sighting::default(); shared.workers.len()];
    let mut cycles = CycleSearch::new();
    let mut chores = shared.total(Count::Chores);
    let mut neglected = false;
    let mut polls = shared.polls();
    let mut last_tick = Instant::now();
    let mut quiet = false;

    while shared
        .idle
        .rest(tick, neglected, || quiet && polls == shared.polls())
    {
        // If this thread was held up, the whole process may have been. That is not a task's fault.
        let passed = last_tick.elapsed().min(2 * tick);
        last_tick = Instant::now();
        for (worker, sighting) in shared.workers.iter().zip(&mut sightings) {
            check(shared, worker, sighting, passed);
        }
        let (chores_before, polls_before) = (chores, polls);
        (chores, polls) = (shared.total(Count::Chores), shared.polls());
        neglected = chores == chores_before;
        let searched = shared
            .warnings
            .as_ref()
            .is_none_or(|warnings| cycles.run(shared, warnings, polls));
        quiet = searched && polls == polls_before;
        // Slow polls would otherwise put the chores off for as long as dozens of them take.
        shared.interrupt_workers();
    }
}

fn check(shared: &Shared, worker: &WorkerView, sighting: &mut Sighting, passed: Duration) {
    let poll = worker.polling.read();
    let Some(stuck) = poll.filter(|_| poll == sighting.poll) else {
        *sighting = Sighting {
            poll,
            ..Sighting::default()
        };
        return;
    };
    evacuate(shared, worker);
    sighting.running_for += passed;
    if let Some(warnings) = &shared.warnings
        && !sighting.warned
        && sighting.running_for >= warnings.long_poll
    {
        sighting.warned = true;
        warnings.long_poll(shared, stuck);
    }
}

/// Moves a stuck worker's queue to the channel. Idle workers would steal it, but busy ones don't.
fn evacuate(shared: &Shared, worker: &WorkerView) {
    let Some(stealer) = worker.stealer.as_ref().filter(|_| shared.workers.len() > 1) else {
        return;
    };
    if shared.is_closing() {
        return;
    }
    for job in (0..stealer.len()).map_while(|_| persist(|| stealer.steal())) {
        shared.send(job);
    }
}
