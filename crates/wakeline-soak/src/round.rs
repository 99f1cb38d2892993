//! One runtime, from its start to its shutdown.

use std::time::{Duration, Instant};
use std::{fmt, io, thread};

use anyhow::{Result, ensure};
use fastrand::Rng;
use wakeline::runtime::{Builder, Runtime, WarningKind};
use wakeline::sync::mpsc;

use crate::ledger::Ledger;
use crate::scenarios::Scenario;
use crate::stage::Stage;
use crate::watchdog::{self, PATIENCE};

/// Numbers of workers. `None` is the current-thread flavour.
pub(crate) const FLAVOURS: [Option<usize>; 5] = [None, Some(1), Some(2), Some(8), Some(64)];
const SCENARIOS_PER_ACTOR: usize = 12;

#[derive(Clone, Copy)]
pub(crate) struct Round {
    seed: u64,
    number: u64,
}

impl Round {
    pub(crate) fn new(seed: u64, number: u64) -> Self {
        Self { seed, number }
    }

    fn workers(self) -> Option<usize> {
        FLAVOURS[self.number as usize % FLAVOURS.len()]
    }

    fn ends_under_load(self) -> bool {
        self.number % 3 == 2
    }

    /// Returns how many values were accounted for.
    pub(crate) fn run(self) -> Result<usize> {
        let mut rng = Rng::with_seed(Rng::with_seed(self.seed).u64(..) ^ self.number);
        // A small pool queues its jobs, and refuses spare threads.
        let blocking_threads = [rng.usize(1..=8), 64][usize::from(rng.u8(..4) == 0)];
        let runtime = self.runtime(blocking_threads, &mut rng)?;
        watchdog::watch(self, Some(runtime.handle().clone()));
        let ledger = Ledger::new();
        let (stage, outsider) =
            Stage::new(runtime.handle().clone(), ledger.clone(), blocking_threads);

        self.play(&runtime, &stage, &mut rng)?;
        stage.close();
        drop(stage);
        if self.ends_under_load() && rng.bool() {
            runtime.shutdown_background();
        } else {
            drop(runtime);
        }

        let start = Instant::now();
        while let Some(origin) = ledger.outstanding() {
            let is_patient = start.elapsed() < PATIENCE / 2;
            ensure!(is_patient, "a value made at {origin} was never dropped");
            thread::sleep(Duration::from_micros(200));
        }
        outsider.join().expect("a panic would have ended the run");
        watchdog::watch(self, None);
        Ok(ledger.issued())
    }

    fn runtime(self, blocking_threads: usize, rng: &mut Rng) -> io::Result<Runtime> {
        let mut builder = match self.workers() {
            None => Builder::new_current_thread(),
            Some(_) => Builder::new_multi_thread(),
        };
        builder.worker_threads(self.workers().unwrap_or(1));
        builder.max_blocking_threads(blocking_threads);
        // A short life makes threads retire as jobs arrive.
        builder.thread_keep_alive(Duration::from_micros(rng.u64(50..5_000)));
        // Some rounds run without warnings, as a release build does by default.
        if rng.u8(..4) > 0 || cfg!(debug_assertions) {
            builder.deadlock_threshold(Duration::from_millis(20));
            builder.on_warning(|warning| {
                // A busy machine can stall any poll.
                if warning.kind() != WarningKind::LongPoll {
                    watchdog::fail(format_args!("a healthy load raised a warning: {warning}"));
                }
            });
        }
        builder.build()
    }

    /// Runs the actors to their end, or leaves them in full swing.
    fn play(self, runtime: &Runtime, stage: &Stage, rng: &mut Rng) -> Result<()> {
        let repertoire = Scenario::some(rng);
        let actors = [1, 2, 6, 24][rng.usize(..4)];
        let (finished, mut finishes) = mpsc::unbounded_channel();
        for _ in 0..actors {
            let script = (0..SCENARIOS_PER_ACTOR).map(|_| *rng.choice(&repertoire).unwrap());
            let script = script.collect();
            stage.spawn(act(stage.clone(), script, rng.fork(), finished.clone()));
        }
        drop(finished);
        let mut awaited = actors * SCENARIOS_PER_ACTOR;
        if self.ends_under_load() {
            awaited = rng.usize(..awaited / 2);
        }
        runtime.block_on(async {
            for _ in 0..awaited {
                ensure!(finishes.recv().await.is_some(), "an actor vanished");
            }
            Ok(())
        })?;
        if self.ends_under_load() {
            return Ok(());
        }
        drain(runtime)
    }
}

async fn act(stage: Stage, script: Vec<Scenario>, mut rng: Rng, done: mpsc::UnboundedSender<()>) {
    for scenario in script {
        match scenario.play(&stage, &mut rng).await {
            Ok(()) => watchdog::note_progress(),
            Err(_) if stage.is_closing() => return,
            Err(error) => watchdog::fail(format_args!("{scenario:?}: {error:#}")),
        }
        // Nobody listens once the runtime is being shut down.
        let _ = done.send(());
    }
}

/// Waits for the detached tasks to end, and for the runtime to let go of all that it held.
fn drain(runtime: &Runtime) -> Result<()> {
    let (metrics, start) = (runtime.metrics(), Instant::now());
    loop {
        let tasks = metrics.num_alive_tasks();
        let (timers, sources) = (metrics.num_timers(), metrics.num_io_sources());
        if tasks + timers + sources == 0 {
            return Ok(());
        }
        ensure!(
            start.elapsed() < PATIENCE / 2,
            "the work is done, but {tasks} tasks, {timers} timers and {sources} I/O sources remain"
        );
        runtime.block_on(async { wakeline::time::sleep(Duration::from_micros(200)).await });
    }
}

impl fmt::Display for Round {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`--seed {} --round {}`: ", self.seed, self.number)?;
        match self.workers() {
            None => f.write_str("current-thread")?,
            Some(workers) => write!(f, "{workers} worker(s)")?,
        }
        if self.ends_under_load() {
            f.write_str(", shut down under load")?;
        }
        Ok(())
    }
}
