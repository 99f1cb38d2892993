//! Spawning, naming, joining and cancelling tasks.

pub(crate) mod blocking;
mod builder;
pub mod coop;
mod join_set;

pub use blocking::spawn_blocking;
pub use builder::Builder;
#[doc(no_inline)]
pub use coop::{consume_budget, unconstrained};
pub use join_set::JoinSet;
#[doc(inline)]
pub use wakeline_core::{AbortHandle, JoinError, JoinHandle, Priority, TaskId as Id, yield_now};
#[doc(inline)]
pub use wakeline_executor::{
    AccessError, LocalKey, TaskLocalFuture, block_in_place, id, spawn, spawn_local, try_id,
};
