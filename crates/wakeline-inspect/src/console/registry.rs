//! The runtimes that the endpoint shows.

use std::fmt;
use std::sync::{Arc, Mutex, Weak};

use wakeline_core::util::lock;
use wakeline_executor::ObserverGuard;
use wakeline_trace::Timeline;

use crate::metrics::{PollTimer, Sample, Source};

static RUNTIMES: Mutex<Vec<Arc<Runtime>>> = Mutex::new(Vec::new());

pub(super) struct Runtime {
    pub(super) source: Box<dyn Source>,
    /// Shared by the clients that want one, and detached when the last of them leaves.
    timer: Mutex<Weak<PollTimer>>,
    /// It feeds the flight recorder from its start to its end.
    is_always_recorded: bool,
    recorder: Mutex<Option<ObserverGuard>>,
}

/// Keeps a runtime in the console's sight.
pub struct Registration(Arc<Runtime>);

pub fn register(source: impl Source, is_always_recorded: bool) -> Registration {
    let runtime = Arc::new(Runtime {
        source: Box::new(source),
        timer: Mutex::default(),
        is_always_recorded,
        recorder: Mutex::default(),
    });
    lock(&RUNTIMES).push(runtime.clone());
    Registration(runtime)
}

/// Oldest first.
pub(super) fn runtimes() -> Vec<Arc<Runtime>> {
    lock(&RUNTIMES).clone()
}

impl Runtime {
    /// Starts or stops feeding the flight recorder.
    pub(super) fn record(&self, is_on: bool) {
        let mut recorder = lock(&self.recorder);
        if !is_on {
            *recorder = None;
        } else if !self.is_always_recorded {
            let attach = || {
                self.source
                    .executor()
                    .attach_observer(Timeline::of_process())
            };
            recorder.get_or_insert_with(attach);
        }
    }

    pub(super) fn is_recorded(&self) -> bool {
        self.is_always_recorded || lock(&self.recorder).is_some()
    }

    pub(super) fn time_polls(&self) -> Arc<PollTimer> {
        let mut shared = lock(&self.timer);
        let start = || Arc::new(PollTimer::start(self.source.executor()));
        let timer = shared.upgrade().unwrap_or_else(start);
        *shared = Arc::downgrade(&timer);
        timer
    }

    /// The timer, if some client has one running.
    pub(super) fn timer(&self) -> Option<Arc<PollTimer>> {
        lock(&self.timer).upgrade()
    }

    pub(super) fn sample(&self) -> Sample {
        let mut sample = self.source.sample();
        if let Some(timer) = self.timer() {
            timer.add_to(&mut sample);
        }
        sample
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        lock(&RUNTIMES).retain(|other| !Arc::ptr_eq(other, &self.0));
    }
}

impl fmt::Debug for Registration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Registration").finish_non_exhaustive()
    }
}
