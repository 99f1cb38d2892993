//! Building, entering and shutting down a runtime.
//!
//! A runtime from here is a wakeline runtime, and so is whatever [`Handle::current`] returns.

mod builder;
#[cfg(all(tokio_unstable, feature = "taskdump"))]
pub mod dump;
mod handle;
mod local;
mod metrics;
mod owner;
mod park_hooks;
pub(crate) mod settings;
#[cfg(tokio_unstable)]
mod unstable;

pub use builder::Builder;
#[cfg(all(tokio_unstable, feature = "taskdump"))]
pub use dump::Dump;
pub use handle::{Handle, TryCurrentError};
pub use local::{LocalOptions, LocalRuntime};
pub use metrics::RuntimeMetrics;
pub use owner::Runtime;
#[cfg(all(tokio_unstable, feature = "tracing"))]
pub(crate) use unstable::spans::JobSpan;
#[cfg(tokio_unstable)]
pub use unstable::{
    HistogramConfiguration, HistogramScale, InvalidHistogramConfiguration, LogHistogram,
    LogHistogramBuilder, RngSeed, TaskMeta, UnhandledPanic,
};
#[doc(inline)]
pub use wakeline_runtime::{EnterGuard, RuntimeFlavor, RuntimeId as Id};

/// The index of the worker that the calling thread is running, as [`RuntimeMetrics`] counts them.
pub fn worker_index() -> Option<usize> {
    wakeline_executor::worker_index()
}

/// Whether an I/O operation failed because its runtime has shut down.
pub fn is_rt_shutdown_err(err: &std::io::Error) -> bool {
    wakeline_reactor::ShutDown::is_cause_of(err)
}
