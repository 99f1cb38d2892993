//! What `--cfg tokio_unstable` adds to a runtime. All of it comes from observers of the executor.

mod builder;
mod histogram;
#[cfg(feature = "schedule-latency")]
mod latency;
mod metrics;
mod per_task;
mod recorder;
#[cfg(feature = "tracing")]
pub(super) mod spans;

use std::hash::{DefaultHasher, Hasher};
use std::marker::PhantomData;
use std::panic::Location;
use std::time::Duration;

pub(super) use builder::Options;
pub use histogram::{
    HistogramConfiguration, HistogramScale, InvalidHistogramConfiguration, LogHistogram,
    LogHistogramBuilder,
};
pub(crate) use recorder::Recorder;

use crate::task::Id;

/// The task that a hook, such as [`Builder::on_task_spawn`](super::Builder::on_task_spawn), is
/// called for.
#[derive(Debug)]
pub struct TaskMeta<'a> {
    id: Id,
    spawned_at: &'static Location<'static>,
    #[cfg_attr(not(feature = "schedule-latency"), expect(dead_code))]
    schedule_latency: Option<Duration>,
    task: PhantomData<&'a ()>,
}

impl TaskMeta<'_> {
    /// The task's id.
    pub fn id(&self) -> Id {
        self.id
    }

    /// The call that spawned the task.
    pub fn spawned_at(&self) -> &'static Location<'static> {
        self.spawned_at
    }
}

/// What a task's panic does to its runtime, besides reaching the task's `JoinHandle`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum UnhandledPanic {
    /// Nothing. This is the default.
    Ignore,
    /// The other tasks are cancelled, and `block_on` panics from then on.
    ShutdownRuntime,
}

impl UnhandledPanic {
    pub(crate) fn stops(&self) -> bool {
        matches!(self, Self::ShutdownRuntime)
    }
}

/// A seed for the random choices of a runtime's tasks, such as which branch `select!` tries first.
#[derive(Clone, Debug)]
pub struct RngSeed(u64);

impl RngSeed {
    /// The same bytes give the same seed, within one build of a program.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let mut hasher = DefaultHasher::new();
        hasher.write(bytes);
        Self(hasher.finish())
    }
}
