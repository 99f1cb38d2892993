//! Runs tasks: on one thread with an [`Executor`], or on several with a work-stealing [`Pool`].
//!
//! This layer knows nothing of timers or sockets. It runs any future, and waits in a
//! [`Park`](wakeline_core::Park) if it is given one.
//!
//! ```
//! use wakeline_executor::{Executor, block_on, yield_now};
//!
//! let (executor, spawner) = Executor::new();
//! let answer = spawner.spawn(async {
//!     yield_now().await;
//!     42
//! });
//! drop(spawner);
//! executor.run(); // Returns when no `Spawner` and no task is left.
//! assert_eq!(block_on(answer).unwrap(), 42);
//! ```

#[cfg(feature = "attach")]
mod attach;
mod block_on;
mod config;
#[cfg(all(test, wakeline_loom))]
#[path = "../tests/unit/deque_loom_models.rs"]
mod deque_loom_models;
mod executor;
mod handle;
mod join_set;
#[cfg(all(test, wakeline_loom))]
#[path = "../tests/unit/loom_models.rs"]
mod loom_models;
mod metrics;
mod pool;
mod primitives;
mod scheduler;
#[cfg(all(test, not(wakeline_loom)))]
#[path = "../tests/unit/sharing.rs"]
mod sharing;
mod spawner;
mod task_local;

#[cfg(feature = "attach")]
pub use attach::ObserverGuard;
pub use block_on::block_on;
pub use config::Config;
pub use executor::Executor;
pub use handle::{
    EnterGuard, Handle, TryCurrentError, id, spawn, spawn_local, spawn_with, try_id, worker_index,
};
pub use join_set::JoinSet;
pub use metrics::{Metrics, WorkerMetrics};
pub use pool::{Pool, block_in_place};
#[doc(hidden)]
pub use scheduler::external::{External, ExternalQueue};
pub use scheduler::run::defer_wake;
pub use spawner::Spawner;
pub use task_local::{AccessError, LocalKey, TaskLocalFuture};
#[doc(no_inline)]
pub use wakeline_core::{
    AbortHandle, JoinError, JoinHandle, Priority, TaskBuilder, TaskId, yield_now,
};
#[doc(inline)]
pub use wakeline_diagnostics::{Dump, TaskInfo, TaskState, WaitInfo, Warning, WarningKind};
