//! The parts of a task that need no unsafe code.

mod abort;
mod error;
mod id;
mod kind;
mod priority;
mod schedule;
pub(crate) mod state;

pub use abort::AbortHandle;
pub use error::JoinError;
pub use id::TaskId;
pub use kind::TaskKind;
pub use priority::Priority;
pub use schedule::{Outcome, Schedule, Step};
