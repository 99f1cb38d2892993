//! Dumps and warnings: what can be said of an executor's tasks, and the one place that says it.
//!
//! Nothing here knows a scheduler. An executor keeps a [`Monitor`] and implements [`Monitored`],
//! locks and channels keep [`records`], and an [`Inspector`] may add the lines of code.
//!
//! | Module | Has |
//! |---|---|
//! | `model` | the data: a [`TaskInfo`], a [`Dump`] of them, a [`Warning`] about some |
//! | `format` | their text |
//! | `records` | who holds each lock, semaphore and channel |
//! | `deadlock` | the graph of who waits for whom |
//! | `watch` | the monitor's thread, and the detectors that it runs |

mod clock;
mod deadlock;
mod ended;
mod format;
mod inspector;
mod jobs;
mod model;
mod monitor;
pub mod records;
#[allow(unsafe_code)]
mod socket;
mod watch;

pub use format::short_path;
pub use inspector::{Inspector, Leaf, Sample, Trace, Traces};
pub use jobs::JobTicket;
pub use model::{
    Activity, Await, Backlog, Dump, Ending, Frame, Resource, Stack, Survey, TaskInfo, TaskState,
    TraceStatus, WaitInfo, Warning, WarningKind,
};
pub use monitor::{Monitor, Monitored, Settings, WarningHook};
