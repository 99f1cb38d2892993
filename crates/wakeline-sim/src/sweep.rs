//! Running a test under many seeds, on many threads, and explaining the first that fails.

use std::any::Any;
use std::fmt::Write;
use std::num::NonZero;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::str::FromStr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use wakeline_core::util::lock;

use crate::builder::variable;
use crate::shrink::{Selection, shrink};
use crate::trace::Trace;
use crate::{Builder, Result, Sim};

/// The descriptors that are left for each simulation which runs beside others.
#[cfg(unix)]
const DESCRIPTORS_EACH: u64 = 256;

/// A run that failed.
struct Failed {
    seed: u64,
    /// The error, or the panic's message.
    error: String,
    panic: Option<Box<dyn Any + Send>>,
    report: String,
    /// The faults of chaos that it had, and the report's lines on all faults.
    faults: Vec<u32>,
    fault_lines: String,
}

impl Failed {
    /// Whether the errors' first lines are the same, but for their numbers.
    fn is_like(&self, other: &Failed) -> bool {
        let words = |failed: &Failed| {
            let line = failed.error.lines().next().unwrap_or("");
            line.replace(|it: char| it.is_ascii_digit(), "")
        };
        words(self) == words(other)
    }
}

impl Builder {
    /// Gives `test` a new simulation for each seed from 0 to `count - 1`. The test adds its hosts,
    /// and runs it. `WAKELINE_SEEDS` picks another range, and `WAKELINE_SEED` a single seed.
    ///
    /// Seeds run on several [`threads`](Self::threads) at once. Each gets a new thread, so that it
    /// inherits no thread-local state.
    ///
    /// # Panics
    ///
    /// If `test` fails or panics. It first prints the report of the lowest seed that fails, and runs
    /// that seed again with fewer faults of chaos, to find those that matter.
    #[track_caller]
    pub fn for_each_seed<'a>(&self, count: u64, test: impl Fn(&mut Sim<'a>) -> Result + Sync) {
        let mut builder = self.clone();
        builder.0.seed = None;
        builder.0.holds_report = true;
        if let Some(seed) = variable("WAKELINE_SEED") {
            if let Some(failed) = builder.attempt(seed, &test) {
                eprintln!("{}", failed.report);
                failed.raise();
            }
            return;
        }
        let seeds = variable("WAKELINE_SEEDS").map_or(0..count, |it: Seeds| it.range(count));
        let mut untraced = builder.clone();
        untraced.0.is_traced = false;
        let failed = untraced.sweep(seeds.clone(), &test);
        if let Some(failed) = &failed {
            eprintln!("{}{}", failed.report, untraced.explain(failed, &test));
        }
        let shown = failed.as_ref().map(|it| it.seed).or(seeds.last());
        if let Some(seed) = shown.filter(|_| Trace::from_environment().is_some()) {
            builder.attempt(seed, &test);
        }
        if let Some(failed) = failed {
            failed.raise();
        }
    }

    /// Returns the failure of the lowest seed that fails.
    fn sweep<'a>(
        &self,
        seeds: Range<u64>,
        test: &(impl Fn(&mut Sim<'a>) -> Result + Sync),
    ) -> Option<Failed> {
        let seeds = Mutex::new(seeds);
        let failures = Mutex::new(Vec::new());
        // Seeds start in order, so all those below a failure have started by then.
        let next = || {
            let goes_on = lock(&failures).is_empty();
            goes_on.then(|| lock(&seeds).next())?
        };
        let work = || {
            while let Some(seed) = next() {
                let failed = self.attempt(seed, test);
                lock(&failures).extend(failed);
            }
        };
        let extra = ExtraThreads::take(self.0.threads);
        let name = thread::current().name().unwrap_or("simulation").to_owned();
        thread::scope(|scope| {
            for _ in 0..extra.0 {
                // If the system refuses a thread, the others do its share.
                let _ = thread::Builder::new()
                    .name(name.clone())
                    .spawn_scoped(scope, work);
            }
            work();
        });
        let failures = std::mem::take(&mut *lock(&failures));
        failures.into_iter().min_by_key(|failed| failed.seed)
    }

    fn attempt<'a>(
        &self,
        seed: u64,
        test: &(impl Fn(&mut Sim<'a>) -> Result + Sync),
    ) -> Option<Failed> {
        self.on_new_thread(seed, |sim| {
            let (error, panic) = match panic::catch_unwind(AssertUnwindSafe(|| test(sim))) {
                Ok(result) => (result.err()?.to_string(), None),
                Err(panic) => (message(&*panic).to_owned(), Some(panic)),
            };
            if !sim.has_reported.get() {
                sim.print_report(&format!("the test failed: {error}"));
            }
            let world = lock(&sim.world);
            Some(Failed {
                seed,
                error,
                panic,
                report: sim.held_report.take(),
                faults: world.log.faults.iter().filter_map(|it| it.number).collect(),
                fault_lines: world.log.fault_lines(),
            })
        })
    }

    /// Says which faults the failure needs, and how to replay it with only those.
    fn explain<'a>(
        &self,
        failed: &Failed,
        test: &(impl Fn(&mut Sim<'a>) -> Result + Sync),
    ) -> String {
        if failed.faults.is_empty() {
            return String::new();
        }
        let with = |faults: &[u32]| {
            let mut builder = self.clone();
            builder.0.only_faults = Some(Selection(faults.to_vec()));
            builder
                .attempt(failed.seed, test)
                .filter(|it| it.is_like(failed))
        };
        let fewest = shrink(failed.faults.clone(), |faults| with(faults).is_some());
        let Some(shrunk) = with(&fewest) else {
            return "\nthe failure did not repeat: `check_determinism` finds what differs".into();
        };
        let (kept, all) = (fewest.len(), failed.faults.len());
        let mut text = format!("\nit still fails with {kept} of the {all} faults of chaos:\n");
        let _ = write!(
            text,
            "{}replay that with WAKELINE_SEED={} WAKELINE_FAULTS={}",
            shrunk.fault_lines,
            failed.seed,
            Selection(fewest)
        );
        text
    }
}

impl Failed {
    #[track_caller]
    fn raise(self) -> ! {
        let Self { seed, error, .. } = self;
        if let Some(panic) = self.panic {
            panic::resume_unwind(panic);
        }
        panic!("failed with seed {seed}; replay it with WAKELINE_SEED={seed}\n{error}");
    }
}

fn message(panic: &(dyn Any + Send)) -> &str {
    let owned = panic.downcast_ref::<String>().map(String::as_str);
    owned
        .or(panic.downcast_ref::<&str>().copied())
        .unwrap_or("it panicked")
}

/// `WAKELINE_SEEDS`: a first seed, and perhaps an end.
struct Seeds(u64, Option<u64>);

impl Seeds {
    fn range(&self, count: u64) -> Range<u64> {
        self.0..self.1.unwrap_or(self.0.saturating_add(count))
    }
}

impl FromStr for Seeds {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        const EXPECTED: &str = "expected a range with a seed in it, such as 1000..2000 or 1000..";
        let number = |text: &str| {
            text.trim()
                .replace('_', "")
                .parse::<u64>()
                .or(Err(EXPECTED))
        };
        let (start, end) = text.split_once("..").ok_or(EXPECTED)?;
        let start = if start.is_empty() { 0 } else { number(start)? };
        let end = match end.strip_prefix('=') {
            Some(last) => Some(number(last)?.saturating_add(1)),
            None if end.is_empty() => None,
            None => Some(number(end)?),
        };
        let has_seed = end.is_none_or(|end| start < end);
        has_seed.then_some(Self(start, end)).ok_or(EXPECTED)
    }
}

/// The threads that a sweep has beside its caller's. By default the sweeps of a process share one
/// for each other core, since its tests run at once and share its descriptors.
struct ExtraThreads(usize);

static EXTRA_THREADS: AtomicUsize = AtomicUsize::new(0);

impl ExtraThreads {
    fn take(wanted: Option<NonZero<usize>>) -> Self {
        let most = thread::available_parallelism().map_or(1, NonZero::get);
        #[cfg(unix)]
        let most = rustix::process::getrlimit(rustix::process::Resource::Nofile)
            .current
            .map_or(most, |limit| {
                (limit / DESCRIPTORS_EACH).clamp(1, most as u64) as usize
            });
        let mut taken = 0;
        let _ = EXTRA_THREADS.fetch_update(Relaxed, Relaxed, |in_use| {
            taken = wanted.map_or(most.saturating_sub(in_use + 1), |it| it.get() - 1);
            Some(in_use + taken)
        });
        Self(taken)
    }
}

impl Drop for ExtraThreads {
    fn drop(&mut self) {
        EXTRA_THREADS.fetch_sub(self.0, Relaxed);
    }
}
