//! Running one seed on a thread of its own, and twice.

use std::{panic, thread};

use crate::report::Failure;
use crate::{Builder, History, Result, Sim};

/// As much as a main thread usually has.
const STACK_SIZE: usize = 8 << 20;

impl Builder {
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

    pub(crate) fn on_new_thread<'a, R: Send>(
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
