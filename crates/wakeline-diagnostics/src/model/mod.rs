//! What is known, as data. `format` has the text of each type.

mod awaited;
mod dump;
mod frame;
mod resource;
mod task;
mod warning;

pub use awaited::Await;
pub use dump::{Backlog, Dump, Ending, Survey};
pub use frame::{Activity, Frame, Stack};
pub use resource::Resource;
pub(crate) use resource::{Resources, Target};
pub use task::{TaskInfo, TaskState, TraceStatus, WaitInfo};
pub(crate) use warning::{Cause, Finding, Through};
pub use warning::{Warning, WarningKind};
