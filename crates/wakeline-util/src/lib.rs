//! Containers and threads that wakeline's crates share. None of it is stable API.

#![doc(hidden)]
#![forbid(unsafe_code)]

mod block_on;
#[cfg(all(test, wakeline_loom))]
mod loom_models;
mod shrink;
mod slab;
pub mod thread_pool;

pub use block_on::block_on;
pub use shrink::{Shrink, shrink_target};
pub use slab::Slab;
