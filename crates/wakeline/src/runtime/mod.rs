//! An executor, a reactor and a blocking pool, wired together.
//!
//! ```
//! use wakeline::runtime::Builder;
//!
//! let runtime = Builder::new_multi_thread().worker_threads(2).build()?;
//! let task = runtime.spawn(async { 6 * 7 });
//! assert_eq!(runtime.block_on(task)?, 42);
//! # std::io::Result::Ok(())
//! ```

mod builder;
#[cfg(feature = "tokio")]
mod tokio;

pub use builder::Builder;
#[cfg(feature = "prometheus")]
#[doc(inline)]
pub use wakeline_runtime::MetricsCollector;
#[cfg(feature = "console")]
#[doc(inline)]
pub use wakeline_runtime::ObserverGuard;
#[doc(inline)]
pub use wakeline_runtime::{
    Dump, EnterGuard, Handle, Runtime, RuntimeFlavor, RuntimeId, RuntimeMetrics, Spawner, TaskInfo,
    TaskState, TryCurrentError, WaitInfo, Warning, WarningKind, WorkerMetrics, for_each_seed,
};
#[doc(no_inline)]
pub use wakeline_runtime::{Observer, Outcome, Task, TaskKind, Wait};
