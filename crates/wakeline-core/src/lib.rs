//! The task, its state machine and its waker: what every other layer of wakeline stands on.
//!
//! This crate turns a future into a task and tells a [`Schedule`] when the task should be polled.
//! It knows no queue, clock or socket, and without the `std` feature it needs only `alloc`.
//!
//! ```
//! use std::sync::mpsc::{Sender, channel};
//! use wakeline_core::{Runnable, Schedule, TaskBuilder, yield_now};
//!
//! struct Queue(Sender<Runnable<Queue>>);
//!
//! impl Schedule for Queue {
//!     fn schedule(task: Runnable<Self>) {
//!         let queue = task.scheduler().0.clone();
//!         let _ = queue.send(task);
//!     }
//! }
//!
//! let (sender, ready) = channel();
//! let (task, handle) = TaskBuilder::new().build(yield_now(), Queue(sender));
//! task.schedule();
//! while let Ok(task) = ready.try_recv() {
//!     task.run();
//! }
//! assert!(handle.is_finished());
//! ```
//!
//! Leaf futures use [`budget`] to share their thread and [`wait`] to say what they wait on. Both
//! do nothing under another executor.

#![no_std]

extern crate alloc;
#[cfg(any(feature = "std", test))]
extern crate std;

pub mod budget;
pub mod context;
#[cfg(all(test, wakeline_loom))]
#[path = "../tests/unit/loom_models.rs"]
mod loom_models;
#[cfg(feature = "std")]
mod observer;
#[cfg(feature = "std")]
mod park;
mod primitives;
#[cfg(feature = "std")]
pub mod random;
#[allow(unsafe_code)]
mod raw;
mod task;
#[cfg(feature = "std")]
mod thread;
mod unwind;
#[doc(hidden)]
pub mod util;
pub mod wait;
mod yield_now;

pub use raw::{JoinHandle, Polling, PollingSlot, Runnable, Task, TaskBuilder};
pub use task::{AbortHandle, JoinError, Outcome, Priority, Schedule, Step, TaskId, TaskKind};
pub use unwind::contain_panic;
pub use yield_now::yield_now;
#[cfg(feature = "std")]
pub use {
    observer::Observer,
    park::{Idle, Park},
    thread::{ThreadSource, ThreadStarter},
};
