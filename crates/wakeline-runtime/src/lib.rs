//! An executor, a reactor and a blocking pool, started together and shut down in order.
//!
//! The executor knows nothing of timers and sockets, and the reactor nothing of tasks. This layer
//! parks the one in the other, and makes both current on each of its threads.
//!
//! ```
//! use wakeline_runtime::Builder;
//!
//! let runtime = Builder::new_multi_thread().worker_threads(2).build()?;
//! let task = runtime.spawn(async { 6 * 7 });
//! assert_eq!(runtime.block_on(task)?, 42);
//! # std::io::Result::Ok(())
//! ```

#![forbid(unsafe_code)]

mod builder;
#[cfg(feature = "prometheus")]
mod collector;
#[cfg(feature = "console")]
mod console;
#[cfg(all(unix, feature = "signal"))]
mod dump_signal;
mod environment;
mod handle;
mod hook;
#[cfg(feature = "inspect")]
mod inspection;
mod local_set;
mod metrics;
mod recording;
mod runtime;
mod seeds;
#[cfg(feature = "inspect")]
mod stall;
pub mod task;
mod threads;

pub use builder::Builder;
#[cfg(feature = "prometheus")]
pub use collector::MetricsCollector;
pub use handle::{EnterGuard, Handle, RuntimeFlavor, RuntimeId};
pub use hook::ContextHook;
pub use local_set::{LocalSet, LocalSetGuard};
pub use metrics::RuntimeMetrics;
pub use runtime::{Runtime, block_on};
pub use seeds::for_each_seed;
pub use task::blocking::spawn_blocking_with;
#[doc(no_inline)]
pub use wakeline_core::{Observer, Outcome, Task, TaskKind, wait::Wait};
#[cfg(feature = "console")]
#[doc(inline)]
pub use wakeline_executor::ObserverGuard;
#[doc(inline)]
pub use wakeline_executor::{
    Dump, Spawner, TaskInfo, TaskState, TryCurrentError, WaitInfo, Warning, WarningKind,
    WorkerMetrics,
};
