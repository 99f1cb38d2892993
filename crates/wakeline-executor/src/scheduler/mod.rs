//! The scheduler under both the `Executor` and the `Pool`, which differ only in whether their tasks
//! can be stolen, and in where their threads come from.
//!
//! ```text
//!  wake on a worker ──────────────> its lanes ──> poll ── Pending ──> pending map
//!  wake elsewhere ───> channel ───────^   ^── steal (pool only)
//! ```
//!
//! A *worker* is some ready tasks and the right to poll them. One thread at a time runs it. To read
//! this, begin with `run`, and follow its calls.

// Parts that know nothing of the whole.
mod activity;
mod busy_time;
mod channel;
pub(crate) mod counters;
mod idle;
mod observers;
pub(crate) mod order;
pub(crate) mod os;
mod parker;
mod pending;
pub(crate) mod poller;
pub(crate) mod vacancy;
pub(crate) mod worker;
mod workers;

// The state that holds them all.
pub(crate) mod crew;
mod shared;

// What a worker does with it.
pub(crate) mod enter;
mod relief;
pub(crate) mod run;
mod search;
pub(crate) mod shutdown;
pub(crate) mod thread;
mod wait;

// What other threads do with it.
pub(crate) mod external;
mod snapshot;
pub(crate) mod watchdog;

pub(crate) use shared::{ActiveWorker, SharedRef, Threads, Worker, with_worker};
