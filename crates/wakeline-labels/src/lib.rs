//! What describes a task in a dump: its id, its name, what it waits on and since when.
//!
//! This is only the data. wakeline-core keeps it in each task, and knows which task is current.
//! The stable part is what that crate re-exports.

#![no_std]

extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

#[cfg(feature = "std")]
mod holder;
mod id;
mod labels;
#[cfg(feature = "std")]
mod notes;
#[allow(unsafe_code)]
mod stamped;
mod wait;

#[cfg(target_has_atomic = "64")]
use core::sync::atomic::AtomicU64;

#[cfg(not(target_has_atomic = "64"))]
use portable_atomic::AtomicU64;

pub use id::TaskId;
pub use labels::Labels;
pub use wait::{Event, Wait};
#[cfg(feature = "std")]
pub use {
    holder::HolderCell,
    notes::{OwnName, Recording},
    wait::{DESCRIBE_SOCKET, epoch},
};

/// No user code runs under this crate's locks, so poison means nothing.
#[cfg(feature = "std")]
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    (mutex.lock()).unwrap_or_else(std::sync::PoisonError::into_inner)
}
