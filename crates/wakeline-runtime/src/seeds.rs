//! Running a test under many orders of its tasks.

use std::panic::{self, AssertUnwindSafe};
use std::process::{ExitCode, Termination};

use crate::environment;

/// Calls `test` with each seed from 0 up to `count`, or with `WAKELINE_SEED` alone if that is set.
///
/// `test` hands the seed to [`Builder::seed`](crate::Builder::seed). This is what
/// `#[wakeline::test(seeds = N)]` expands to.
///
/// # Panics
///
/// At the first seed for which `test` panics or returns an error, after printing that seed.
#[track_caller]
pub fn for_each_seed<T: Termination>(count: u64, mut test: impl FnMut(u64) -> T) {
    let (first, count) = match environment::parse("WAKELINE_SEED") {
        Ok(replayed) => replayed.map_or((0, count), |seed| (seed, 1)),
        Err(error) => panic!("{error}"),
    };
    for seed in (0..count).map(|offset| first + offset) {
        let replay = || format!("failed with seed {seed}; replay it with WAKELINE_SEED={seed}");
        match panic::catch_unwind(AssertUnwindSafe(|| test(seed).report())) {
            Ok(code) => assert!(code == ExitCode::SUCCESS, "{}", replay()),
            Err(payload) => {
                // Through the macro, so that the test harness captures it with the panic's message.
                eprintln!("{}", replay());
                panic::resume_unwind(payload);
            }
        }
    }
}
