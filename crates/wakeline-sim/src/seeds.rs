//! Running a test under many seeds, and one seed twice.

use std::{panic, thread};

use crate::builder::replayed_seed;
use crate::report::Failure;
use crate::{Builder, History, Result, Sim};

/// As much as a main thread usually has.
const STACK_SIZE: usize = 8 << 20;

impl Builder {
    /// Gives `test` a new simulation for each seed from 0 to `count - 1`, or only for
    /// `WAKELINE_SEED` if that is set. The test adds its hosts, and runs it.
    ///
    /// Each seed runs on a new thread, so that it inherits no thread-local state from the last.
    ///
    /// # Panics
    ///
    /// At the first seed for which `test` fails or panics, after printing its report.
    #[track_caller]
    pub fn for_each_seed<'a>(
        &self,
        count: u64,
        mut test: impl FnMut(&mut Sim<'a>) -> Result + Send,
    ) {
        let mut builder = self.clone();
        builder.0.seed = None;
        let replayed = replayed_seed();
        for seed in replayed
            .into_iter()
            .chain(0..if replayed.is_some() { 0 } else { count })
        {
            let failure = builder.on_new_thread(seed, |sim| {
                let error = test(sim).err()?;
                if !sim.has_reported.get() {
                    sim.print_report("the test failed");
                }
                Some(error.to_string())
            });
            if let Some(error) = failure {
                panic!("failed with seed {seed}; replay it with WAKELINE_SEED={seed}\n{error}");
            }
        }
    }

    /// Runs `test` twice under one seed, and returns its history if both runs had the same. The
    /// test may fail, if it fails the same way.
    ///
    /// # Errors
    ///
    /// If the runs differ. The error shows the first difference, and the events before it.
    ///
    /// # Panics
    ///
    /// If `test` does.
    pub fn check_determinism<'a>(
        &self,
        mut test: impl FnMut(&mut Sim<'a>) -> Result + Send,
    ) -> Result<History> {
        let (mut builder, seed) = (self.clone(), self.seed());
        builder.record_history(true);
        let mut run = || {
            builder.on_new_thread(seed, |sim| {
                let result = test(sim);
                sim.history().ending_with(&result)
            })
        };
        let (first, second) = (run(), run());
        match first.difference(&second) {
            Some(difference) => {
                Err(Failure(format!("two runs of seed {seed} differ {difference}")).into())
            }
            None => Ok(first),
        }
    }

    fn on_new_thread<'a, R: Send>(
        &self,
        seed: u64,
        run: impl FnOnce(&mut Sim<'a>) -> R + Send,
    ) -> R {
        let name = thread::current().name().unwrap_or("simulation").to_owned();
        let thread = thread::Builder::new().name(name).stack_size(STACK_SIZE);
        thread::scope(|scope| {
            let running = thread.spawn_scoped(scope, || run(&mut self.build_with(seed)));
            let running = running
                .unwrap_or_else(|error| panic!("could not start a simulation's thread: {error}"));
            running
                .join()
                .unwrap_or_else(|payload| panic::resume_unwind(payload))
        })
    }
}
