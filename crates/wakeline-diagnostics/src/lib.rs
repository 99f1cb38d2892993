//! What an executor can say about its tasks: dumps, warnings and the calls to its observers.
//!
//! Nothing here knows a scheduler. It reads the tasks that one hands it, and `wakeline-executor`
//! re-exports its types.

#![forbid(unsafe_code)]

mod cycles;
mod dump;
mod observers;
mod task_info;
mod warning;
mod workers;

pub use dump::Dump;
pub use task_info::{TaskInfo, TaskState, WaitInfo};
pub use warning::{Warning, WarningKind};
// For the executor and wakeline-inspect.
#[doc(hidden)]
pub use {
    cycles::{CycleSearch, Search, Tasks},
    observers::Observers,
    task_info::short_path,
    warning::{WarningHook, Warnings},
    workers::{BusyTime, PollWatch},
};
