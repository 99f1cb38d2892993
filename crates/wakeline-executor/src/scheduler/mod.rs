//! The machinery under both the `Executor` and the `Pool`, which differ only in their queues and
//! in where their threads come from.
//!
//! ```text
//!  wake on a worker ──────────────> local queue ──> poll ── Pending ──> pending map
//!  wake elsewhere ───> channel ───────^   ^── steal (pool only)
//! ```
//!
//! A *worker* is a local queue and the right to poll from it. A thread *sits* at one to run tasks.

mod channel;
pub(crate) mod idle;
mod pending;
mod queue;
pub(crate) mod run;
pub(crate) mod seats;
mod shared;
pub(crate) mod watchdog;
pub(crate) mod worker;

pub(crate) use shared::{Job, Shared};
