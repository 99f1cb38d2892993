//! Calls that can only block, moved to the reactor's pool.

mod job;
mod reader;
mod retry;
mod writer;

#[cfg(feature = "fs")]
pub(crate) use job::unblock_change;
pub(crate) use job::{Job, unblock};
pub(crate) use reader::Reader;
pub(crate) use retry::{Descriptor, is_ready};
pub(crate) use writer::{Sink, Writer};

/// The most that one read or write moves through the pool, and so the most that is buffered.
pub(crate) const MAX_TRANSFER: usize = 2 * 1024 * 1024;
