//! What an executor can say about its tasks: dumps, warnings and counts.

mod cycles;
mod dump;
mod metrics;
mod task_info;
mod warning;

pub(crate) use cycles::CycleSearch;
pub use dump::Dump;
pub use metrics::Metrics;
pub(crate) use metrics::{Count, Counters};
pub use task_info::{TaskInfo, TaskState, WaitInfo};
pub(crate) use warning::Warnings;
pub use warning::{Warning, WarningKind};

use wakeline_core::Task;

use crate::scheduler::Shared;

/// Visits the tasks of the pending map, and those of the threads in `block_on`.
fn for_each_known_task(shared: &Shared, mut visit: impl FnMut(Task)) {
    shared.guests.tasks().into_iter().for_each(&mut visit);
    shared.pending.for_each(visit);
}
