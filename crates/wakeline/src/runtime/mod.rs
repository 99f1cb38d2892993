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

pub(crate) mod block_on;
mod builder;
#[cfg(all(unix, feature = "signal"))]
mod dump_signal;
mod environment;
mod handle;
mod metrics;
mod owner;
mod recording;
mod seeds;
pub(crate) mod services;
mod threads;
#[cfg(feature = "tokio")]
mod tokio;

pub use builder::Builder;
pub use handle::{EnterGuard, Handle, RuntimeFlavor};
pub use metrics::RuntimeMetrics;
pub use owner::Runtime;
pub use seeds::for_each_seed;
#[doc(no_inline)]
pub use wakeline_core::{Observer, Outcome, Task, TaskKind, wait::Wait};
#[doc(inline)]
pub use wakeline_executor::{
    Dump, Spawner, TaskInfo, TaskState, TryCurrentError, WaitInfo, Warning, WarningKind,
};
