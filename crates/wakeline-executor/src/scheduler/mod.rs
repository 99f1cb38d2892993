//! The scheduler under both the `Executor` and the `Pool`, which differ only in their queues and
//! in where their threads come from.
//!
//! ```text
//!  wake on a worker ──────────────> local queue ──> poll ── Pending ──> pending map
//!  wake elsewhere ───> channel ───────^   ^── steal (pool only)
//! ```
//!
//! A *worker* is a local queue and the right to poll from it. One thread at a time runs it.
//!
//! Each module below uses only those of the groups above it.

// Parts that know no other part.
mod busy_time;
pub(crate) mod counters;
mod idle;
mod lone_wakes;
mod observers;
mod pending;
pub(crate) mod poller;
mod queue;
pub(crate) mod vacancy;

// Parts made of those.
mod channel;
mod parker;

mod activity;
pub(crate) mod worker;

// The state that holds them all, and how a task is queued.
mod shared;

// What threads do with it.
pub(crate) mod enter;
pub(crate) mod external;
mod snapshot;

pub(crate) mod run;
pub(crate) mod watchdog;

pub(crate) mod shutdown;

pub(crate) use shared::{ActiveWorker, Shared, SharedRef, Threads, Worker, with_worker};
