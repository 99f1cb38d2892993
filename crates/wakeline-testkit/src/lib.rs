//! Helpers that the tests of the wakeline crates share. Not published.

#![forbid(unsafe_code)]

mod counters;
mod example;
#[cfg(wakeline_loom)]
pub mod models;
mod panics;
#[cfg(feature = "peers")]
pub mod peers;
mod redis;
pub mod sharing;
mod watchdog;

pub use counters::{DropCount, DropGuard, WakeCount};
pub use example::example;
pub use panics::{message_of, panic_message};
pub use redis::Redis;
pub use watchdog::{eventually, in_own_process, in_own_process_with, test_binary, watchdog};
