//! What an executor can say about its tasks: dumps, warnings and counts. Nothing here knows the
//! scheduler, which hands these types their tasks.

mod cycles;
mod dump;
mod metrics;
mod observers;
mod task_info;
mod warning;

pub(crate) use cycles::CycleSearch;
pub use cycles::Search;
pub use dump::Dump;
pub use metrics::{Metrics, WorkerMetrics};
pub(crate) use observers::Observers;
pub use task_info::{TaskInfo, TaskState, WaitInfo};
pub use warning::{Warning, WarningKind};
pub(crate) use warning::{WarningHook, Warnings};
