//! The settings of an executor or a pool.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use wakeline_core::{Observer, Park, ThreadSource};
use wakeline_diagnostics::{Settings, Warning};

use crate::scheduler::order::Intervals;

/// Settings for [`Executor::with_config`](crate::Executor::with_config) and
/// [`Pool::with_config`](crate::Pool::with_config).
#[derive(Clone)]
pub struct Config {
    pub(crate) park: Option<Arc<dyn Park>>,
    pub(crate) observers: Vec<Arc<dyn Observer>>,
    pub(crate) diagnosis: Settings,
    pub(crate) seed: Option<u64>,
    pub(crate) intervals: Intervals,
    pub(crate) spare_threads: Option<bool>,
    pub(crate) spare_source: Option<Arc<dyn ThreadSource>>,
}

impl Config {
    /// No park, no observer, no warnings and no seed.
    pub fn new() -> Self {
        Self {
            park: None,
            observers: Vec::new(),
            diagnosis: Settings::default(),
            seed: None,
            intervals: Intervals::DEFAULT,
            spare_threads: None,
            spare_source: None,
        }
    }

    /// Makes idle workers wait in `park`, and busy ones look into it now and then.
    pub fn park(&mut self, park: impl Park) -> &mut Self {
        self.park = Some(Arc::new(park));
        self
    }

    /// Adds an observer.
    pub fn observer(&mut self, observer: impl Observer) -> &mut Self {
        self.observers.push(Arc::new(observer));
        self
    }

    /// Looks for blocked workers, lost wake-ups and deadlocks, and tells `hook` of each cause once.
    ///
    /// Any thread may call the hook, which should return soon.
    pub fn on_warning(&mut self, hook: impl Fn(&Warning) + Send + Sync + 'static) -> &mut Self {
        self.diagnosis.hook = Some(Arc::new(hook));
        self
    }

    /// Whether [`seed`](Self::seed) was called.
    #[doc(hidden)]
    pub fn is_seeded(&self) -> bool {
        self.seed.is_some()
    }

    /// All the settings of the executor's monitor, which raises its warnings.
    pub fn diagnosis(&mut self) -> &mut Settings {
        &mut self.diagnosis
    }

    /// Sets how long one poll may run before it is warned of. The default is 100 ms.
    pub fn long_poll_threshold(&mut self, threshold: Duration) -> &mut Self {
        self.diagnosis.long_poll = threshold;
        self
    }

    /// Makes an [`Executor`](crate::Executor) pick among its ready tasks at random, as `seed`
    /// dictates. If its park then reports a stall, it panics with a dump in place of hanging.
    pub fn seed(&mut self, seed: u64) -> &mut Self {
        self.seed = Some(seed);
        self
    }

    /// Says whether a [`Pool`](crate::Pool) replaces a worker that blocks or computes for long. By
    /// default it does if it has more than one. `block_in_place` gets a spare thread either way.
    pub fn spare_threads(&mut self, enabled: bool) -> &mut Self {
        self.spare_threads = Some(enabled);
        self
    }

    /// Has a pool borrow its spare threads from `source`. By default it starts up to 512 itself.
    pub fn spare_threads_from(&mut self, source: Arc<dyn ThreadSource>) -> &mut Self {
        self.spare_source = Some(source);
        self
    }

    /// Sets the most polls between a busy worker's looks into its park. The default is 64.
    pub fn event_interval(&mut self, polls: u32) -> &mut Self {
        self.intervals.poller = polls.max(1).into();
        self
    }

    /// Sets the most polls between a busy worker's looks for tasks from other threads. The default
    /// is 16.
    pub fn channel_interval(&mut self, polls: u32) -> &mut Self {
        self.intervals.channel = polls.max(1).into();
        self
    }
}

impl Default for Config {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config")
            .field("diagnosis", &self.diagnosis)
            .field("seed", &self.seed)
            .finish_non_exhaustive()
    }
}
