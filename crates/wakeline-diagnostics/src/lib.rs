//! What an executor can say about its tasks: dumps and warnings.
//!
//! Nothing here knows a scheduler. It reads the tasks that one hands it, and `wakeline-executor`
//! re-exports its types.

#![forbid(unsafe_code)]

mod clock;
mod cycles;
mod dump;
mod long_polls;
mod monitor;
mod task_info;
mod warning;

pub use dump::Dump;
pub use monitor::{Monitor, Monitored, Settings, WarningHook};
pub use task_info::{TaskInfo, TaskState, WaitInfo};
pub use warning::{Warning, WarningKind};
// For the executor and wakeline-inspect.
#[doc(hidden)]
pub use {
    cycles::{Search, Tasks},
    task_info::short_path,
};
