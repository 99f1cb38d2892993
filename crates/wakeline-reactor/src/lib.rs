//! Turns outside events into wakes: a deadline passes, a socket becomes ready, a blocking job ends.
//!
//! This layer never knows who runs the tasks. A leaf, an [`Alarm`] or a [`Source`], binds to the
//! [`Reactor`] of the thread that polls it. If that thread has none, one background thread serves
//! the whole process, so leaves work under any executor.
//!
//! ```
//! use std::time::Duration;
//! use wakeline_reactor::{Alarm, clock, spawn_blocking};
//!
//! futures::executor::block_on(async {
//!     Alarm::new(clock::now() + Duration::from_millis(1)).await;
//!     let sum = spawn_blocking(|| (1..=10).sum::<u32>())?.await?;
//!     assert_eq!(sum, 55);
//!     std::io::Result::Ok(())
//! })?;
//! # std::io::Result::Ok(())
//! ```

#![cfg_attr(not(windows), forbid(unsafe_code))]

pub mod backend;
mod blocking;
mod current;
mod driver;
pub mod epoch;
#[cfg(all(test, wakeline_loom))]
#[path = "../tests/unit/loom_models.rs"]
mod loom_models;
mod poller;
mod reactor;
#[cfg(all(test, not(wakeline_loom)))]
#[path = "../tests/unit/sharing.rs"]
mod sharing;
mod source;
mod time;

// Unit tests count the writes to each cache line.
#[cfg(all(test, not(wakeline_loom)))]
use wakeline_testkit::sharing as primitives;
#[cfg(any(not(test), wakeline_loom))]
use wakeline_util::primitives;

pub use blocking::{BlockingPool, spawn_blocking, spawn_mandatory};
pub use current::{
    EnterGuard, ExternalWait, entered_id, is_entered, is_self_contained, leave, may_skip_pool,
};
pub use poller::{Direction, Events, Pollable};
pub use reactor::Reactor;
pub use source::{Notifier, ShutDown};
pub use source::{Snapshot, Source};
pub use time::alarm::Alarm;
pub use time::clock;
